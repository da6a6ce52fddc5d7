"""Records from JSON and JSON Lines. Numbers stay as they were typed."""

import json
from collections.abc import Iterator
from typing import Any

from seqsmith.data.readers.cells import cell_at, cell_text, paths_in
from seqsmith.data.readers.formats.chats import is_bare_chat, usual_chat
from seqsmith.data.readers.formats.dictionaries import word_record
from seqsmith.data.readers.formats.frames import rows_of_columns
from seqsmith.data.readers.header import USUAL_PAIRS, plain_name
from seqsmith.data.readers.lines import NumberedLines, whole_text
from seqsmith.findings import UserError
from seqsmith.phones import are_phones
from seqsmith.settings.schema import Columns

_DEEPEST = 100
# Each list takes far more memory and time than its two brackets.
_FEWEST_CHARACTERS, _ALWAYS_ALLOWED = 8, 1 << 20
_MOST_KEYS_OF_A_RECORD, _MOST_KEYS_WITH_A_PAIR = 9, 40
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


def kind_of(declared: str | None, lines: list[str]) -> str | None:
    """Whether a file is "json", "jsonl" or neither, by its name and its first lines."""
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


def line_records(lines: NumberedLines, name: str) -> Iterator[tuple[int, Any]]:
    for number, line in lines:
        yield number, usual_chat(_decode(line, name, number)) if line.strip() else []


def document_records(lines: NumberedLines, name: str, given: Columns, like: Columns) -> Iterator[tuple[int, Any]]:
    """The items of an array, which may stand alone or be the one list of records somewhere in an object."""
    text = whole_text(lines, name)
    if text.count("[") + text.count("{") > max(_ALWAYS_ALLOWED, len(text) / _FEWEST_CHARACTERS):
        message = f"{name} consists of brackets, with almost no text between them."
        raise UserError("bad-json", message, "Give a list of records that each hold a pair.")
    document = _decode(text, name, 1)
    if isinstance(document, dict):
        document = _records_in(document, name, given, like.sheet)
    is_list_of_records = isinstance(document, list) and not is_bare_chat(document)
    return enumerate(map(usual_chat, document if is_list_of_records else [document]), 1)


def _records_in(document: dict[str, Any], name: str, given: Columns, usual_sheet: str | None) -> list[Any]:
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
    # A whole dictionary has the words "source" and "target" too.
    may_be_map = len(document) > _MOST_KEYS_WITH_A_PAIR or not _holds_a_pair(document, given)
    if may_be_map and (rows := _entries_of_map(document)) is not None:
        return rows
    if (rows := rows_of_columns(document)) is not None:
        return rows
    if len(document) > 2 and all(
        isinstance(each, dict) and each.keys() == next(iter(document.values())).keys() for each in document.values()
    ):
        return _with_their_keys(document)
    is_record = _holds_a_pair(document, given) and not any(_holds_a_pair(each[0], given) for each in lists.values())
    is_record = is_record or any(map(is_bare_chat, lists.values()))
    if not lists or is_record:
        return [document]
    if usual_sheet in lists:
        return lists[usual_sheet]
    if len(lists) > 1:
        message = f"{name} holds several lists of records: {', '.join(list(lists)[:8])}."
        raise UserError("ambiguous-table", message, "Name one with --sheet.")
    return lists.popitem()[1]


def _with_their_keys(records: dict[str, dict[str, Any]]) -> list[Any]:
    """A key is its record's id, or the word that the record pronounces."""
    keys = list(records)[:200]
    columns = ([cell_text(records[key][name]) or "" for key in keys] for name in records[keys[0]])
    are_words = sum(map(str.isalpha, keys)) > len(keys) / 2 and any(map(are_phones, columns))
    name = "word" if are_words else "id"
    return [record | {name: record.get(name, key)} for key, record in records.items()]


def _entries_of_map(document: dict[str, Any]) -> list[Any] | None:
    """For a map from each word to a pronunciation, a list of them, or lists of phones."""
    values = [[value] if isinstance(value, str) else value for value in document.values()]
    if not all(isinstance(value, list) for value in values):
        return None
    sounds = [[" ".join(each) if _are_strings(each) else each for each in value] for value in values]
    if not all(map(_are_strings, sounds)):
        return None
    sample = [text for each in sounds[:200] for text in each]
    if not any(" " in text for text in sample) and are_phones([" ".join(each) for each in sounds[:200]]):
        sounds = [[" ".join(each)] for each in sounds]
    # Otherwise it is one record, or a table that is stored by column.
    has_many_keys = len(document) > max(_MOST_KEYS_OF_A_RECORD, *map(len, sounds[:200]), 0)
    firsts = [each[0] for each in sounds[:200] if each]
    if not has_many_keys and not (firsts and are_phones(firsts)):
        return None
    return list(map(word_record, document, sounds))


def _are_strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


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
