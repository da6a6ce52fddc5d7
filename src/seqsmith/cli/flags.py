"""Give a command the flags of some groups of settings."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any

from cyclopts import Group, Parameter

from seqsmith.settings.reference import Description, describe
from seqsmith.settings.schema import Settings

Command = Callable[..., None]

_FIRST, _OWN = "Most used", "Options"
_SPECIAL: dict[str, dict[str, Any]] = {
    "memo": {"alias": "-m", "allow_leading_hyphen": True},
    "add_tokens": {"allow_leading_hyphen": True, "json_list": False},
    "at": {"allow_leading_hyphen": True},
    "space": {"json_list": False},
    "valid": {"consume_multiple": (1, 2)},
    "test": {"consume_multiple": (1, 2)},
}


def takes(
    *groups: type[Settings], without: tuple[str, ...] = (), defaults_from_run: bool = False, first: str = ""
) -> Callable[[Command], Command]:
    """The flags that are typed reach the command's `**settings` as text, to be checked like a file's or Python's.

    The help begins with the flags that `first` names, with spaces between them.
    """

    def add_flags(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
        entries = [entry for group in groups for entry in describe(group) if entry.name not in without]
        flags = {each.name: (each, _OWN) for each in own if each.kind is each.KEYWORD_ONLY}
        flags |= {entry.name: (_parameter(entry, defaults_from_run), entry.group) for entry in entries}
        parameters = [each for each in own if each.name not in flags]
        parameters += [_under(flags.pop(name)[0], _FIRST) for name in first.split()]
        parameters += [_under(each, heading) for each, heading in flags.values()]
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return add_flags


def _parameter(entry: Description, defaults_from_run: bool) -> inspect.Parameter:
    default = (
        "the run's"
        if defaults_from_run and entry.group in ("Columns", "Decoding", "Budget", "Saving")
        else entry.default
    )
    options = Parameter(
        help=f"{entry.help} Default: {default}.",
        negative_iterable="",
        show_default=False,
        metavar="",
        **_SPECIAL.get(entry.name, {}),
    )
    kind: Any = list[str] if entry.kind is list else entry.kind
    return inspect.Parameter(
        entry.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, options]
    )


def _under(flag: inspect.Parameter, heading: str) -> inspect.Parameter:
    return flag.replace(annotation=Annotated[flag.annotation, Parameter(group=_group(heading))])


@cache
def _group(name: str) -> Group:
    return Group.create_ordered(name, sort_key={_FIRST: 0, _OWN: 1}.get(name))
