"""A file, or rows in Python, as numbered rows of cells."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from seqsmith.data import json_records
from seqsmith.data.delimited import SEPARATOR_NAMES, find_dialect, find_separator
from seqsmith.data.frames import parquet_rows, rows_of
from seqsmith.data.lines import LONGEST_LINE, STDIN, name_of, read_lines
from seqsmith.data.workbooks import is_workbook, sheet_rows
from seqsmith.findings import Finding, Notify
from seqsmith.settings.schema import Columns

# A row is a list of cells, or a mapping from JSON or Python.
NumberedRow = tuple[int, Any]

SAMPLE_ROWS = 200
_FORMATS = {".tab": "tsv", ".ndjson": "jsonl", ".pq": "parquet", ".xlsm": "xlsx"} | {
    f".{name}": name for name in ("tsv", "csv", "json", "jsonl", "parquet", "xlsx")
}
_PLACES = {"json": "item", "list": "item", "parquet": "row", "xlsx": "row"}


@dataclass
class Table:
    name: str
    format: str  # tsv, csv, xlsx, json, jsonl, parquet, list, or lines for plain text, which has one cell a row
    rows: Iterator[NumberedRow]

    @property
    def may_have_header(self) -> bool:
        return self.format in ("tsv", "csv", "xlsx")

    def place(self, number: int) -> str:
        return f"{self.name}, {_PLACES.get(self.format, 'line')} {number}"

    def peek(self) -> list[NumberedRow]:
        """The first rows, which stay to be read."""
        head = list(islice(self.rows, SAMPLE_ROWS))
        self.rows = chain(head, self.rows)
        return head


def python_table(data: Any, notify: Notify) -> Table:
    kind = type(data).__name__ if hasattr(data, "columns") or hasattr(data, "column_names") else "list"
    return Table(f"the {kind}", "list", enumerate(rows_of(data, notify), 1))


def declared_format(path: Path) -> str | None:
    return _FORMATS.get(Path(path.name.lower().removesuffix(".gz")).suffix)


def open_table(path: Path, given: Columns, notify: Notify, *, expect: str = "either") -> Table:
    """Open a file as what its name or its first lines show it to be.

    To `expect` "lines" is to read any text as plain lines; a "table" may have commas, whatever its name.
    """
    name, skipped = name_of(path), given.skip_rows or 0
    if binary := _binary_table(path, given):
        return Table(name, binary.format, islice(binary.rows, skipped, None))
    declared = None if expect == "lines" else declared_format(path)
    longest = json_records.LARGEST_DOCUMENT if declared == "json" else LONGEST_LINE
    lines: Iterator[str] = islice(read_lines(path, given.encoding, notify, longest=longest), skipped, None)
    head = _first_lines(lines)
    filled, lines = [line for line in head if line.strip()], chain(head, lines)
    if expect != "lines" and filled and not given.delimiter and (kind := json_records.kind_of(declared, filled)):
        if kind == "json":
            return Table(name, kind, json_records.document_records(lines, name, given))
        return Table(name, kind, json_records.line_records(lines, name, skipped + 1))
    separator = None if expect == "lines" or not filled else given.separator
    if declared == "csv" and filled and head[0].lower().startswith("sep=") and len(head[0]) == 5:  # Excel's own hint
        separator, filled, skipped = separator or next(lines)[4], filled[1:], skipped + (not separator)
    if not separator and filled and expect != "lines":
        separator = _separator(filled, name, declared, notify, any_kind=expect == "table")
    if not separator:
        return Table(name, "lines", enumerate(([line] for line in lines), skipped + 1))
    dialect = find_dialect(filled, separator, given.quotes)
    if separator == "\t" and dialect.quoted and given.quotes is None:
        message = f"The quotes in {name} are taken to enclose its cells."
        notify(Finding("table-guessed", "repaired", message, "If they are part of the text, give --no-quotes."))
    return Table(name, "tsv" if separator == "\t" else "csv", dialect.rows(lines, name, skipped + 1))


def _binary_table(path: Path, given: Columns) -> Table | None:
    """Known by content, since names mislead. A pipe can be read only once, and is always text."""
    try:
        if path == STDIN or not path.is_file():
            return None
        with path.open("rb") as file:
            start = file.read(4)
    except (OSError, ValueError):
        return None  # reading it as text says why
    if start == b"PK\3\4" and (is_workbook(path) or declared_format(path) == "xlsx"):
        return Table("", "xlsx", sheet_rows(path, given.sheet))
    return Table("", "parquet", enumerate(parquet_rows(path), 1)) if start == b"PAR1" else None


def _first_lines(lines: Iterator[str]) -> list[str]:
    head, size = [], 0
    for line in islice(lines, SAMPLE_ROWS):
        head.append(line)
        if (size := size + len(line)) > 4 * LONGEST_LINE:
            break
    return head


def _separator(lines: list[str], name: str, declared: str | None, notify: Notify, *, any_kind: bool) -> str | None:
    implied = {"tsv": "\t", "csv": ","}.get(declared or "")
    if implied != "," and not any_kind:
        # Sentences hold commas.
        return "\t" if implied or sum("\t" in line for line in lines) > len(lines) / 2 else None
    found = find_separator(lines, name, implied)
    if found and found != (implied or "\t"):
        message = f"{name} is read as separated by {SEPARATOR_NAMES[found]}."
        notify(Finding("table-guessed", "repaired", message, "If it is not, give --delimiter."))
    return found
