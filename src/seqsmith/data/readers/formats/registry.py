"""The kinds of file that pairs are read from. A new kind is a reader in a file of its own, and a line here."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from seqsmith.data.readers.formats.conllu import conllu_words, is_conllu
from seqsmith.data.readers.formats.dictionaries import dictionary_entries, is_dictionary
from seqsmith.data.readers.formats.frames import parquet_rows
from seqsmith.data.readers.formats.translations import gettext_messages, has_root, is_gettext, tmx_units, xliff_units
from seqsmith.data.readers.formats.workbooks import is_workbook, sheet_rows
from seqsmith.data.readers.lines import STDIN, NumberedLines
from seqsmith.settings.schema import Columns

Rows = Iterator[tuple[int, Any]]  # numbered lists of cells, or records


@dataclass(frozen=True)
class Format:
    """Text that has no `parse` is cut into rows by `tables.py`."""

    suffixes: tuple[str, ...] = ()
    row_name: str = "line"  # what messages call one of its rows
    may_have_header: bool = False
    is_document: bool = False  # all of it may stand on one line
    usual_pairs: tuple[tuple[str, str], ...] = ()  # its source and target, if it has more columns
    # A format of text, and how its first lines show it.
    parse: Callable[[NumberedLines, str], Rows] | None = None
    fits: Callable[[Sequence[str]], bool] | None = None
    # A binary format, and how its first bytes show it. Without that, the suffix tells.
    read: Callable[[Path, Columns, Columns], Rows] | None = None  # takes the flags, and the training table's
    recognises: Callable[[Path, bytes], bool] | None = None


FORMATS = {
    "lines": Format(),  # plain text, with one cell a row
    "aligned": Format(),  # two files of such text
    "list": Format(row_name="item"),  # rows in Python
    "tsv": Format((".tsv", ".tab"), may_have_header=True),
    "csv": Format((".csv",), may_have_header=True),
    "json": Format((".json",), "item", is_document=True),
    "jsonl": Format((".jsonl", ".ndjson")),
    "xlsx": Format((".xlsx", ".xlsm"), "row", may_have_header=True, read=sheet_rows, recognises=is_workbook),
    "parquet": Format((".parquet", ".pq"), "row", read=parquet_rows, recognises=lambda _, start: start == b"PAR1"),
    "conllu": Format((".conllu",), usual_pairs=(("form", "lemma"),), parse=conllu_words, fits=is_conllu),
    "tmx": Format((".tmx",), is_document=True, parse=tmx_units, fits=partial(has_root, "tmx")),
    "xliff": Format(
        (".xlf", ".xliff", ".sdlxliff"), is_document=True, parse=xliff_units, fits=partial(has_root, "xliff")
    ),
    "gettext": Format((".po",), parse=gettext_messages, fits=is_gettext),
    "dictionary": Format((".dict", ".lex"), parse=dictionary_entries, fits=is_dictionary),
}


def declared_format(path: Path) -> str | None:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    return next((name for name, each in FORMATS.items() if suffix in each.suffixes), None)


def binary_format(path: Path) -> str | None:
    """A pipe can be read only once, and is always text."""
    try:
        if path == STDIN or not path.is_file():
            return None
        with path.open("rb") as file:
            start = file.read(4)
    except (OSError, ValueError):
        return None  # reading it as text says why
    for name, each in FORMATS.items():
        if each.read and (each.recognises(path, start) if each.recognises else declared_format(path) == name):
            return name
    return None
