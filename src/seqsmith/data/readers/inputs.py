"""Read what `predict` is given: plain lines, or tables like the training table with their targets optional."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from seqsmith.data.pairs import Data, Pair, split_features
from seqsmith.data.readers.cells import NoPair, is_blank
from seqsmith.data.readers.collection import Collection
from seqsmith.data.readers.following import select_inputs
from seqsmith.data.readers.formats.registry import declared_format
from seqsmith.data.readers.known import KnownColumns, no_features
from seqsmith.data.readers.layout import Layout, read_layout
from seqsmith.data.readers.own_tags import split_own_tags, tag_in_name, with_own_tags
from seqsmith.data.readers.rows import Malformed, RowReader
from seqsmith.data.readers.tables import Table
from seqsmith.findings import Finding, Notify, UserError
from seqsmith.settings.schema import Columns


@dataclass(frozen=True)
class Input:
    pair: Pair
    cells: dict[str, Any]  # the row as its user wrote it
    id: tuple[str, str] | None = None  # the name of its id column, and its cell there
    others: Mapping[str, str] = field(default_factory=dict)  # the cells of the columns that were also asked for
    cell: tuple[int, str] | None = None  # in a paradigm: the number of its lemma, and its tags


def read_inputs(
    data: Data,
    columns: Columns,
    known: KnownColumns,
    notify: Notify,
    id_column: str | None = None,
    also: Mapping[str, str] | None = None,
) -> Iterator[Input]:
    """One input for each line or row, blank ones included, so that outputs line up.

    `also` holds further columns to read, each with the flag that named it.
    """
    flags = {**(also or {}), **({id_column: "--id"} if id_column else {})}
    columns, tags = split_own_tags(columns, known)
    collection = Collection(data, columns, notify, of_pairs=False)
    # A run that learned from whole lines reads whole lines, in which a tab or a brace is text.
    is_asked = columns.source or columns.template or columns.delimiter or flags
    may_be_table = known.source or is_asked or any(map(declared_format, collection.files))
    for table in collection.tables(known, expect="either" if may_be_table else "lines"):
        if table.format == "lines" or all(is_blank(row) for _, row in table.peek()):
            for name, flag in flags.items():
                message = f"{table.name} is plain lines, so it has no column {name!r}."
                fix = "Leave --id out, and the rows are numbered." if flag == "--id" else f"{flag} needs a table."
                raise UserError("missing-column", message, fix)
            inputs = _lines(table, columns, known, tags, notify)
        else:
            inputs = _rows(table, columns, known, tags, flags, notify)
        for each in inputs:
            cells = {"file": table.name} | each.cells if len(collection.files) > 1 else each.cells
            yield replace(each, pair=known.framed(each.pair), cells=cells)


def _rows(
    table: Table, columns: Columns, known: KnownColumns, tags: tuple[str, ...], flags: Mapping[str, str], notify: Notify
) -> Iterator[Input]:
    layout = read_layout(table, columns, known, notify, also_named=list(flags))
    asked = {name: layout.require(name, flag) for name, flag in flags.items()}
    id_index = next((asked[name] for name, flag in flags.items() if flag == "--id"), _id_index(layout))
    chosen = select_inputs(layout, columns, known, id_index, asked.values())
    chosen = with_own_tags(chosen, table, layout, known, tags, notify)
    if chosen.by_contents:
        message = f"The inputs are taken from column {layout.names[chosen.source]} of {table.name}."
        notify(Finding("columns-chosen", "repaired", message, "--source chooses another."))
    reader = RowReader(layout, chosen, tidies_phones=known.edition > 1)
    id_name = layout.names[id_index].rpartition(".")[2] if id_index is not None and layout.named else "id"
    for number, row in table.rows:
        if number <= layout.header_at or isinstance(row, NoPair):
            continue
        try:
            pair = Pair("") if is_blank(row) else reader.question(row)
        except Malformed as reason:
            raise UserError(
                "bad-row", f"{table.place(number)} cannot be read: {reason}.", "Correct that row."
            ) from None
        own_id = None if id_index is None else (id_name, layout.text_at(row, id_index))
        others = {name: layout.text_at(row, at) for name, at in asked.items()}
        yield Input(pair, reader.cells(row), own_id, others)


def _id_index(layout: Layout) -> int | None:
    """The column named id, or else the only one that is named like an id and holds no value twice."""
    if not layout.named:
        return None
    if (index := layout.find("id")) is not None:
        return index
    named = [index for index in layout.unique_columns if layout.names[index] and layout.is_named_id(index)]
    return named[0] if len(named) == 1 and len(layout.names) > 1 else None


def _lines(
    table: Table, columns: Columns, known: KnownColumns, tags: tuple[str, ...], notify: Notify
) -> Iterator[Input]:
    if known.features or columns.features:
        written = {number: row for number, row in table.peek() if not is_blank(row)}
        bare = [number for number, row in written.items() if "\t" not in "\t".join(row)]
        if written:
            raise no_features(table.place(bare[0]) if 0 < len(bare) < len(written) else table.name)
    named = tag_in_name(table.name, known, notify) if not set(tags) & set(known.tags) else ()
    for at, (_, row) in enumerate(table.rows):
        if at or not columns.header:
            pair = _typed_pair("\t".join(row), known)
            own = () if set(pair.features) & set(known.tags) else named
            yield Input(pair._replace(features=(*own, *tags, *pair.features)), {"source": "\t".join(row)})


def typed_input(line: str, columns: Columns, known: KnownColumns) -> Input:
    pair, (_, tags) = _typed_pair(line, known), split_own_tags(columns, known)
    if known.features and pair.source and not pair.features:
        raise no_features("that line")
    return Input(known.framed(pair._replace(features=tags + pair.features)), {"source": line})


def _typed_pair(line: str, known: KnownColumns) -> Pair:
    """A line's source, and the tags that follow it after a tab if the run takes those."""
    source, tab, rest = line.rpartition("\t")
    tags = split_features(rest)
    are_tags = tab and tags and (known.features or set(tags) <= set(known.own_tags))
    return Pair(source, features=tags) if are_tags else Pair(line)
