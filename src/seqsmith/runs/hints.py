"""Write what a user is told to type, for the shell that they have. On Windows that is cmd or PowerShell."""

import os
import re
import shlex
import sys
from collections.abc import Sequence

_WINDOWS = sys.platform == "win32"


def quoted(argument: str | os.PathLike[str]) -> str:
    text = os.fspath(argument)
    if not _WINDOWS:
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w.:/\\-]+", text) else f'"{text}"'


def given_input(command: str, cells: Sequence[str]) -> str:
    """How to give a command one row on its standard input."""
    if _WINDOWS:
        # cmd's echo passes its quotes on, and Windows PowerShell pipes all but ASCII as question marks.
        return f"{command}   (then type {', a tab, and '.join(cells)})"
    typed = ["printf", r"\t".join(["%s"] * len(cells)) + r"\n"] if len(cells) > 1 else ["echo"]
    return f"{shlex.join([*typed, *cells])} | {command}"


def end_of_input() -> str:
    return "Ctrl-Z and Enter" if _WINDOWS else "Ctrl-D"
