"""The kinds of file that pairs are read from. A new kind is a reader in a file of its own, and a line here."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seqsmith.data.readers.frames import parquet_rows
from seqsmith.data.readers.lines import STDIN
from seqsmith.data.readers.workbooks import is_workbook, sheet_rows
from seqsmith.settings.schema import Columns


@dataclass(frozen=True)
class Format:
    suffixes: tuple[str, ...] = ()
    row_name: str = "line"  # what messages call one of its rows
    may_have_header: bool = False
    # Gives numbered rows: lists of cells, or records. Text without one is cut into rows by `tables.py`.
    read: Callable[[Path, Columns], Iterator[tuple[int, Any]]] | None = None
    # Tells the format by a file's content, since names mislead. Without it, the suffix tells.
    recognises: Callable[[Path, bytes], bool] | None = None


FORMATS = {
    "lines": Format(),  # plain text, with one cell a row
    "list": Format(row_name="item"),  # rows in Python
    "tsv": Format((".tsv", ".tab"), may_have_header=True),
    "csv": Format((".csv",), may_have_header=True),
    "json": Format((".json",), "item"),
    "jsonl": Format((".jsonl", ".ndjson")),
    "xlsx": Format((".xlsx", ".xlsm"), "row", may_have_header=True, read=sheet_rows, recognises=is_workbook),
    "parquet": Format((".parquet", ".pq"), "row", read=parquet_rows, recognises=lambda _, start: start == b"PAR1"),
}


def declared_format(path: Path) -> str | None:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    return next((name for name, each in FORMATS.items() if suffix in each.suffixes), None)


def format_with_reader(path: Path) -> str | None:
    """A pipe can be read only once, and is always text."""
    try:
        if path == STDIN or not path.is_file():
            return None
        with path.open("rb") as file:
            start = file.read(4)
    except (OSError, ValueError):
        return None  # reading it as text says why
    for name, each in FORMATS.items():
        if each.read and (each.recognises(path, start) if each.recognises else declared_format(path) == name):
            return name
    return None
