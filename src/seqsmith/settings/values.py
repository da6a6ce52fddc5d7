"""Amounts with a unit, as people type them."""

import os
import re
from dataclasses import dataclass

_SECONDS = {"h": 3600, "m": 60, "s": 1}
_NUMBER = r"\d+(?:\.\d+)?"
_PART = rf"({_NUMBER})\s*(h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?)\s*"


def joined_files(name: str) -> list[str]:
    """One name, or the two that a comma joins. A name may also hold commas of its own."""
    halves = [[name[:at], name[at + 1 :]] for at, letter in enumerate(name) if letter == ","]
    if not halves or os.path.lexists(name):
        return [name]
    return max(halves, key=lambda both: sum(map(os.path.lexists, both)))


def parse_duration(text: str) -> float:
    """Seconds in '90s', '2m' or '1h30m'. A bare number is refused: it could be seconds or minutes."""
    text = text.strip().lower()
    seconds = sum(float(amount) * _SECONDS[unit[0]] for amount, unit in re.findall(_PART, text))
    if not re.fullmatch(f"(?:{_PART})+", text) or seconds <= 0:
        raise ValueError("give a time with its unit, such as 90s, 2m or 1h30m")
    return seconds


def parse_percent(text: str) -> float:
    """The share in '10%'."""
    if not (match := re.fullmatch(rf"({_NUMBER}) ?%", text.strip())) or float(match[1]) >= 100:
        raise ValueError("give a share below 100%, such as 10%")
    return float(match[1]) / 100


def format_duration(seconds: float) -> str:
    hours, rest = divmod(round(seconds), 3600)
    parts = zip((hours, *divmod(rest, 60)), "hms", strict=True)
    return "".join(f"{amount}{unit}" for amount, unit in parts if amount) or "0s"


def format_bytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"


@dataclass(frozen=True)
class Interval:
    """Due whenever one of its parts is."""

    steps: tuple[int, ...]
    epochs: tuple[int, ...]
    seconds: float | None

    @classmethod
    def parse(cls, text: str) -> "Interval":
        steps, epochs, seconds = list[int](), list[int](), []
        for part in text.lower().split(","):
            if match := re.fullmatch(r"([1-9]\d*)\s*(steps?|epochs?)?", part.strip()):
                (epochs if (match[2] or "").startswith("e") else steps).append(int(match[1]))
                continue
            try:
                seconds.append(parse_duration(part))
            except ValueError:
                raise ValueError("give steps (200), a time (5m) or whole epochs (1epoch)") from None
        return cls(tuple(steps), tuple(epochs), min(seconds, default=None))

    def in_steps(self, steps_per_epoch: int) -> list[int]:
        return [*self.steps, *(count * steps_per_epoch for count in self.epochs)]

    def is_due(self, step: int, steps_per_epoch: int, seconds_since_last: float) -> bool:
        by_clock = self.seconds is not None and seconds_since_last >= self.seconds
        return by_clock or any(step % every == 0 for every in self.in_steps(steps_per_epoch))
