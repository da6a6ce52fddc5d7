"""The columns that a table has, and the row where its data starts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from seqsmith.data.readers.cells import NoPair, cell_at, cell_text, filled_width, is_blank, paths_in
from seqsmith.data.readers.contents import Kind, kinds_of, resemble
from seqsmith.data.readers.formats.registry import FORMATS
from seqsmith.data.readers.header import could_be_header, has_usual_names, is_id_name, looks_like_header, plain_name
from seqsmith.data.readers.known import KnownColumns
from seqsmith.data.readers.tables import NumberedRow, Table
from seqsmith.data.readers.templates import Template
from seqsmith.findings import Notify, UserError, counted, suggestion, warning
from seqsmith.settings.schema import Columns

_MOST_TITLE_ROWS = 15
_MOST_COLUMNS_TO_JUDGE = 100
_INDEX = re.compile(r"\.-?\d+(\.|$)")


@dataclass(frozen=True)
class Layout:
    """The columns of one table. Without a header, their names are their numbers."""

    table: str
    names: list[str]
    header_at: int = 0  # the row's number, or 0 if there is none; what stands above it is no data
    keyed: bool = False  # rows are mappings, and names are paths into them
    usual_pairs: tuple[tuple[str, str], ...] = ()  # its format's own
    # What the first rows show.
    kinds: list[Kind] = field(default_factory=list)
    list_columns: list[int] = field(default_factory=list)
    unique_columns: list[int] = field(default_factory=list)
    like_the_first: list[int] = field(default_factory=list)  # as forms are like their lemmas

    @property
    def has_header(self) -> bool:
        return self.header_at > 0

    @property
    def named(self) -> bool:
        return self.has_header or self.keyed

    def is_named_id(self, index: int) -> bool:
        return self.named and is_id_name(self.names[index])

    def is_header(self, row: Any) -> bool:
        """Joined files repeat it."""
        if not self.has_header or not isinstance(row, list) or str(row[0]).strip() != self.names[0]:
            return False
        return [str(cell).strip() for cell in row[: filled_width(row)]] == self.names

    def find(self, column: str) -> int | None:
        if column in self.names:
            return self.names.index(column)
        plain = [plain_name(name) for name in self.names]
        if plain_name(column) in plain:
            return plain.index(plain_name(column))
        # The end of a path will do, or a language without its country, if only one name fits.
        asked = re.escape(plain_name(column))
        longer = re.compile(rf"(?s).*\.{asked}|(?=[a-z]{{2}}_){asked}_(?!id)[a-z]{{2}}")
        fitting = [index for index, name in enumerate(plain) if self.keyed and longer.fullmatch(name)]
        if len(fitting) == 1:
            return fitting[0]
        is_number = column.isascii() and column.isdecimal() and len(column) < 9
        return int(column) - 1 if is_number and 1 <= int(column) <= len(self.names) else None

    def find_references(self, column: str) -> list[int]:
        """The column, or else its numbered kin: summary1, summary2."""
        if (index := self.find(column)) is not None:
            return [index]
        numbered = re.compile(rf"{re.escape(plain_name(column))}_?\d+")
        return [index for index, name in enumerate(self.names) if self.named and numbered.fullmatch(plain_name(name))]

    def require(self, column: str, flag: str) -> int:
        index = self.find(column)
        if index is None:
            fix = suggestion(column, self.names) + f"Give {flag} a column's name, or its number from 1."
            raise UserError("missing-column", f"{self.table} has no column {column!r}. {self.listing}", fix)
        if self.names.count(self.names[index]) > 1 and self.names[index] and not column.isdecimal():
            message = f"{self.table} has several columns named {self.names[index]!r}."
            raise UserError("missing-column", message, f"Give {flag} the number of one, from 1.")
        return index

    def text_at(self, row: Any, index: int) -> str:
        """Empty where the row has no text."""
        return cell_text(cell_at(row, self.names, index)) or ""

    def typed(self, index: int) -> str:
        """As a flag's value."""
        name = self.names[index]
        return name if re.fullmatch(r"[\w.-]+", name) else f'"{name}"' if name else str(index + 1)

    def described(self, indices: Sequence[int]) -> str:
        shown = ", ".join(f"{self.names[index][:40] or index + 1} ({self.kinds[index]})" for index in indices[:30])
        return shown + " and more" * (len(indices) > 30)

    @property
    def listing(self) -> str:
        if self.named:
            return f"Its columns are {', '.join(name[:40] for name in self.names[:30])}."
        return f"It has {counted(len(self.names), 'column')} and no header."


def read_layout(
    table: Table, columns: Columns, known: KnownColumns | None, notify: Notify, also_named: Sequence[str] = ()
) -> Layout:
    """Name the columns, and see what they hold. `known` holds those of the table that this one should be like."""
    sample = [(number, row) for number, row in table.peek() if not is_blank(row) and not isinstance(row, NoPair)]
    if table.format == "aligned":
        layout = Layout(table.name, ["1", "2"], header_at=1 if columns.header else 0)
    else:
        layout = _named(table, sample, columns, known, notify, also_named)
    rows = [row for number, row in sample if number > layout.header_at]
    cells = [
        [cell_at(row, layout.names, at) for row in rows] for at in range(len(layout.names[:_MOST_COLUMNS_TO_JUDGE]))
    ]
    return replace(
        layout,
        usual_pairs=FORMATS[table.format].usual_pairs,
        kinds=kinds_of(cells) + [Kind.TEXT] * (len(layout.names) - len(cells)),
        list_columns=[
            at for at, each in enumerate(cells) if sum(isinstance(one, list) for one in each) > len(each) / 2
        ],
        like_the_first=[at for at in (1, 2) if rows and at < len(cells) and resemble(cells[0], cells[at])],
        unique_columns=[at for at, each in enumerate(cells) if len(set(map(str, each))) == len(each)],
    )


def _named(
    table: Table,
    sample: list[NumberedRow],
    columns: Columns,
    known: KnownColumns | None,
    notify: Notify,
    also_named: Sequence[str],
) -> Layout:
    if not sample:
        raise UserError("empty-file", f"{table.name} is empty.", "Give a file with one pair on each line.")
    if isinstance(sample[0][1], Mapping):
        records = [row for _, row in sample if isinstance(row, Mapping)]
        paths = [path for record in records for path in paths_in(record)]
        # Lists have no end of paths, so only those that are asked for become columns.
        asked = filter(_INDEX.search, [*_columns_in(columns), *_columns_in(known or Columns()), *also_named])
        paths += [path for path in asked if any(cell_at(record, [path], 0) is not None for record in records)]
        return Layout(table.name, list(dict.fromkeys(paths)), keyed=True)
    if not (sample := [(number, row) for number, row in sample if isinstance(row, list | tuple)]):
        fix = "Give each pair as two texts, or as a record with a source and a target."
        raise UserError("not-a-table", f"{table.name} holds single values, not pairs.", fix)
    rows, at = [row for _, row in sample], None
    if columns.header or (columns.header is None and table.may_have_header):
        at = _find_header(sample, columns, known, also_named)
    if at is not None:
        names = [str(cell).strip() for cell in rows[at][: filled_width(rows[at])]]
        # R gives the column of its row numbers no name.
        below = rows[at + 1 :]
        if below and all(filled_width(row) == len(names) + 1 and str(row[0]).isdecimal() for row in below):
            names = ["", *names]
        return Layout(table.name, names, sample[at][0])
    if columns.header is None and table.may_have_header and could_be_header(rows[0], rows[1:]):
        shown = ", ".join(map(str, rows[0][:4]))
        message = f"{table.place(sample[0][0])} is read as data, though it could be a header: {shown}."
        notify(warning("header-unsure", message, "--header or --no-header settles it."))
    widths = [len(row) for row in rows]
    usual = max(sorted(set(widths), reverse=True), key=widths.count)
    width = max(min(usual, max(map(filled_width, rows))), min(2, max(widths)))
    return Layout(table.name, [str(number + 1) for number in range(width)])


def _find_header(
    sample: list[NumberedRow], columns: Columns, known: KnownColumns | None, also_named: Sequence[str]
) -> int | None:
    """Its place in the sample. Titles and notes may stand above it."""
    rows = [[cell if isinstance(cell, str) else "" for cell in row] for _, row in sample]
    wanted = {*_names_in(columns), *(plain_name(name) for name in also_named if not name.isdecimal())}
    wanted |= _names_in(known) if known and known.header else set()
    # A table like one that had no header loses its first row only on plain evidence.
    is_alike = known and not known.header and not wanted and filled_width(rows[0]) <= max(2, len(known.names))
    is_header = has_usual_names if is_alike else looks_like_header
    starts = _possible_starts(sample)
    for at, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        asked = len(wanted.intersection(map(plain_name, row)))
        if at in starts and (asked or is_header(row, rows[at + 1 :])):
            return at
        # Below notes that look like rows, or a row that groups the columns, it takes two names that are known.
        is_known = asked > 1 or has_usual_names(row, rows[at + 1 :])
        if is_known and at <= len(rows) / 2 and (at == 1 or _are_notes(rows[:at], row)):
            return at
    return min(starts, default=0) if columns.header else None


def _possible_starts(sample: list[NumberedRow]) -> list[int]:
    """The first row of full width, and the first after a gap. Only narrower ones are titles."""
    filled = [sum(not is_blank([cell]) for cell in row) for _, row in sample]
    usual = min(2, sorted(filled)[len(filled) // 2])
    first = next(at for at, count in enumerate(filled) if count >= usual)
    gaps = [at for at in range(first + 1, min(len(sample), _MOST_TITLE_ROWS)) if sample[at][0] > sample[at - 1][0] + 1]
    is_spaced_out = len(gaps) > 2 or any("\n" in str(cell) for _, row in sample[: max(gaps, default=0)] for cell in row)
    return [first] if is_spaced_out else [first, *gaps]


def _are_notes(above: list[list[str]], header: list[str]) -> bool:
    return all(
        filled_width(row) < filled_width(header) or row[0].rstrip().endswith(":") or row[0].startswith("#")
        for row in above
    )


def _columns_in(columns: Columns) -> list[str]:
    in_template = Template(columns.template).columns if columns.template else []
    return [name for name in (columns.source, *columns.target, columns.features, *in_template) if name]


def _names_in(columns: Columns) -> set[str]:
    return {plain_name(name) for name in _columns_in(columns) if not name.isdecimal()}
