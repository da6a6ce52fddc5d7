"""The program's entry: run a command, and turn what goes wrong into one message and an exit status."""

import io
import os
import signal
import sys

from cyclopts import App, CycloptsError, UnknownOptionError

from seqsmith._version import __version__
from seqsmith.cli import commands
from seqsmith.findings import UserError

app = App(
    name="seqsmith",
    help="Pairs of text in, a good sequence-to-sequence model out.",
    version=__version__,
    help_format="plaintext",
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for position, command in enumerate(
    (
        commands.pairs,
        commands.check,
        commands.train,
        commands.resume,
        commands.predict,
        commands.evaluate,
        commands.score,
    )
):
    app.command(command, sort_key=position)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # As an exception, so that temporary files are cleared away. While it trains, the loop has its own handler.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.exit(run(sys.argv[1:]))


def run(arguments: list[str]) -> int:
    try:
        app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        command = " ".join(["seqsmith", *(error.command_chain or ())])
        fix = f"See `{command} --help`."
        if command == "seqsmith resume" and isinstance(error, UnknownOptionError):
            fix += " To go on with other settings, start a new run from this one with `train --model RUN`."
        return _fail(UserError("bad-command", " ".join(str(error).split()), fix))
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

    Reporter().notice(error._finding)
    return 2
