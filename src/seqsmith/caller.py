"""Who is being answered: the command line, or a call from Python, to which a message names keywords and not flags."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Caller:
    is_python: bool
    keywords: Mapping[str, bool] = field(default_factory=dict)  # beside the settings; true for a switch
    texts: tuple[str, ...] = ()  # that the user gave, and that a message may repeat


COMMAND_LINE = Caller(is_python=False)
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
