"""The columns that a table has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from seqsmith.data.cells import filled_width, is_blank, paths_in
from seqsmith.data.header import has_usual_names, looks_like_header, plain_name
from seqsmith.data.tables import Table
from seqsmith.findings import UserError, counted, suggestion
from seqsmith.settings.schema import Columns


class KnownColumns(Columns):
    """What a run remembers of its training table, to read later tables the same way."""

    names: list[str] = Field(default_factory=list)


@dataclass(frozen=True)
class Layout:
    """The columns of one table. Without a header, their names are their numbers."""

    table: str
    names: list[str]
    has_header: bool
    keyed: bool  # rows are mappings, and names are paths into them

    @property
    def named(self) -> bool:
        return self.has_header or self.keyed

    def find(self, column: str) -> int | None:
        if column in self.names:
            return self.names.index(column)
        plain = [plain_name(name) for name in self.names]
        if plain_name(column) in plain:
            return plain.index(plain_name(column))
        # The end of a path will do, if only one path ends so.
        ends = [index for index, name in enumerate(plain) if self.keyed and name.endswith(f".{plain_name(column)}")]
        if len(ends) == 1:
            return ends[0]
        return int(column) - 1 if column.isdecimal() and 1 <= int(column) <= len(self.names) else None

    def require(self, column: str, flag: str) -> int:
        index = self.find(column)
        if index is None:
            has = f"Its columns are {self.listing}." if self.named else f"It has {self.listing} and no header."
            fix = suggestion(column, self.names) + f"Give {flag} a column's name, or its number from 1."
            raise UserError("missing-column", f"{self.table} has no column {column!r}. {has}", fix)
        return index

    @property
    def listing(self) -> str:
        return ", ".join(self.names) if self.named else counted(len(self.names), "column")


def read_layout(table: Table, columns: Columns, known: Columns | None, also_named: Sequence[str] = ()) -> Layout:
    """Name the columns. `known` holds the columns of the table that this one should be like."""
    sample = [row for row in table.peek() if not is_blank(row)]
    if not sample:
        raise UserError("empty-file", f"{table.name} is empty.", "Give a file with one pair on each line.")
    if isinstance(sample[0], Mapping):
        paths = (path for row in sample if isinstance(row, Mapping) for path in paths_in(row))
        return Layout(table.name, list(dict.fromkeys(paths)), has_header=False, keyed=True)
    rows = [row for row in sample if isinstance(row, list | tuple)]
    if not rows:
        fix = "Give each pair as two texts, or as a record with a source and a target."
        raise UserError("not-a-table", f"{table.name} holds single values, not pairs.", fix)
    has_header = columns.header
    if has_header is None:
        has_header = table.format in ("tsv", "csv") and _detect_header(rows, columns, known, also_named)
    if has_header:
        names = [str(cell).strip() for cell in rows[0][: filled_width(rows[0])]]
    else:
        widths = [len(row) for row in rows]
        width = min(max(sorted(set(widths), reverse=True), key=widths.count), max(map(filled_width, rows)))
        names = [str(number + 1) for number in range(max(width, min(2, max(widths))))]
    return Layout(table.name, names, has_header, keyed=False)


def _detect_header(rows: list[Any], columns: Columns, known: Columns | None, also_named: Sequence[str]) -> bool:
    first = {plain_name(cell) for cell in rows[0]}
    if first & {plain_name(name) for name in also_named if not name.isdecimal()}:
        return True
    if known and known.header and first & {plain_name(name) for name in _names_in(known)}:
        return True
    if wanted := _names_in(columns):
        return bool(first & {plain_name(name) for name in wanted}) or looks_like_header(rows[0], rows[1:])
    # A table like one that had no header loses its first row only on plain evidence.
    return (has_usual_names if known and not known.header else looks_like_header)(rows[0], rows[1:])


def _names_in(columns: Columns) -> list[str]:
    return [name for name in (columns.source, *columns.target, columns.features) if name and not name.isdecimal()]
