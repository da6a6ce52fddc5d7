"""The program's entry: run a command, and turn what goes wrong into one message and an exit status."""

import os
import signal
import sys
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise, takewhile

from cyclopts import App, CycloptsError, Group, UnknownOptionError

from seqsmith._version import __version__
from seqsmith.caller import Caller, answering
from seqsmith.findings import UserError, finding_of, without_passwords
from seqsmith.libraries import require_versions
from seqsmith.processes.streams import flush_results, is_closed_pipe
from seqsmith.processes.tree import set_up_own_process

app = App(
    name="seqsmith",
    help="Pairs of text in, a good sequence-to-sequence model out.",
    version=__version__,
    help_format="plaintext",
    group_commands="Options",
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
# A command's module is imported only when it is called, and imports PyTorch only if it needs it.
_COMMANDS = {
    "Train": {
        "data:pairs": "Print the pairs as they are understood, one JSON object a line.",
        "data:audit": "List the rows that are probably wrong, worst first.",
        "train:check": "Find what would go wrong in training, and show the plan. It leaves no run.",
        "train:train": "Check, then train a model. Typed again, the command goes on with its unfinished run.",
        "train:resume": "Go on with a run. A new budget, counted from the run's start, extends it.",
        "train:search": "Search for better settings. The budget is for each trial; --devices runs several at once.",
        "explain:explain": "Give the cause and the cure for a code, or for the errors in anyone's training log.",
        "train:run": "Run your own script as a run: seqsmith run SCRIPT -- ARGUMENTS.",
    },
    "Use": {
        "predict:predict": "Predict an output for each input, in order.",
        "chat:chat": "Talk with a model, which remembers the conversation.",
        "predict:evaluate": "Measure a run on pairs.",
        "predict:score": "Measure any system's output against references.",
    },
    "Look": {
        "analyses:rank": "Weigh candidate outputs for a sheet of stimuli, and compare them with people's responses.",
        "analyses:attention": "Draw what a model attends to, or tabulate that for a list of words.",
        "describe:describe": "Write a run's methods paragraph, or BibTeX for the methods that it used.",
        "serve:ui": "Open the dashboard: runs, curves, searches and boards.",
        "serve:serve": "Put a model behind HTTP.",
    },
    "Manage": {
        "runs:ps": "List the runs that are running, or all of them.",
        "runs:logs": "Show a run's log.",
        "runs:stop": "Save a run and stop it, with all its processes.",
        "runs:memo": "Set or print a run's memo.",
        "runs:checkpoints": "List a run's checkpoints.",
        "compare:compare": "Show runs' scores beside the settings that differ; with --data, test the differences.",
        "compare:average": "Average checkpoints into a new run.",
        "runs:rm": "Delete runs.",
        "boards:board": "Keep leaderboards, each on one fixed test set.",
        "boards:submit": "Score a checkpoint on a board, and record it there.",
    },
    "Other tools": {
        "fairseq.commands:fairseq": "fairseq's preprocess, train, generate and interactive; and import.",
        "predict:export": "Write a model for Hugging Face, peft or CTranslate2.",
    },
}
for title, commands in _COMMANDS.items():
    group = Group.create_ordered(title)
    for position, (place, summary) in enumerate(commands.items()):
        app.command(f"seqsmith.cli.{place}", name=place.partition(":")[2], help=summary, group=group, sort_key=position)

_READ_DATA = ("pairs", "check", "audit", "train", "search", "predict", "evaluate", "score")


def main() -> None:
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        # In such a locale, Hangul in the arguments would not even be text.
        os.execve(
            sys.executable, [sys.executable, "-P", "-m", "seqsmith", *sys.argv[1:]], os.environ | {"PYTHONUTF8": "1"}
        )
    set_up_own_process()
    status = run(sys.argv[1:])
    with suppress(OSError, UserError):  # after another error, which is the one to tell
        sys.stdout.flush()
    sys.exit(status)


def run(arguments: list[str]) -> int:
    try:
        with answering(Caller(is_python=False, arguments=tuple(arguments))):
            _dispatch(arguments)
        flush_results()
    except CycloptsError as error:
        command = " ".join(["seqsmith", *(error.command_chain or ())])
        fix = f"See `{command} --help`."
        if command == "seqsmith run" and isinstance(error, UnknownOptionError):
            fix += " The script's own arguments go after --."
        if command == "seqsmith resume" and isinstance(error, UnknownOptionError):
            fix += " To go on with other settings, start a new run from this one with `train --model RUN`."
        return _fail(UserError("bad-command", without_passwords(" ".join(str(error).split())), fix), arguments)
    except UserError as error:
        return _fail(error, arguments)
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except OSError as error:
        if not is_closed_pipe(error):  # then the reader, such as `head`, has what it wants
            raise
    return 0


def _dispatch(arguments: list[str]) -> None:
    try:
        if arguments[:1] == ["fairseq"]:
            from seqsmith.cli.fairseq.commands import fairseq

            fairseq(arguments[1:])
        else:
            app(_with_standard_input(arguments), exit_on_error=False, print_error=False)
    except SystemExit as stop:
        if stop.code:
            raise
    except (ImportError, AttributeError, TypeError):
        # These are how an old library shows itself. Looking at every start would slow every command.
        require_versions("seqsmith")
        raise


def _with_standard_input(arguments: list[str]) -> list[str]:
    """Windows has no /dev/stdin, and the parser takes a lone hyphen for an option. As a Path, ./- is the same."""
    if not arguments or arguments[0] not in _READ_DATA:
        return arguments
    after = ("./-" if each == "-" and not before.startswith("-") else each for before, each in pairwise(arguments))
    return [arguments[0], *after]


def _fail(error: UserError, arguments: list[str]) -> int:
    from seqsmith.cli.slips import hint_for
    from seqsmith.display.reporter import Reporter

    # What follows -- belongs to a user's script.
    hint = hint_for(list(takewhile("--".__ne__, arguments)), error)
    Reporter().notice(replace(finding_of(error), fix=f"{hint} {error.fix}".strip()))
    return 2
