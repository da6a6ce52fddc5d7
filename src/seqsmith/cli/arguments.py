"""Arguments that several commands share."""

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
        help="One table (TSV, CSV, JSON, JSON Lines, Parquet, xlsx), a folder of tables, or two line-aligned files."
    ),
]
WholeRun = Annotated[str, Parameter(help="A run's folder or name.")]
ModelName = Annotated[
    str, Parameter(help="A run's folder or name, with @best, @last, @epoch-3 or @step-1200. a+b is an ensemble.")
]
Config = Annotated[Path | None, Parameter(help="A YAML file of settings, which flags override.")]
Json = Annotated[bool, switch("Print JSON.", name="--json")]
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


def say(line: str) -> None:
    from seqsmith.display.reporter import Reporter

    Reporter().say(line)
