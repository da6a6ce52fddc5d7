"""Read what `predict` is given: plain lines, or a table like the training table with its target optional."""

from pathlib import Path

from seqsmith.data.cells import is_blank
from seqsmith.data.columns import no_features, select_inputs
from seqsmith.data.layout import KnownColumns, read_layout
from seqsmith.data.pairs import Pair, row_pair
from seqsmith.data.tables import Table, declared_format, open_table
from seqsmith.findings import UserError
from seqsmith.settings.schema import Columns


def read_inputs(path: Path, columns: Columns, known: KnownColumns) -> list[Pair]:
    """One input for each line or row, blank ones included, so that outputs line up."""
    # A run that learned from whole lines reads whole lines, in which a tab or a brace is text.
    table = open_table(path, plain=not (known.source or columns.source or declared_format(path)))
    if all(is_blank(row) for row in table.peek()) or table.format == "lines":
        return _plain_lines(table, columns, known)
    layout = read_layout(table, columns, known)
    selection = select_inputs(layout, columns, known)
    inputs, skip_header = [], layout.has_header
    for number, row in table.rows:
        if skip_header:
            skip_header = is_blank(row)
            continue
        pair = Pair("") if is_blank(row) else row_pair(row, layout, selection)
        if isinstance(pair, str):
            raise UserError("bad-row", f"{table.place(number)} cannot be read: {pair}.", "Correct that row.")
        inputs.append(pair)
    return inputs


def _plain_lines(table: Table, columns: Columns, known: KnownColumns) -> list[Pair]:
    inputs = [Pair("\t".join(row)) for _, row in table.rows]
    if (known.features or columns.features) and any(pair.source.strip() for pair in inputs):
        raise no_features(table.name)
    return inputs[1:] if columns.header else inputs
