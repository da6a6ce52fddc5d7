"""Columns of plain text for a terminal. rich's own tables take a second for a thousand rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rich.cells import cell_len

from seqsmith.display.text import visible


@dataclass(frozen=True)
class Listing:
    """A table that a command prints, and that the dashboard shows."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numbers: Collection[str] = ()  # the columns that hold those
    best: Collection[int] = ()  # the rows that a page stresses

    @property
    def filled_columns(self) -> list[int]:
        return [at for at in range(len(self.header)) if any(row[at] for row in self.rows)]

    def __str__(self) -> str:
        return table_text(self.header, self.rows, self.numbers)


def table_text(header: Sequence[str], rows: Sequence[Sequence[str]], right: Collection[str] = ()) -> str:
    """`right` names the columns to align at the right. One that is empty throughout is left out."""
    columns = []
    for name, *cells in zip(header, *rows, strict=True):
        if any(cells) or not rows:
            texts = list(map(visible, (name, *cells)))
            widths = [len(text) if text.isascii() else cell_len(text) for text in texts]
            gaps = [" " * (most - width) for most in [max(widths)] for width in widths]
            columns.append([gap + text if name in right else text + gap for text, gap in zip(texts, gaps, strict=True)])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def records_text(records: Sequence[Mapping[str, Any]]) -> str:
    header = list(dict.fromkeys(name for record in records for name in record))
    numbers = {name for record in records for name, value in record.items() if isinstance(value, int | float)}
    return table_text(header, [[_shown(record.get(name)) for name in header] for record in records], numbers)


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return " to ".join(filter(None, map(_shown, value)))
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
