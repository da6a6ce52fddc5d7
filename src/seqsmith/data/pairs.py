"""Read pairs. Every row is kept, or counted with a reason."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from seqsmith.data.aligned import aligned_table
from seqsmith.data.cells import cell_at, cell_text, filled_width, is_blank
from seqsmith.data.columns import Selection, no_features, select, select_like
from seqsmith.data.header import FEATURE_NAMES, plain_name
from seqsmith.data.layout import KnownColumns, Layout, read_layout
from seqsmith.data.lines import name_of
from seqsmith.data.tables import list_table, open_table
from seqsmith.data.turns import dialogue_text
from seqsmith.findings import Finding, UserError, counted, warning
from seqsmith.settings.schema import Columns

# One file, two line-aligned files, or the rows themselves.
Data = str | os.PathLike[str] | Iterable[Any]


class Pair(NamedTuple):
    source: str
    references: tuple[str, ...] = ()
    features: tuple[str, ...] = ()

    @property
    def target(self) -> str:
        return self.references[0] if self.references else ""

    def as_record(self) -> dict[str, Any]:
        record: dict[str, Any] = {"source": self.source, "target": self.target}
        if len(self.references) > 1:
            record["references"] = list(self.references)
        if self.features:
            record["features"] = list(self.features)
        return record

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Pair":
        references = record.get("references", [record["target"]])
        return cls(record["source"], tuple(references), tuple(record.get("features", ())))


@dataclass
class Tally:
    """How many rows were kept, and for each reason, how many were not and where the first one is."""

    kept: int = 0
    dropped: dict[str, tuple[int, str]] = field(default_factory=dict)

    def drop(self, reason: str, place: str) -> None:
        count, first = self.dropped.get(reason, (0, place))
        self.dropped[reason] = (count + 1, first)

    def findings(self) -> list[Finding]:
        return [
            warning("rows-dropped", f"Left out {counted(count, 'row')}: {reason} (the first is {first}).")
            for reason, (count, first) in self.dropped.items()
        ]


def split_features(tags: str | Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(None, re.split(r"[;|\s]+", tags) if isinstance(tags, str) else tags))


def as_files(data: Data) -> list[Path] | None:
    """The files that `data` names, or None if it holds the rows themselves."""
    items = [data] if isinstance(data, str | os.PathLike) else data
    if not isinstance(items, list | tuple) or not items:
        return None
    if not all(isinstance(item, str | os.PathLike) for item in items):
        return None
    if len(items) > 2:
        message = f"Expected one table or two line-aligned files, but got {len(items)} names."
        raise UserError(
            "too-many-files",
            message,
            "Validation and test files go after --valid and --test; in Python, each row is a pair.",
        )
    return [Path(item) for item in items]


class PairReader:
    """Reads `data` once. `known` holds the columns of the training table, to follow wherever they apply.

    For `scoring`, a row with an empty side is kept, since leaving it out would flatter the score.
    """

    def __init__(
        self, data: Data, columns: Columns, known: KnownColumns | None = None, *, scoring: bool = False
    ) -> None:
        self.tally = Tally()
        self.notices: list[Finding] = []
        self.columns = KnownColumns()
        self._scoring = scoring
        files = as_files(data)
        if files and len(files) == 2:
            if known and known.features:
                raise no_features(name_of(files[0]))
            self._table = aligned_table(files, columns)
            self.name = self._table.name
            self._layout = Layout(self.name, ["1", "2"], has_header=bool(columns.header), keyed=False)
            self._selection = Selection(0, [1], None)
            return
        self._table = open_table(files[0]) if files else list_table(_rows_of(data))
        self.name = self._table.name
        self._layout = read_layout(self._table, columns, known)
        self._selection = select_like(self._layout, columns, known) if known else select(self._layout, columns)
        self.columns = self._columns_used()
        if not (known or (columns.target and not self._layout.named)):
            self._mention_unused()

    def __iter__(self) -> Iterator[Pair]:
        return (pair for _, pair in self.numbered())

    def place(self, number: int) -> str:
        return self._table.place(number)

    def numbered(self) -> Iterator[tuple[int, Pair]]:
        skip_header = self._layout.has_header
        for number, row in self._table.rows:
            if is_blank(row):
                self.tally.drop("blank", self.place(number))
            elif skip_header:
                skip_header = False
            elif isinstance(pair := self._pair(row), Pair):
                self.tally.kept += 1
                yield number, pair
            elif self._scoring:
                raise UserError("bad-row", f"{self.place(number)} cannot be scored: {pair}.", "Correct that row.")
            else:
                self.tally.drop(pair, self.place(number))
        if not self.tally.kept:
            reasons = "".join(f" {finding}" for finding in self.tally.findings())
            message = f"There are no pairs in {self.name}.{reasons}"
            raise UserError("empty-file", message, "Give a source and a target in each row.")

    def _pair(self, row: Any) -> Pair | str:
        pair = row_pair(row, self._layout, self._selection)
        if isinstance(pair, str) or self._scoring:
            return pair
        if not pair.source.strip():
            return "the source is empty"
        return pair if pair.references else "the target is empty"

    def _columns_used(self) -> KnownColumns:
        names, chosen = self._layout.names, self._selection
        return KnownColumns(
            names=names,
            source=names[chosen.source],
            target=[names[index] for index in chosen.targets],
            features=None if chosen.features is None else names[chosen.features],
            header=self._layout.has_header,
        )

    def _mention_unused(self) -> None:
        used = (self._selection.source, self._selection.features, *self._selection.targets)
        unused = [name for index, name in enumerate(self._layout.names) if index not in used]
        if self._layout.named:
            unused = [name for name in unused if plain_name(name) in FEATURE_NAMES]
        if unused:
            message = f"Column {', '.join(unused)} of {self.name} is not used."
            fix = f"If it holds tags, add --features {unused[0]}; --source and --target choose other columns."
            self.notices.append(warning("unused-column", message, fix))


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


def _rows_of(data: Any) -> Iterable[Any]:
    if not isinstance(data, Iterable) or isinstance(data, Mapping | bytes):
        message = f"Cannot read pairs from a {type(data).__name__}."
        raise UserError("not-a-table", message, "Give a file's path, or a list of (source, target) pairs.")
    return data
