"""The program's entry: run a command, and turn what goes wrong into one message and an exit status."""

import io
import os
import signal
import sys

from cyclopts import App, CycloptsError, Group, UnknownOptionError

from seqsmith._version import __version__
from seqsmith.findings import UserError, finding_of, without_passwords
from seqsmith.runs.processes import set_up_own_process

app = App(
    name="seqsmith",
    help="Pairs of text in, a good sequence-to-sequence model out.",
    version=__version__,
    help_format="plaintext",
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
# A command's module is imported only when it is called, and imports PyTorch only if it needs it.
_COMMANDS = {
    "Train": {
        "training:pairs": "Print the pairs as they are understood, one JSON object a line.",
        "training:check": "Find what would go wrong in training, and show the plan. It leaves no run.",
        "training:train": "Check, then train a model. Typed again, the command goes on with its unfinished run.",
        "training:resume": "Go on with a run. A new budget, counted from the run's start, extends it.",
        "training:search": "Search for better settings. The budget is for each trial; --devices runs several at once.",
        "explaining:explain": "Give the cause and the cure for a code, or for the errors in anyone's training log.",
        "training:run": "Run your own script as a run: seqsmith run SCRIPT -- ARGUMENTS.",
    },
    "Use": {
        "using:predict": "Write one line out for each line or row in, in order.",
        "using:evaluate": "Measure a run on pairs.",
        "using:score": "Measure any system's output against references.",
    },
    "Look": {
        "looking:attention": "Draw what a model attends to.",
        "looking:ui": "Open the dashboard: runs, curves, searches and boards.",
        "looking:serve": "Put a model behind HTTP.",
    },
    "Manage": {
        "managing:ps": "List the runs that are running, or all of them.",
        "managing:logs": "Show a run's log.",
        "managing:stop": "Have a run save and end, with all its processes.",
        "managing:memo": "Set or print a run's memo.",
        "managing:checkpoints": "List a run's checkpoints.",
        "comparing:compare": "Show runs' scores beside the settings that differ; with --data, test the differences.",
        "comparing:average": "Average checkpoints into a new run.",
        "managing:rm": "Delete runs.",
        "boards:board": "Keep leaderboards, each on one fixed test set.",
        "boards:submit": "Score a checkpoint on a board, and record it there.",
    },
    "Come and go": {
        "fairseq.commands:fairseq": "fairseq's preprocess, train, generate and interactive; and import.",
        "using:export": "Write a model for Hugging Face or for CTranslate2.",
    },
}
for title, commands in _COMMANDS.items():
    group = Group.create_ordered(title)
    for position, (place, summary) in enumerate(commands.items()):
        app.command(f"seqsmith.cli.{place}", name=place.partition(":")[2], help=summary, group=group, sort_key=position)


def main() -> None:
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        # In such a locale, Hangul in the arguments would not even be text.
        os.execve(
            sys.executable, [sys.executable, "-P", "-m", "seqsmith", *sys.argv[1:]], os.environ | {"PYTHONUTF8": "1"}
        )
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    set_up_own_process()
    sys.exit(run(sys.argv[1:]))


def run(arguments: list[str]) -> int:
    try:
        if arguments[:1] == ["fairseq"]:
            from seqsmith.cli.fairseq.commands import fairseq

            fairseq(arguments[1:])
        else:
            app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        command = " ".join(["seqsmith", *(error.command_chain or ())])
        fix = f"See `{command} --help`."
        if command == "seqsmith run" and isinstance(error, UnknownOptionError):
            fix += " The script's own arguments go after --."
        if command == "seqsmith resume" and isinstance(error, UnknownOptionError):
            fix += " To go on with other settings, start a new run from this one with `train --model RUN`."
        return _fail(UserError("bad-command", without_passwords(" ".join(str(error).split())), fix))
    except UserError as error:
        return _fail(error)
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # The reader, such as `head`, has what it wants. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


def _fail(error: UserError) -> int:
    from seqsmith.display.reporter import Reporter

    Reporter().notice(finding_of(error))
    return 2
