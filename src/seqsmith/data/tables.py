"""A file, or a Python list, as numbered rows of cells."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from seqsmith.data import json_records
from seqsmith.data.lines import LONGEST_LINE, name_of, read_lines
from seqsmith.findings import UserError

# A row is a list of cells, or a mapping from JSON or Python.
NumberedRow = tuple[int, Any]

SAMPLE_ROWS = 200
_FORMATS = {".tsv": "tsv", ".tab": "tsv", ".csv": "csv", ".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl"}


@dataclass
class Table:
    name: str
    format: str  # tsv, csv, json, jsonl, list, or lines for plain text, which has one cell a row
    rows: Iterator[NumberedRow]

    def place(self, number: int) -> str:
        return f"{self.name}, {'item' if self.format in ('json', 'list') else 'line'} {number}"

    def peek(self) -> list[Any]:
        """The first rows, which stay to be read."""
        head = list(islice(self.rows, SAMPLE_ROWS))
        self.rows = chain(head, self.rows)
        return [row for _, row in head]


def list_table(rows: Iterable[Any]) -> Table:
    return Table("the list", "list", enumerate((row.tolist() if hasattr(row, "tolist") else row for row in rows), 1))


def declared_format(path: Path) -> str | None:
    return _FORMATS.get(Path(path.name.lower().removesuffix(".gz")).suffix)


def open_table(path: Path, *, plain: bool = False) -> Table:
    """Open a file as the table that its name or its first lines show it to be, or with `plain`, as lines."""
    name = name_of(path)
    declared = None if plain else declared_format(path)
    lines = read_lines(path, longest=None if declared == "json" else LONGEST_LINE)
    head = list(islice(lines, SAMPLE_ROWS))
    lines = chain(head, lines)
    filled = [line for line in head if line.strip()]
    kind = "lines" if plain or not filled else _format(declared, filled)
    if kind == "json":
        return Table(name, kind, json_records.document_records("\n".join(lines), name))
    if kind == "jsonl":
        return Table(name, kind, json_records.line_records(lines, name))
    if kind == "csv":
        return Table(name, kind, _csv_rows(lines, _delimiter(filled), name))
    # No quoting in TSV: a quote that opens a sentence would swallow the rows after it.
    return Table(name, kind, enumerate((line.split("\t") if kind == "tsv" else [line] for line in lines), 1))


def _format(declared: str | None, lines: list[str]) -> str:
    starts_with_record = json_records.is_record(lines[0])
    if declared == "json":
        return "jsonl" if starts_with_record and len(lines) > 1 else "json"
    if declared == "jsonl" and lines[0].strip() == "[":
        return "json"
    if declared:
        return declared
    if starts_with_record and lines[0].lstrip().startswith(('{"', '["', "{ ")):
        return "jsonl"
    if lines[0].strip() in ("[", "{", "[{") or lines[0].startswith('[{"'):
        return "json"
    return "tsv" if sum("\t" in line for line in lines) > len(lines) / 2 else "lines"


def _delimiter(lines: list[str]) -> str:
    """Spreadsheets write "CSV" with whichever separator the locale has: take the one that gives even rows."""

    def evenness(delimiter: str) -> int:
        try:
            widths = [len(row) for row in csv.reader(lines, delimiter=delimiter)]
        except csv.Error:
            return 0
        return max((widths.count(width) for width in set(widths) if width > 1), default=0)

    best = max(",\t;", key=evenness)
    return best if evenness(best) > len(lines) / 2 or evenness(best) > 2 * evenness(",") + 1 else ","


def _csv_rows(lines: Iterable[str], delimiter: str, name: str) -> Iterator[NumberedRow]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, strict=True)
    start = 1
    try:
        for row in reader:
            yield start, row
            start = reader.line_num + 1
    except csv.Error as error:
        fix = 'Put a cell that holds a quote in quotes, and double the inner ones: "a ""b"" c".'
        raise UserError("bad-csv", f"{name}, line {start} is not valid CSV: {error}.", fix) from None
