"""Read pairs. Every row is kept, or counted with a reason."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seqsmith.data.pairs import Data, Pair, Tally, as_files, split_features
from seqsmith.data.readers.aligned import aligned_table
from seqsmith.data.readers.cells import cell_at, cell_text, filled_width, is_blank
from seqsmith.data.readers.columns import Selection, no_features, select, select_like
from seqsmith.data.readers.folders import tables_in
from seqsmith.data.readers.header import FEATURE_NAMES, plain_name
from seqsmith.data.readers.layout import KnownColumns, Layout, read_layout
from seqsmith.data.readers.lines import LONGEST_LINE, name_of
from seqsmith.data.readers.tables import Table, open_table, python_table
from seqsmith.data.readers.turns import dialogue_text
from seqsmith.findings import Finding, Notify, UserError, counted, warning
from seqsmith.settings.schema import Columns

# A row's number holds its file's above these bits.
_ROW_BITS = 36


@dataclass(frozen=True)
class _Part:
    table: Table
    layout: Layout
    selection: Selection


class PairReader:
    """Reads `data` once. `known` holds the columns of the training table, to follow wherever they apply.

    For `scoring`, a row with an empty side is kept, since leaving it out would flatter the score. The cells of
    the columns in `also` are collected in `other_cells`.
    """

    def __init__(
        self,
        data: Data,
        columns: Columns,
        known: KnownColumns | None = None,
        *,
        scoring: bool = False,
        also: Sequence[str] = (),
    ) -> None:
        self.tally, self.columns, self._notices = Tally(), KnownColumns(), list[Finding]()
        self._given, self._known, self._scoring, self._later_files = columns, known, scoring, list[Path]()
        self._saw_lists = False
        self.other_cells: dict[str, list[str]] = {name: [] for name in also}
        files, notify = as_files(data), self._notices.append
        if files and len(files) == 2:
            if known and known.features:
                raise no_features(name_of(files[0]))
            table = aligned_table(files, columns, notify)
            layout = Layout(table.name, ["1", "2"], header_at=1 if columns.header else None)
            self._parts, self.name = [_Part(table, layout, Selection(0, [1], None))], table.name
            return
        if files and os.path.isdir(files[0]):  # noqa: PTH112 (pathlib raises on a name that cannot be looked up)
            first, *self._later_files = tables_in(files[0], columns, notify)
        else:
            first = files[0] if files else Path()
        table = open_table(first, columns, notify, expect="table", like=known) if files else python_table(data, notify)
        self._parts, self.name = [self._part(table, known)], name_of(files[0]) if files else table.name
        self.columns = _columns_used(self._parts[0], columns)
        if not (known or (columns.target and not self._parts[0].layout.named)):
            self._mention_unused(self._parts[0])

    def __iter__(self) -> Iterator[Pair]:
        return (pair for _, pair in self.numbered())

    @property
    def findings(self) -> list[Finding]:
        """What was guessed and what was left out, once all is read. Of a folder, the first of each kind."""
        notices = (
            {finding.code: finding for finding in reversed(self._notices)}.values()
            if self._later_files
            else self._notices
        )
        return [*notices, *self.tally.findings()]

    def read_all(self, notify: Notify) -> list[Pair]:
        pairs = list(self)
        for finding in self.findings:
            notify(finding)
        return pairs

    def place(self, number: int) -> str:
        return self._parts[number >> _ROW_BITS].table.place(number % (1 << _ROW_BITS))

    def numbered(self) -> Iterator[tuple[int, Pair]]:
        yield from self._pairs_of(self._parts[0], 0)
        for index, file in enumerate(self._later_files, 1):
            table = open_table(file, self._given, self._notices.append, expect="table", like=self._known)
            self._parts.append(self._part(table, self._known or self.columns))
            yield from self._pairs_of(self._parts[index], index << _ROW_BITS)
        if not self.tally.kept:
            reasons = "".join(f" {finding}" for finding in self.tally.findings())
            message = f"There are no pairs in {self.name}.{reasons}"
            raise UserError("empty-file", message, "Give a source and a target in each row.")

    def _part(self, table: Table, known: KnownColumns | None) -> _Part:
        layout = read_layout(table, self._given, known, self._notices.append, list(self.other_cells))
        return _Part(table, layout, select_like(layout, self._given, known) if known else select(layout, self._given))

    def _pairs_of(self, part: _Part, offset: int) -> Iterator[tuple[int, Pair]]:
        header_at = part.layout.header_at or 0
        others = {name: part.layout.require(name, "--by") for name in self.other_cells}
        for number, row in part.table.rows:
            if number == header_at:
                continue
            if reason := "blank" if is_blank(row) else "it stands above the header" if number < header_at else None:
                self.tally.drop(reason, part.table.place(number))
            elif part.layout.is_header(row):
                self.tally.drop("it repeats the header", part.table.place(number))
            elif isinstance(pair := self._pair(row, part, number), Pair):
                self.tally.kept += 1
                for name, index in others.items():
                    self.other_cells[name].append(
                        ";".join(filter(None, _texts(cell_at(row, part.layout.names, index))))
                    )
                yield offset + number, pair
            elif self._scoring:
                raise UserError("bad-row", f"{part.table.place(number)} cannot be scored: {pair}.", "Correct that row.")
            else:
                self.tally.drop(pair, part.table.place(number))
        part.table.rows = iter(())  # a folder may hold thousands of documents

    def _pair(self, row: Any, part: _Part, number: int) -> Pair | str:
        pair = row_pair(row, part.layout, part.selection)
        if isinstance(pair, str):
            return pair
        if len(pair.source) > LONGEST_LINE or len(pair.target) > LONGEST_LINE:
            raise UserError("line-too-long", f"{part.table.place(number)} has a cell over 1 MB long.", "Split it up.")
        if len(pair.references) > len(part.selection.targets) and not self._saw_lists:
            self._saw_lists = True
            message = (
                f"{part.table.place(number)} has a list as its target: each item is taken for a whole right answer."
            )
            self._notices.append(
                warning("list-targets", message, "If they are the symbols of one, join them with spaces.")
            )
        if self._scoring:
            return pair
        return "the source is empty" if not pair.source.strip() else pair if pair.references else "the target is empty"

    def _mention_unused(self, part: _Part) -> None:
        used = (part.selection.source, part.selection.features, *part.selection.targets)
        unused = [name for index, name in enumerate(part.layout.names) if index not in used]
        if part.layout.named:
            unused = [name for name in unused if plain_name(name) in FEATURE_NAMES]
        if unused:
            message = f"Column {', '.join(unused[:10])} of {self.name} is not used."
            fix = f"If it holds tags, add --features {unused[-1]}; --source and --target choose other columns."
            self._notices.append(warning("unused-column", message, fix))


def _columns_used(part: _Part, given: Columns) -> KnownColumns:
    names, chosen = part.layout.names, part.selection
    return KnownColumns(
        names=names,
        source=names[chosen.source],
        target=[names[index] for index in chosen.targets],
        features=None if chosen.features is None else names[chosen.features],
        header=part.layout.has_header,
        delimiter=part.table.separator,
        quotes=given.quotes,
        encoding=given.encoding,
    )


def row_pair(row: Any, layout: Layout, selection: Selection) -> Pair | str:
    """A row's pair, or the reason that it has none."""
    if not isinstance(row, Mapping if layout.keyed else list | tuple):
        return "it is not shaped like the other rows"
    if not layout.keyed and len(row) > len(layout.names) and filled_width(row) > len(layout.names):
        return f"it has more than the table's {counted(len(layout.names), 'cell')}"
    cell = cell_at(row, layout.names, selection.source)
    source = dialogue_text(cell) if isinstance(cell, list | tuple) else cell_text(cell)
    targets = [text for index in selection.targets for text in _texts(cell_at(row, layout.names, index))]
    tags = [] if selection.features is None else _texts(cell_at(row, layout.names, selection.features))
    if source is None or None in targets or None in tags:
        return "a cell is not text"
    references = tuple(target for target in targets if target and target.strip())
    return Pair(source, references, tuple(tag for cell in tags for tag in split_features(cell or "")))


def _texts(cell: Any) -> list[str | None]:
    return [cell_text(item) for item in (cell if isinstance(cell, list | tuple) else [cell])]
