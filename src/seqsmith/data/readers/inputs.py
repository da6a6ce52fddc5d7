"""Read what `predict` is given: plain lines, or a table like the training table with its target optional."""

from dataclasses import dataclass
from pathlib import Path

from seqsmith.data.pairs import Pair
from seqsmith.data.readers.cells import cell_at, cell_text, is_blank
from seqsmith.data.readers.columns import no_features, select_inputs
from seqsmith.data.readers.formats import declared_format
from seqsmith.data.readers.layout import KnownColumns, read_layout
from seqsmith.data.readers.reader import row_pair
from seqsmith.data.readers.tables import Table, open_table
from seqsmith.findings import Notify, UserError
from seqsmith.settings.schema import Columns


@dataclass(frozen=True)
class Inputs:
    pairs: list[Pair]
    ids: list[str]
    id_name: str = "id"


def read_inputs(
    path: Path, columns: Columns, known: KnownColumns, notify: Notify, id_column: str | None = None
) -> Inputs:
    """One input for each line or row, blank ones included, so that outputs line up."""
    # A run that learned from whole lines reads whole lines, in which a tab or a brace is text.
    may_be_table = known.source or columns.source or columns.delimiter or id_column or declared_format(path)
    table = open_table(path, columns, notify, expect="either" if may_be_table else "lines", like=known)
    if all(is_blank(row) for _, row in table.peek()) or table.format == "lines":
        if id_column:
            message = f"{table.name} is plain lines, so it has no column {id_column!r}."
            raise UserError("missing-column", message, "Leave --id out, and the rows are numbered.")
        return _numbered(_plain_lines(table, columns, known))
    layout = read_layout(table, columns, known, notify, also_named=[id_column] if id_column else [])
    id_index = layout.require(id_column, "--id") if id_column else layout.find("id") if layout.named else None
    selection = select_inputs(layout, columns, known, id_index)
    pairs, ids = [], []
    for number, row in table.rows:
        if number <= (layout.header_at or 0):
            continue
        pair = Pair("") if is_blank(row) else row_pair(row, layout, selection)
        if isinstance(pair, str):
            raise UserError("bad-row", f"{table.place(number)} cannot be read: {pair}.", "Correct that row.")
        pairs.append(pair)
        ids.append("" if id_index is None else cell_text(cell_at(row, layout.names, id_index)) or "")
    if id_index is None:
        return _numbered(pairs)
    return Inputs(pairs, ids, layout.names[id_index] if layout.named else "id")


def _numbered(pairs: list[Pair]) -> Inputs:
    return Inputs(pairs, [str(number) for number in range(1, len(pairs) + 1)])


def _plain_lines(table: Table, columns: Columns, known: KnownColumns) -> list[Pair]:
    lines = {number: "\t".join(row) for number, row in table.rows}
    if (known.features or columns.features) and (written := [number for number in lines if lines[number].strip()]):
        bare = [number for number in written if "\t" not in lines[number]]
        raise no_features(table.place(bare[0]) if 0 < len(bare) < len(written) else table.name)
    inputs = list(map(Pair, lines.values()))
    return inputs[1:] if columns.header else inputs
