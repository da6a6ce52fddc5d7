"""Records from JSON and JSON Lines. Numbers stay as they were typed."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from seqsmith.findings import UserError

_DEEPEST = 100
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


def is_record(line: str) -> bool:
    """Whether a line is, by itself, an object or an array of cells."""
    try:
        value = _DECODER.decode(line)
    except (ValueError, RecursionError):
        return False
    return isinstance(value, dict | list)


def line_records(lines: Iterable[str], name: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        yield number, _decode(line, name, number) if line.strip() else []


def document_records(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """The items of an array, which may stand alone or be the one array of records inside an object."""
    document = _decode(text, name, 1)
    if isinstance(document, dict):
        arrays = [key for key, value in document.items() if _holds_records(value)]
        if len(arrays) != 1:
            found = f"several lists of records: {', '.join(arrays)}" if arrays else "no list of records"
            fix = 'Give one list, such as [{"source": "...", "target": "..."}].'
            raise UserError("bad-json", f"{name} holds {found}.", fix)
        document = document[arrays[0]]
    return enumerate(document if isinstance(document, list) else [document], 1)


def _holds_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict | list)


def _decode(text: str, name: str, first_line: int) -> Any:
    try:
        value = _DECODER.decode(text)
        if text.count("[") + text.count("{") > _DEEPEST:
            _require_shallow(value, _DEEPEST)
        return value
    except json.JSONDecodeError as error:
        place = f"{name}, line {first_line + error.lineno - 1}, column {error.colno}"
        raise UserError("bad-json", f"{place} is not valid JSON: {error.msg}.", "Correct it there.") from None
    except RecursionError:
        message = f"{name}, line {first_line}: the JSON is nested over {_DEEPEST} deep."
        raise UserError("bad-json", message, "Flatten the records.") from None


def _require_shallow(value: Any, levels: int) -> None:
    if isinstance(value, dict | list):
        if not levels:
            raise RecursionError
        for item in value.values() if isinstance(value, dict) else value:
            _require_shallow(item, levels - 1)
