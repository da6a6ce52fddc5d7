"""Parse a command's flags as fairseq would, or name what stands in the way."""

import argparse
from collections.abc import Sequence
from typing import NoReturn

from rapidfuzz.distance import OSA

from seqsmith.cli.fairseq.flags import BELONGING, COMMANDS, NO_EFFECT, Flags
from seqsmith.findings import UserError

# Each value of these brings flags of its own, so one that we lack is the real obstacle, and not its flags.
_BRINGING_FLAGS = ("--task", "--arch -a", "--criterion", "--optimizer", "--lr-scheduler", "--bpe", "--scoring")
_NO_ABBREVIATIONS = ("--unk",)  # flags of fairseq's that we lack, and that begin one that we have
_SHORTEST_TO_MEND = 7  # --tpu is no slip for --cpu


class _Parser(argparse.ArgumentParser):
    def __init__(self, command: str, *, add_help: bool = True) -> None:
        description = "docs/reference/fairseq.md says more."
        super().__init__(f"seqsmith fairseq {command}", description=description, allow_abbrev=False, add_help=add_help)

    def error(self, message: str) -> NoReturn:
        code = "fairseq-unsupported" if "invalid choice" in message else "bad-command"
        message = message.replace("invalid choice:", "not supported:").removeprefix("argument ")
        raise UserError(code, f"{message}.", f"See `{self.prog} --help`, and docs/reference/fairseq.md.")


def parse_flags(command: str, arguments: Sequence[str]) -> argparse.Namespace:
    own = COMMANDS[command]
    spellings = {name for names in own for name in names.split()}
    idle = {} if command == "import" else {name: each for name, each in NO_EFFECT.items() if name not in spellings}
    groups = [names.split() for names in (*own, *idle, "--help")]
    typed = {at: _flag_in(each) for at, each in enumerate(arguments) if _flag_in(each)}
    meant = {at: _in_full(name, groups) for at, name in typed.items()}
    arguments = [each.replace(typed[at], meant[at], 1) if meant.get(at) else each for at, each in enumerate(arguments)]
    _refuse_other_kinds(command, own, arguments)
    # Before parsing, or an unknown flag's value would be taken for the data.
    if unknown := [typed[at] for at, name in meant.items() if not name]:
        message = f"`fairseq {command}` here does not support {', '.join(unknown)}."
        raise UserError(
            "fairseq-unsupported",
            message,
            _mended(unknown[0], groups) + "docs/reference/fairseq.md lists what it does.",
        )
    parser = _Parser(command)
    for names, options in own.items():
        shown = options.get("default") not in (None, [])
        parser.add_argument(*names.split(), **options, help="default: %(default)s" if shown else None)
    for name, options in idle.items():
        parser.add_argument(name, **options, help=argparse.SUPPRESS)
    flags = parser.parse_args(arguments)
    _refuse_strays(flags, list(meant.values()))
    return flags


def _flag_in(argument: str) -> str:
    name = argument.partition("=")[0]
    return name if name.startswith("--") and name != "--" and " " not in name else ""


def _in_full(typed: str, groups: list[list[str]]) -> str:
    """The flag that it is, or that it alone begins; or else nothing. A group is one flag's spellings."""
    if any(typed in group for group in groups):
        return typed
    if typed in _NO_ABBREVIATIONS:
        return ""
    begun = [names[0] for group in groups if (names := [name for name in group if name.startswith(typed)])]
    if len(begun) > 1:
        raise UserError("bad-command", f"{typed} could be {' or '.join(begun)}.", "Write it in full.")
    return begun[0] if begun else ""


def _mended(typed: str, groups: list[list[str]]) -> str:
    """Only a slip of one key gets a suggestion: flags that merely look alike mean other things."""
    typed = typed.replace("_", "-")
    near = [name for group in groups for name in group if OSA.distance(typed, name) <= 1]
    return f"Did you mean {near[0]}? " if near and len(typed) >= _SHORTEST_TO_MEND else ""


def _refuse_other_kinds(command: str, own: Flags, arguments: Sequence[str]) -> None:
    for names in filter(own.get, _BRINGING_FLAGS):
        parser = _Parser(command, add_help=False)
        parser.add_argument(*names.split(), choices=own[names]["choices"])
        parser.parse_known_args(arguments)


def _refuse_strays(flags: argparse.Namespace, typed: list[str]) -> None:
    for owner, values, belonging in BELONGING:
        value = vars(flags).get(owner.removeprefix("--").replace("-", "_"))
        for name in typed if value not in values else ():
            if name in belonging:
                fix = f"Leave it out, or give {owner} {values[0]}."
                raise UserError("bad-setting", f"{name} has no effect with {owner} {value}.", fix)
