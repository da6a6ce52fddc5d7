"""What a column holds, judged by its first cells."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from enum import StrEnum
from itertools import pairwise
from statistics import fmean
from typing import Any

from seqsmith.data.pairs import split_features
from seqsmith.data.readers.cells import cell_text
from seqsmith.data.readers.turns import is_chat, is_turn
from seqsmith.phones import are_phones


class Kind(StrEnum):
    """The values are what messages say."""

    TEXT = "text"
    PHONES = "phones"
    TURNS = "turns"
    CHATS = "chats"  # turns that end with an assistant's answer
    TAGS = "tags"
    LABELS = "labels"  # a few values that repeat
    NUMBERS = "numbers"
    IDS = "ids"
    NOTHING = "no text"


# What a model usually reads and writes.
LANGUAGE = (Kind.TEXT, Kind.PHONES, Kind.TURNS, Kind.CHATS)

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?%?")
_CODE = re.compile(r"(?a)(?=.*\d)[\w.:/#@+-]{1,80}")
_STAMP = re.compile(  # a hash, an address, a file or a time
    r"(?=.*\d)[\da-fA-F-]{8,}|https?://\S+|\S+\.(wav|mp3|flac|jpg|png)|[\d./-]{8,10}[ T]\d\d?:\d\d[\d:.+Z-]*"
)
_GLOSS = re.compile(r"(?a)[\w-]{1,8}(\.[\w-]{1,8})+")  # v.pst.3sg
_TAG_SET = re.compile(r"[^\s;|=]+([;|=] ?[^\s;|=]+)+;?")
_ROWS_TO_COMPARE, _LONGEST_LABEL = 30, 40


def kinds_of(columns: Sequence[Sequence[Any]]) -> list[Kind]:
    kinds = [_kind(cells) for cells in columns]
    # A lemma repeats through its paradigm as a label does, but its forms resemble it.
    texts = [cells for cells, kind in zip(columns, kinds, strict=True) if kind == Kind.TEXT][:4]
    kinds = [
        Kind.TEXT if kind == Kind.LABELS and any(resemble(cells, other) for other in texts) else kind
        for cells, kind in zip(columns, kinds, strict=True)
    ]
    # Labels between a word and its form say which form it is, however they are spelled.
    is_paradigm = kinds[:3] == [Kind.TEXT, Kind.LABELS, Kind.TEXT] and resemble(columns[0], columns[2])
    if is_paradigm and len(set(map(_first_text, columns[1]))) > 1:
        kinds[1] = Kind.TAGS
    return kinds


def _kind(cells: Sequence[Any]) -> Kind:
    lists = [cell for cell in cells if isinstance(cell, list | tuple) and cell]
    if lists and all(is_turn(each[0]) for each in lists):
        return Kind.CHATS if sum(map(is_chat, lists)) > len(lists) / 2 else Kind.TURNS
    texts = [text for cell in cells if (text := _first_text(cell).strip()) and text != "_"]
    if not texts:
        return Kind.NOTHING
    if _mostly(_NUMBER, texts):
        counts_up = all(a.isdecimal() and b.isdecimal() and (len(a), a) < (len(b), b) for a, b in pairwise(texts))
        return Kind.IDS if counts_up and len(texts) > 2 else Kind.NUMBERS
    if {text.lower() for text in texts} <= {"true", "false"}:
        return Kind.LABELS
    if _are_ids(texts):
        return Kind.IDS
    if _are_tags(texts):
        return Kind.TAGS
    if are_phones(texts):
        return Kind.PHONES
    distinct, are_short = len(set(texts)), all(len(text) <= _LONGEST_LABEL and text.count(" ") < 3 for text in texts)
    return (
        Kind.LABELS if (distinct == 1 and len(texts) > 2) or (are_short and distinct <= len(texts) / 4) else Kind.TEXT
    )


def _first_text(cell: Any) -> str:
    return cell_text(cell[0] if isinstance(cell, list | tuple) and cell else cell) or ""


def _mostly(pattern: re.Pattern[str], texts: Sequence[str], share: float = 0.9) -> bool:
    return sum(bool(pattern.fullmatch(text[:200])) for text in texts) >= share * len(texts)


def _are_ids(texts: Sequence[str]) -> bool:
    shapes = {re.sub(r"\d+", "0", text) for text in texts}
    is_numbered = _mostly(_CODE, texts) and len(shapes) <= max(1, len(texts) / 5)
    return len(set(texts)) > len(texts) / 2 and (is_numbered or _mostly(_STAMP, texts))


def _are_tags(texts: Sequence[str]) -> bool:
    if _mostly(_GLOSS, texts, 0.5):
        texts = [text.replace(".", ";") for text in texts]
    tags = [tag for text in texts for tag in split_features(text[:200])] or [""]
    are_capitals = sum(tag.isupper() or tag.isdecimal() or "=" in tag for tag in tags) > 0.7 * len(tags)
    if _mostly(_TAG_SET, texts, 0.5):
        return are_capitals or len(set(tags)) <= len(tags) / 4
    # ARPAbet is in capitals too, but its words seldom repeat.
    return are_capitals and 1 < len(set(texts)) <= len(texts) / (10 if are_phones(texts) else 3)


def resemble(cells: Sequence[Any], others: Sequence[Any]) -> bool:
    rows = list(zip(cells, others, strict=True))[:_ROWS_TO_COMPARE]
    texts = [(_first_text(cell)[:_LONGEST_LABEL], _first_text(other)[:_LONGEST_LABEL]) for cell, other in rows]
    return fmean(SequenceMatcher(None, *both).ratio() for both in texts) > 0.5
