"""Arguments that several commands share."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from seqsmith.findings import UserError
from seqsmith.runs.files import json_text


def switch(help_text: str, **options: Any) -> Parameter:
    return Parameter(negative="", show_default=False, help=help_text, **options)


Data = Annotated[
    Path,
    Parameter(
        help="A table (TSV, CSV, xlsx, JSON, Parquet), a dictionary, chats, CoNLL-U, TMX, XLIFF or gettext; "
        "a folder or an archive of them; or two line-aligned files."
    ),
]
WholeRun = Annotated[str, Parameter(help="A run's folder or name.")]
ModelName = Annotated[
    str,
    Parameter(
        help="A run's folder or name, with @best, @last, @epoch-3 or @step-1200. a+b is an ensemble. "
        "To predict, it may also be an export, or a Hugging Face model's folder or OWNER/NAME."
    ),
]
Config = Annotated[Path | None, Parameter(help="A YAML file of settings, which flags override.")]
OwnMetrics = Annotated[
    list[str] | None, Parameter(help="FILE:FUNCTION, if it is scored by a metric of your own.", negative="")
]
Json = Annotated[bool, switch("Print JSON.", name="--json")]
Table = Annotated[Path | None, Parameter(help="Also write it as a .csv, .tsv, .xlsx, .jsonl or .parquet table.")]
Quiet = Annotated[bool, switch("Write only to the run's log.")]
Detach = Annotated[bool, switch("Once the checks pass, go on in the background.", alias="-d")]


def required_data(data: tuple[Path, ...]) -> list[Path]:
    from seqsmith.data.pairs import as_files

    files = as_files(data)
    if not files:
        raise UserError("no-data", "No data was given.", "Name a table, or two line-aligned files.")
    return files


def print_json(value: Any) -> None:
    print(json_text(value))


def table_writer(out: Path | None, inputs: Iterable[str | Path] = ()) -> Callable[[Iterable[Mapping[str, Any]]], None]:
    """For a listing's --out. The place is tried at once, and written when the rows are there."""
    if not out:
        return lambda _: None
    from seqsmith.display.reporter import Reporter
    from seqsmith.outputs.files import OutputFile
    from seqsmith.outputs.tables import TableFile

    return partial(TableFile(OutputFile(out, inputs)).write, notify=Reporter().notice)


def say(line: str) -> None:
    from seqsmith.display.reporter import Reporter

    Reporter().say(line)
