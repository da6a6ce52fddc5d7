"""A file, or rows in Python, as numbered rows of cells."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

from seqsmith.data.readers.formats import json_records
from seqsmith.data.readers.formats.chats import usual_chat
from seqsmith.data.readers.formats.delimited import BARS, SEPARATOR_NAMES, Dialect, find_dialect, find_separator
from seqsmith.data.readers.formats.frames import is_frame, rows_of
from seqsmith.data.readers.formats.registry import FORMATS, binary_format, declared_format
from seqsmith.data.readers.known import EDITION, KnownColumns
from seqsmith.data.readers.lines import LARGEST_DOCUMENT, LONGEST_LINE, mostly_have_tabs, name_of, read_lines
from seqsmith.findings import Finding, Notify, counted
from seqsmith.settings.schema import Columns

# A row is a list of cells, or a mapping from JSON or Python.
NumberedRow = tuple[int, Any]
T = TypeVar("T")

SAMPLE_ROWS, _LINES_TO_FIND_A_VARIANT = 200, 20_000


@dataclass
class Table:
    name: str
    format: str  # its name in FORMATS
    rows: Iterator[NumberedRow]
    separator: str | None = None

    @property
    def may_have_header(self) -> bool:
        return FORMATS[self.format].may_have_header

    def place(self, number: int) -> str:
        return f"{self.name}, {FORMATS[self.format].row_name} {number}"

    def peek(self) -> list[NumberedRow]:
        """The first rows, which stay to be read."""
        head = list(islice(self.rows, SAMPLE_ROWS))
        self.rows = chain(head, self.rows)
        return head


def python_table(data: Any, notify: Notify) -> Table:
    kind = type(data).__name__ if is_frame(data) else "list"
    return Table(f"the {kind}", "list", enumerate(map(usual_chat, rows_of(data, notify)), 1))


def open_table(
    path: Path, given: Columns, notify: Notify, *, expect: str = "either", like: KnownColumns | None = None
) -> Table:
    """Open a file as what its name or its first lines show it to be, or as the training table was, if it is `like` it.

    To `expect` "lines" is to read any text as plain lines; a "table" may have commas or spaces, whatever its name.
    """
    name, like = name_of(path), like or KnownColumns(edition=EDITION)
    if (kind := binary_format(path)) and (read := FORMATS[kind].read):
        rows = read(path, given, like)
        return Table(name, kind, _after_skipped(rows, given, name, notify) if FORMATS[kind].may_have_header else rows)
    declared = None if expect == "lines" else declared_format(path)
    longest = LARGEST_DOCUMENT if declared and FORMATS[declared].is_document else LONGEST_LINE
    lines = read_lines(path, given.encoding or like.encoding, notify, longest=longest)
    first = 1
    if declared not in ("json", "jsonl"):
        lines, first = _after_skipped(lines, given, name, notify), 1 + (given.skip_rows or 0)
    head = _first_lines(lines, _LINES_TO_FIND_A_VARIANT if declared == "dictionary" else SAMPLE_ROWS)
    filled, lines = [line for line in head if line.strip()], chain(head, lines)
    if expect == "lines" or not filled:
        return Table(name, "lines", enumerate(([line] for line in lines), first))
    if (kind := json_records.kind_of(declared, filled)) == "json":
        return Table(name, kind, json_records.document_records(enumerate(lines, 1), name, given, like))
    if kind:
        return Table(name, kind, json_records.line_records(enumerate(lines, first), name))
    if (kind := _parsed_format(filled, declared, given, like, expect)) and (parse := FORMATS[kind].parse):
        return Table(name, kind, parse(enumerate(lines, first), name))
    separator = given.separator
    if declared == "csv" and head[0].lower().startswith("sep=") and len(head[0]) == 5:  # Excel's own hint
        hinted = next(lines)[4]
        separator, filled, first = separator or hinted, filled[1:], first + 1
    if not declared and like.separator and all(like.separator in line and "\t" not in line for line in filled):
        separator = separator or like.separator
    if not (separator := separator or _separator(filled, name, declared, notify, any_kind=expect == "table")):
        return Table(name, "lines", enumerate(([line] for line in lines), first))
    dialect = _dialect(filled, separator, given, like, name, notify)
    return Table(name, "tsv" if separator == "\t" else "csv", dialect.rows(lines, name, first), separator)


def _parsed_format(
    lines: list[str], declared: str | None, given: Columns, like: KnownColumns, expect: str
) -> str | None:
    """One of the formats that have a parser of their own."""
    has_tabs = mostly_have_tabs(lines)
    numbers = [name for name in (given.source, given.features, *given.target) if name and name.isdecimal()]
    # These were plain tables to the first release, and so they are to its runs.
    is_as_before = like.edition == 1 and bool(has_tabs or given.delimiter or like.delimiter == " ")
    if is_as_before or given.separator not in (None, " ") or declared == "csv":
        return None
    for kind, each in FORMATS.items():
        if kind == "dictionary" and has_tabs and (given.header or given.features or set(numbers) - {"1", "2"}):
            continue  # the flags speak of its cells
        may_be = expect == "table" or kind == like.format or (kind == "dictionary" and has_tabs)
        if each.fits and (may_be or kind == declared) and each.fits(lines):
            return kind
    is_table = declared == "dictionary" and (
        has_tabs or expect != "table" or not all(" " in line.strip() for line in lines)
    )
    return None if is_table else declared


def _after_skipped(rows: Iterator[T], given: Columns, name: str, notify: Notify) -> Iterator[T]:
    if given.skip_rows:
        message = f"Left out the first {counted(given.skip_rows, 'line')} of {name}, for --skip-rows."
        notify(Finding("rows-dropped", "repaired", message))
    return islice(rows, given.skip_rows, None)


def _dialect(lines: list[str], separator: str, given: Columns, like: Columns, name: str, notify: Notify) -> Dialect:
    quotes = like.quotes if given.quotes is None and separator == like.separator else given.quotes
    dialect = find_dialect(lines, separator, quotes, may_be_padded=not given.delimiter)
    if separator == "\t" and dialect.quoted and quotes is None:
        message = f"The quotes in {name} are taken to enclose its cells."
        notify(Finding("table-guessed", "repaired", message, "If they are part of the text, give --no-quotes."))
    if dialect.padded and separator != BARS:
        message = f"Every row of {name} has spaces round its cells, and they are dropped."
        notify(Finding("table-guessed", "repaired", message, "To keep them, name the --delimiter."))
    return dialect


def _first_lines(lines: Iterator[str], most: int) -> list[str]:
    head, size = [], 0
    for line in islice(lines, most):
        head.append(line)
        if (size := size + len(line)) > 4 * LONGEST_LINE:
            break
    return head


def _separator(lines: list[str], name: str, declared: str | None, notify: Notify, *, any_kind: bool) -> str | None:
    has_tabs = mostly_have_tabs(lines)
    if any_kind and not has_tabs and sum(BARS in line for line in lines) >= 0.9 * len(lines):
        return BARS
    implied = {"tsv": "\t", "csv": ","}.get(declared or "")
    if implied != "," and not any_kind:
        # Sentences hold commas.
        return "\t" if implied or has_tabs else None
    found = find_separator(lines, name, implied)
    if found and found != (implied or "\t"):
        message = f"{name} is read as separated by {SEPARATOR_NAMES[found]}."
        notify(Finding("table-guessed", "repaired", message, "If it is not, give --delimiter."))
    return found
