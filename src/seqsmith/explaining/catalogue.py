"""The catalogue, from the two TOML files beside this one."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Literal


@dataclass(frozen=True)
class Cause:
    cause: str
    cure: str
    likelier_if: str | None = None  # a pattern that, anywhere in the log, moves this cause to the front


@dataclass(frozen=True)
class Entry:
    id: str
    title: str
    topic: str
    causes: tuple[Cause, ...]
    pattern: str = ""
    # An echo is a fault that usually only follows from another one.
    kind: Literal["fault", "echo", "harmless"] = "fault"


@cache
def codes() -> dict[str, Entry]:
    """Our own findings."""
    return {
        code: Entry(code, title, topic, (Cause("", cure),))
        for topic, entries in _load("codes.toml").items()
        for code, (title, cure) in entries.items()
    }


@cache
def errors() -> dict[str, Entry]:
    """Other tools' messages. Where two match one line, the earlier entry has it."""
    return {
        name: Entry(name, topic=topic, **entry | {"causes": tuple(Cause(*each) for each in entry["causes"])})
        for topic, entries in _load("errors.toml").items()
        for name, entry in entries.items()
    }


def _load(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(name).read_text(encoding="utf-8"))
