"""CoNLL-U: a word on each line, in ten cells between tabs. Comments and blank lines only set the sentences apart."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from seqsmith.data.readers.cells import NoPair
from seqsmith.data.readers.lines import NumberedLines
from seqsmith.findings import UserError

_COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_WORD_LINE = re.compile(r"\d+([-.]\d+)?(\t[^\t]+){9}")


def is_conllu(lines: Sequence[str]) -> bool:
    words = [line for line in lines if not line.startswith("#")]
    return all(map(_WORD_LINE.fullmatch, words)) and any(line.endswith("\t_") or "\t_\t" in line for line in words)


def conllu_words(lines: NumberedLines, name: str) -> Iterator[tuple[int, Any]]:
    for number, line in lines:
        if not line.strip() or line.startswith("#"):
            continue
        cells = line.rstrip("\t ").split("\t")
        if len(cells) != len(_COLUMNS):
            message = f"{name}, line {number} has {len(cells)} of the ten cells of CoNLL-U."
            raise UserError("bad-row", message, "Separate them with tabs, and write _ for an empty one.")
        # An underscore stands for nothing, unless it is the word itself.
        word = {key: "" if cell == "_" and key != "form" else cell for key, cell in zip(_COLUMNS, cells, strict=True)}
        yield number, word if cells[0].isdecimal() else NoPair("it is a span of words or an empty node")
