"""`seqsmith explain`."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from seqsmith.cli.arguments import Json, print_json, say
from seqsmith.display.text import visible
from seqsmith.explaining import telling
from seqsmith.explaining.catalogue import codes, errors
from seqsmith.explaining.diagnosing import diagnose
from seqsmith.explaining.logs import log_lines
from seqsmith.findings import UserError, suggestion
from seqsmith.runs.hints import end_of_input
from seqsmith.runs.home import find_run

What = Annotated[
    str,
    Parameter(help="A code, a log file, a run, or an error's text. Default: standard input.", show_default=False),
]


def explain(what: What = "-", /, *, json: Json = False) -> None:
    catalogue = codes() | errors()
    if entry := catalogue.get(what.strip("[]").lower().replace("_", "-")):
        print_json(telling.entry_record(entry)) if json else print(entry.title, *telling.entry_text(entry), sep="\n")
        return
    if what == "-" and sys.stdin.isatty():
        say(f"Paste the log, and then press {end_of_input()}.")
    if what == "-" or (os.path.exists(what) and not os.path.isdir(what)):  # noqa: PTH110, PTH112 (pathlib raises on long text)
        diagnosis = diagnose(log_lines(None if what == "-" else Path(what)))
    else:
        diagnosis = diagnose(_log_of_run_or_text(what, catalogue))
    print_json(telling.diagnosis_record(diagnosis)) if json else print(
        *map(visible, telling.diagnosis_text(diagnosis)), sep="\n"
    )


def _log_of_run_or_text(name: str, catalogue: Iterable[str]) -> Iterable[str]:
    try:
        return log_lines(find_run(name)[0].log_file)
    except UserError:
        if " " in name and not name.endswith((".log", ".txt")):
            return name.splitlines()
        fix = suggestion(name, catalogue) + "docs/reference/troubleshooting.md lists the codes."
        raise UserError("unreadable-file", f"{name!r} is no code, no file and no run.", fix) from None
