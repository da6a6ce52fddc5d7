"""Who is being answered: the command line, or a call from Python, to which a message names keywords and not flags."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Caller:
    is_python: bool
    keywords: Mapping[str, bool] = field(default_factory=dict)  # beside the settings; true for a switch
    texts: tuple[str, ...] = ()  # that the user gave, and that a message may repeat
    metrics: dict[str, Any] = field(default_factory=dict)  # the functions that the user handed over in this call
    arguments: tuple[str, ...] = ()  # of the command line


_current: ContextVar[Caller | None] = ContextVar("caller", default=None)


def current_caller() -> Caller | None:
    return _current.get()


@contextmanager
def answering(caller: Caller | None) -> Iterator[None]:
    token = _current.set(caller)
    try:
        yield
    finally:
        _current.reset(token)
