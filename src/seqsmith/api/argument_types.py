"""Find the argument of a public call that is not of its declared type."""

import inspect
import numbers
import os
from collections.abc import Callable, Iterator, Mapping
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from seqsmith.findings import UserError

_Plain = str | float | os.PathLike[str] | Callable[..., Any] | None
_Setting = _Plain | list[_Plain] | tuple[_Plain, ...] | dict[str, Any]
_NUMBERS: dict[Any, Any] = {int: numbers.Integral, float: numbers.Real}
_WORDS = {
    "str": "a string",
    "int": "a whole number",
    "float": "a number",
    "bool": "True or False",
    "PathLike": "a path",
    "Callable": "a function",
    **dict.fromkeys(("list", "tuple", "Sequence", "Iterable"), "a list of such"),
}


def wrong_types(function: Callable[..., Any], given: inspect.BoundArguments) -> Iterator[UserError]:
    hints = get_type_hints(function)
    for name, value in given.arguments.items():
        hint, kind = hints.get(name, Any), given.signature.parameters[name].kind
        if kind is inspect.Parameter.VAR_KEYWORD:
            checked = [(key, each, _Setting if hint is Any else hint) for key, each in value.items()]
        elif kind is inspect.Parameter.VAR_POSITIONAL:
            checked = [(name, each, hint | list[hint] | tuple[hint, ...]) for each in value]  # type: ignore[valid-type]
        else:
            checked = [(name, value, hint)]
        yield from (_refusal(function, *each) for each in checked if not _fits(*each[1:]))


def require_switches(function: Callable[..., Any], given: inspect.BoundArguments) -> None:
    """These fail nowhere later: "no" would count as true."""
    for name, value in given.arguments.items():
        is_plain = value is None or isinstance(value, int) or getattr(value, "shape", None) == ()
        if isinstance(given.signature.parameters[name].default, bool) and not is_plain:
            raise _refusal(function, name, value, bool)


def _fits(value: Any, hint: Any) -> bool:
    if _is_union(hint):
        return any(_fits(value, each) for each in get_args(hint))
    kind = _NUMBERS.get(hint) or get_origin(hint) or hint
    if hint in (Any, bool) or not isinstance(kind, type):
        return True
    # Only these can be looked into without being used up.
    items = value if get_args(hint) and isinstance(value, list | tuple | set | bytes | Mapping) else ()
    return isinstance(value, kind) and all(_fits(item, get_args(hint)[0]) for item in items)


def _is_union(hint: Any) -> bool:
    return get_origin(hint) in (Union, UnionType)


def _refusal(function: Callable[..., Any], name: str, value: Any, hint: Any) -> UserError:
    kinds = [get_origin(each) or each for each in (get_args(hint) if _is_union(hint) else [hint])]
    wanted = dict.fromkeys(_WORDS.get(each.__name__, each.__name__) for each in kinds if each is not NoneType)
    shown = text if len(text := repr(value)) <= 60 and text.isprintable() and text[0] != "<" else "this"
    called = function.__qualname__.removesuffix(".__init__")
    message = f"{called} cannot take {shown} ({type(value).__name__}) as its `{name}`."
    fix = "docs/reference/settings.md says what it takes." if hint is _Setting else f"Give {', or '.join(wanted)}."
    return UserError("bad-setting", message, fix)
