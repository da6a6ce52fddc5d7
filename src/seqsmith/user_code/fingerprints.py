"""Recognise a Python function in a later process, where it has no file to hash."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import CodeType
from typing import Any


def fingerprint(function: Callable[..., Any]) -> str:
    """Of its own text, and the plain values that are bound to it: those tell one use of the text from another."""
    definition = definition_of(function)
    arguments = [*(getattr(definition, "__defaults__", None) or ()), getattr(definition, "__kwdefaults__", None)]
    if isinstance(function, partial):
        arguments += [*function.args, *sorted(function.keywords.items())]
    state = list(getattr(getattr(function, "__self__", function), "__dict__", {}).values())
    with suppress(ValueError):  # a variable that has no value yet
        state += (cell.cell_contents for cell in getattr(definition, "__closure__", None) or ())
    # A list or a dict in its state is more likely a log or a cache than a setting.
    bound = [*filter(_is_plain, arguments), *(each for each in state if isinstance(each, str | int | float))]
    return hashlib.sha256(repr([_text(definition), bound]).encode()).hexdigest()


def definition_of(function: Callable[..., Any]) -> Any:
    """The function or class whose text says what a callable does."""
    if isinstance(function, partial):
        return definition_of(function.func)
    return function if hasattr(function, "__name__") else type(function)


def _is_plain(value: object) -> bool:
    """Whether its `repr` is the same in every process."""
    if isinstance(value, list | tuple | dict):
        return all(map(_is_plain, value.items() if isinstance(value, dict) else value))
    return isinstance(value, str | int | float)


def _text(definition: Any) -> str:
    """Bytecode stands in where there is no source, and for a lambda, whose source is all of its line."""
    if definition.__name__ != "<lambda>":
        with suppress(OSError, TypeError):
            return inspect.getsource(definition)
    return _bytecode(definition.__code__) if hasattr(definition, "__code__") else definition.__qualname__


def _bytecode(code: CodeType) -> str:
    constants = [sorted(map(repr, each)) if isinstance(each, frozenset) else each for each in code.co_consts]
    return repr(
        [code.co_code, code.co_names, [_bytecode(each) if inspect.iscode(each) else each for each in constants]]
    )
