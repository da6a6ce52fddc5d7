"""Every command with its arguments and flags, as `--help` shows them."""

import os
import re
from functools import cache
from unittest.mock import patch

from released.commands import attempt, output
from released.surface.snapshot import REQUIRED
from rich.console import Console

from seqsmith.cli.app import app

# The commands that fairseq has too accept these, and do not show them.
_HIDDEN_SWITCHES = (
    "--no-progress-bar --no-last-checkpoints --no-save-optimizer-state --find-unused-parameters --use-old-adam "
    "--fp16-no-flatten-grads --no-early-stop --no-beamable-mm"
)
_HIDDEN_WITH_VALUES = (
    "--workers --num-workers --data-buffer-size --ddp-backend --bucket-cap-mb --empty-cache-freq --fp16-init-scale "
    "--fp16-scale-window --fp16-scale-tolerance --min-loss-scale --threshold-loss-scale --left-pad-source "
    "--left-pad-target --fixed-validation-seed --bpe --tokenizer --sentencepiece-model"
)
_FLAG = re.compile(r"(?<![\w-])--?[a-z][\w-]*")


@cache
def entries():
    # So wide that no line of help is wrapped. The app keeps the console that an earlier test made it open.
    with (
        patch.dict(os.environ, COLUMNS="500", NO_COLOR="1", TTY_COMPATIBLE="0"),
        patch.object(app, "_console", Console()),
    ):
        return dict(_ours("seqsmith"))


def _help(command):
    return output(f"{command.removeprefix('seqsmith')} --help")


def _ours(command):
    text, position = _help(command), 0
    usage = text.partition("\n")[0]
    yield command, {"takes any number of arguments"} if "..." in usage else set()
    for star, names, about in re.findall(r"^[│|] +(\* +)?(\S.*?)(  .*)[│|]$", text, re.M):
        traits = {REQUIRED} if star else set()
        if names.startswith("-"):
            yield from ((f"{command} {flag}", traits | _choices_and_default(about)) for flag in _FLAG.findall(names))
        elif names.isupper():
            position += 1
            yield f"{command} argument-{position}", traits
        else:
            yield from _fairseqs() if names == "fairseq" else _ours(f"{command} {names}")


def _choices_and_default(about):
    """Only a default that is a number: the others are prose."""
    choices = re.search(r"(?:One of|\[choices:) ([^.\]]+)", about)
    traits = {f"takes {choice}" for choice in choices[1].split(", ")} if choices else set()
    return traits | {f"default {value}" for value in re.findall(r"[Dd]efault: (\d[\w.,-]*?)[.;\]](?!\d)", about)}


def _fairseqs():
    yield "seqsmith fairseq", set()
    for name in re.search(r"fairseq (\S+)", _help("seqsmith fairseq"))[1].split("|"):
        command = f"seqsmith fairseq {name}"
        shown = dict(_shown_by_argparse(command))
        yield command, set()
        yield from shown.items()
        if name != "import":
            yield from _hidden(command, shown)


def _shown_by_argparse(command):
    usage, _, text = _help(command).partition("\n\n")
    for position, _ in enumerate(re.findall(r"^  \w+$", text, re.M), 1):
        yield f"{command} argument-{position}", {REQUIRED}
    for names, default in re.findall(r"^  (-.*?)(?:\s\s+default: (.*)|  .*)?$", text, re.M):
        flags = _FLAG.findall(names)
        choices = re.search(r"\{(.*?)\}", names)
        traits = {f"takes {choice}" for choice in choices[1].split(",")} if choices else set()
        traits |= {f"default {default}"} if default else set()
        traits |= {REQUIRED} if f" {flags[0]} " in usage else set()
        traits |= {"stands alone"} if names == ", ".join(flags) or "[" in names else set()
        yield from ((f"{command} {flag}", traits) for flag in flags)


def _hidden(command, shown):
    typed = [*_HIDDEN_SWITCHES.split(), *(f"{flag}=1" for flag in _HIDDEN_WITH_VALUES.split())]
    names = {each: f"{command} {each.removesuffix('=1')}" for each in typed}
    hidden = [each for each in typed if names[each] not in shown]
    accepted = hidden if _accepts(command, hidden) else [each for each in hidden if _accepts(command, [each])]
    return [(names[each], set() if "=" in each else {"stands alone"}) for each in accepted]


def _accepts(command, flags):
    """An unknown flag is refused before `--help` has its turn."""
    return attempt(f"{command.removeprefix('seqsmith')} {' '.join(flags)} --help")[0] == 0
