"""Lists and amounts as a sentence has them. Where several runs differ in a number, it becomes a range."""

from collections.abc import Iterable, Sequence

from seqsmith.models.family import StoredRun

Runs = Sequence[StoredRun]


def listed(parts: Iterable[object], last: str = "and") -> str:
    """Empty parts are left out."""
    texts = [str(part) for part in parts if part]
    return f" {last} ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def span(values: Iterable[float | None], noun: str = "", form: str = ",.10g") -> str:
    """Such as `1 step` or `280 to 310 steps`. Empty if no run has any."""
    numbers = sorted(value or 0 for value in values)
    if not any(numbers):
        return ""
    text = " to ".join(dict.fromkeys(format(each, form) for each in (numbers[0], numbers[-1])))
    return f"{text} {noun}{'s' * (text != '1')}" if noun else text


def setting(runs: Runs, name: str, noun: str = "", form: str = ",.10g") -> str:
    return span((getattr(run.settings, name) for run in runs), noun, form)


def duration(seconds: Sequence[float]) -> str:
    longest = max(seconds)
    size, unit = (3600, "hour") if longest >= 7200 else (60, "minute") if longest >= 120 else (1, "second")
    return span((max(0.1, round(each / size, 1)) for each in seconds), unit)
