"""Values as the cells of a flat table, which a spreadsheet must show and never run."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

Cell = str | int | float | bool | None

# A number is left alone. So are an affix such as -ing and words with spaces, which can call and compute nothing.
_FORMULA = re.compile(
    r"(?![-+]\d*\.?\d+(e[-+]?\d+)?$)\s*"
    r"(=|[-+@](.*(\w\(|\|.*!)|(?=.*\d)(?!.*\w +\w)[-+*/^&%<>=$:.,!()\"'\sA-Za-z\d]*$))",
    re.DOTALL,
)


def flat_cells(row: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Cell]]:
    """A record within a record gets dotted names, and a list is written as JSON."""
    for name, value in row.items():
        if isinstance(value, Mapping):
            yield from flat_cells(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", _cell(value)


def _cell(value: Any) -> Cell:
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if value is None or isinstance(value, int | float):
        return value
    text = json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | tuple) else str(value)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def is_formula(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.lstrip()[:1] in ("=", "+", "-", "@") and bool(_FORMULA.match(cell[:2000]))


def beside(cells: Mapping[str, Any], results: Mapping[str, Any]) -> dict[str, Any]:
    """A user's columns, and then ours. One of theirs that has the name of one of ours gets `input_` before it."""

    def free(name: str) -> str:
        return free(f"input_{name}") if name in results or name in cells else name

    return {free(name) if name in results else name: value for name, value in cells.items()} | dict(results)
