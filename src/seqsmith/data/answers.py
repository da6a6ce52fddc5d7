"""Predictions as a file to hand in: a table with an id column, or plain lines."""

import csv
import io
import json
import re
from collections.abc import Sequence
from pathlib import Path

from seqsmith.findings import Notify, UserError, counted, warning

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl")
_BINARY_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".parquet", ".pq", ".gz", ".zip")
# What a spreadsheet would run. An affix such as -ing is left alone.
_FORMULA = re.compile(r"\s*(=|[-+@].*(\w\(|\|.*!))", re.DOTALL)


def answers_text(
    file: Path, names: tuple[str, str], rows: Sequence[tuple[str, str]], notify: Notify, *, verbatim: bool
) -> str:
    """`rows` holds an id and a prediction each. The file's suffix chooses the format."""
    suffix = file.suffix.lower()
    if suffix == ".jsonl":
        return "".join(json.dumps(dict(zip(names, row, strict=True)), ensure_ascii=False) + "\n" for row in rows)
    cells = [names, *rows]
    if not verbatim and (formulas := sum(bool(_FORMULA.match(cell)) for row in cells for cell in row)):
        message = f"A spreadsheet would run {counted(formulas, 'cell')} as a formula, so each got an apostrophe first."
        notify(warning("formula-escaped", message, "If a program will score the file, add --verbatim."))
        cells = [(_as_text(first), _as_text(second)) for first, second in cells]
    if suffix == ".tsv":
        return "".join("\t".join(re.sub("[\t\n\r]", _escaped, cell) for cell in row) + "\n" for row in cells)
    text = io.StringIO()
    csv.writer(text).writerows(cells)
    return text.getvalue()


def require_table_suffix(file: Path | None) -> None:
    if file is None or file.suffix.lower() not in TABLE_SUFFIXES:
        message = "--id and --column describe a table, and none is written."
        raise UserError("bad-setting", message, f"Give --out a file that ends in {', '.join(TABLE_SUFFIXES)}.")


def warn_of_binary_suffix(file: Path | None, notify: Notify) -> None:
    if file and file.suffix.lower() in _BINARY_SUFFIXES:
        message = f"{file} will hold plain text, so it will not open as a {file.suffix} file."
        notify(warning("written-as-text", message, f"For a table, end the name in {', '.join(TABLE_SUFFIXES)}."))


def _as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _escaped(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()
