"""What every public function and method does for a caller in Python. `seqsmith/__init__.py` applies it.

A message names keywords instead of flags, and an argument of the wrong type is a `UserError`.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import wraps
from pathlib import PurePath
from pickle import PicklingError
from typing import Any

from seqsmith.api.argument_types import require_switches, wrong_types
from seqsmith.caller import Caller, answering, current_caller
from seqsmith.findings import Report, UserError
from seqsmith.settings.keywords import finding_for, worded_for

_SIGNS_OF_A_WRONG_TYPE = (TypeError, ValueError, AttributeError, LookupError, PicklingError)
_guarded_classes: set[type] = set()


def made_public(value: Any) -> Any:
    if inspect.isclass(value):
        _guard_class(value)
    elif inspect.isfunction(value):
        value = _guarded(value)
        value.__module__ = "seqsmith"  # where pickle looks for it
    return value


def _guard_class(kind: type) -> None:
    """In place, since our own code makes its objects too."""
    if kind in _guarded_classes or kind.__module__ == UserError.__module__:
        return
    _guarded_classes.add(kind)
    for name, member in list(vars(kind).items()):
        if name.startswith("_") and name != "__init__":
            continue
        if inspect.isfunction(member):
            setattr(kind, name, _guarded(member))
        elif isinstance(member, classmethod):
            setattr(kind, name, classmethod(_guarded(member.__func__)))
        elif isinstance(member, property) and member.fget:
            setattr(kind, name, property(_guarded(member.fget), member.fset and _guarded(member.fset)))


def _guarded(function: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(function)
    keywords = {name: isinstance(each.default, bool) for name, each in signature.parameters.items()}

    @wraps(function)
    def guarded(*arguments: Any, **named: Any) -> Any:
        if current_caller():
            return function(*arguments, **named)
        given = signature.bind_partial(*arguments, **named)
        caller = Caller(True, keywords, tuple(_texts([*arguments, *named.values()])))
        require_switches(function, given)
        try:
            with answering(caller):
                result = function(*arguments, **named)
        except UserError as error:
            error.message, error.fix = worded_for(caller, error.message), worded_for(caller, error.fix)
            error.args = error.code, error.message, error.fix
            raise
        except _SIGNS_OF_A_WRONG_TYPE as error:
            # Only now, so that whatever works, such as a number for a name, goes on working.
            if refusal := next(wrong_types(function, given), None):
                raise refusal from error
            raise
        if type(result).__module__.startswith("seqsmith."):
            _guard_class(type(result))  # a user may get a Model without ever naming its class
        if isinstance(result, Report):
            return replace(result, findings=[finding_for(caller, each) for each in result.findings])
        return result

    return guarded


def _texts(values: Iterable[Any]) -> Iterator[str]:
    """Names and paths. A long list is rows of data, which a message only ever quotes."""
    for value in values:
        if isinstance(value, str | PurePath):
            yield str(value)
        elif isinstance(value, list | tuple) and len(value) <= 20:
            yield from _texts(each for each in value if not isinstance(each, list | tuple))
