"""Records from JSON and JSON Lines. Numbers stay as they were typed."""

import io
import json
from collections.abc import Iterable, Iterator
from typing import Any

from seqsmith.data.readers.cells import cell_at, paths_in
from seqsmith.data.readers.frames import rows_of_columns
from seqsmith.data.readers.header import USUAL_PAIRS, plain_name
from seqsmith.findings import UserError
from seqsmith.settings.schema import Columns

LARGEST_DOCUMENT = 256 << 20
_DEEPEST = 100
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


def kind_of(declared: str | None, lines: list[str]) -> str | None:
    """ "json", "jsonl" or neither, from a file's name and its first lines."""
    first = lines[0].strip()
    if declared == "json":
        return "jsonl" if len(lines) > 1 and _is_record(first) else "json"
    if declared == "jsonl":
        is_document = first in ("[", "{") or (len(lines) == 1 and first.startswith("[{"))
        return "json" if is_document else "jsonl"
    if first.startswith(('{"', '["', "{ ")) and _is_record(first):
        return "jsonl"
    return "json" if not declared and (first in ("[", "{", "[{") or first.startswith('[{"')) else None


def _is_record(line: str) -> bool:
    try:
        value = _DECODER.decode(line)
    except (ValueError, RecursionError):
        return False
    return isinstance(value, dict | list)


def line_records(lines: Iterable[str], name: str, first: int) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, first):
        yield number, _decode(line, name, number) if line.strip() else []


def document_records(lines: Iterable[str], name: str, given: Columns) -> Iterator[tuple[int, Any]]:
    """The items of an array, which may stand alone or be the one list of records somewhere in an object."""
    text = io.StringIO()
    for line in lines:
        if text.tell() + len(line) > LARGEST_DOCUMENT:
            message = f"{name} is over {LARGEST_DOCUMENT >> 20} MB, and a JSON document is read whole."
            raise UserError("file-too-large", message, "Save it as JSON Lines, or as a folder of smaller files.")
        text.write(f"{line}\n")
    document = _decode(text.getvalue(), name, 1)
    if isinstance(document, dict):
        document = _records_in(document, name, given)
    return enumerate(document if isinstance(document, list) else [document], 1)


def _records_in(document: dict[str, Any], name: str, given: Columns) -> list[Any]:
    lists = {path: found for path in paths_in(document) if _holds_records(found := cell_at(document, [path], 0))}
    if given.sheet is not None and lists:
        if given.sheet not in lists:
            message = f"{name} has no list {given.sheet!r}, but {', '.join(list(lists)[:8])}."
            raise UserError("ambiguous-table", message, "Name one with --sheet. A list within a list cannot be read.")
        return lists[given.sheet]
    if isinstance(document.get("columns"), list) and _holds_records(document.get("data")):  # pandas, orient="split"
        return [
            dict(zip(map(str, document["columns"]), row, strict=False))
            for row in document["data"]
            if isinstance(row, list)
        ]
    if (rows := rows_of_columns(document)) is not None:
        return rows
    if len(document) > 2 and all(
        isinstance(each, dict) and each.keys() == next(iter(document.values())).keys() for each in document.values()
    ):
        return list(document.values())  # records by their ids
    is_record = _holds_a_pair(document, given) and not any(_holds_a_pair(each[0], given) for each in lists.values())
    if not lists or is_record:
        return [document]
    if len(lists) > 1:
        raise UserError(
            "ambiguous-table",
            f"{name} holds several lists of records: {', '.join(list(lists)[:8])}.",
            "Name one with --sheet.",
        )
    return lists.popitem()[1]


def _holds_a_pair(record: Any, given: Columns) -> bool:
    paths = paths_in(record) if isinstance(record, dict) else []
    ends = {plain_name(path.rpartition(".")[2]) for path in paths}
    return given.source in paths or any(ends.issuperset(pair) for pair in USUAL_PAIRS)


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
