"""Get at the cells of a row, which is a list of them or a nested record."""

import math
import re
from collections.abc import Mapping
from typing import Any

from seqsmith.data.readers.lines import is_text

_DEEPEST_PATH = 6
_INDEX = re.compile(r"(?a)(-?\d{1,9})(?:\.(.+))?")


class Alternatives(tuple[str, ...]):
    """A cell of several texts, any one of which will do. A plain list, as a source, is the turns of a dialogue."""


class NoPair(str):
    """In place of a row: why its format has no pair there."""


def is_blank(row: Any) -> bool:
    if isinstance(row, list | tuple):
        return all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in row)
    return not row


def filled_width(row: Any) -> int:
    """A row's length without the empty cells that spreadsheets leave at its end."""
    width = len(row)
    while width and is_blank(row[width - 1 : width]):
        width -= 1
    return width


def paths_in(record: Mapping[Any, Any], depth: int = 0) -> list[str]:
    paths = []
    for key, value in record.items():
        if isinstance(value, Mapping) and depth < _DEEPEST_PATH:
            paths += [f"{key}.{path}" for path in paths_in(value, depth + 1)]
        else:
            paths.append(str(key))
    return paths


def cell_at(row: Any, names: list[str], index: int) -> Any:
    """A cell's value, or None where the row lacks it."""
    if isinstance(row, list | tuple):
        return row[index] if index < len(row) else None
    return _follow(row, names[index])


def _follow(record: Any, path: str) -> Any:
    if isinstance(record, list | tuple) and (step := _INDEX.fullmatch(path)):
        item = record[int(step[1])] if -len(record) <= int(step[1]) < len(record) else None
        return item if step[2] is None else _follow(item, step[2])
    if not isinstance(record, Mapping):
        return None
    if path in record:
        return record[path]
    # A key may itself hold a dot.
    key = next((key for key in record if path.startswith(f"{key}.")), None)
    return None if key is None else _follow(record[key], path[len(str(key)) + 1 :])


def cell_text(value: Any) -> str | None:
    """A cell as text, or None if it is not text."""
    if isinstance(value, str):
        return value if value.isascii() or is_text(value) else None
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else None
