"""Tell a header from a first row of data, and know the names that columns usually have."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

# In order of preference, for a table that has several of them.
USUAL_PAIRS = (
    ("source", "target"), ("src", "tgt"), ("src", "trg"), ("source_text", "target_text"), ("input_text", "target_text"),
    ("input", "output"), ("input", "target"),
    ("q", "a"), ("question", "answer"), ("prompt", "completion"), ("prompt", "response"),
    ("dialogue", "summary"), ("document", "summary"), ("article", "summary"), ("text", "summary"),
    ("word", "pronunciation"), ("word", "ipa"), ("word", "phones"), ("grapheme", "phoneme"), ("graphemes", "phonemes"),
    ("lemma", "form"),
    ("원문", "번역문"), ("질문", "답변"), ("단어", "발음"), ("입력", "출력"), ("대화", "요약"), ("본문", "요약"),
    ("source_sentence", "target_sentence"), ("original", "translation"), ("article", "highlights"),
    ("word", "transcription"), ("word", "phonemes"), ("orthography", "ipa"),
)  # fmt: skip
FEATURE_NAMES = ("features", "feats", "tags", "msd")
_COLUMN_NAMES = {name for pair in USUAL_PAIRS for name in pair} | {
    *FEATURE_NAMES,
    "철자", "표기", "표준_발음", "표준어", "방언", "기저형", "표면형", "원형", "활용형",
    "발화", "응답", "문장", "번역", "의미", "용어",
    "instruction", "item", "stimulus", "condition", "gloss", "frequency", "pos",
    "stem", "root", "past", "present", "singular", "plural", "underlying", "surface",
    "headword", "spelling", "lexeme", "wordform", "term",
    "id", "label", "translation", "reference", "sentence",
    "english", "korean", "german", "french", "spanish", "japanese", "chinese", "한국어", "영어",
}  # fmt: skip
ID_NAMES = ("id", "idx", "index", "no", "no.", "#", "fname", "unnamed:_0", "__index_level_0__", "번호", "순번", "연번")
# Two of these side by side are a header, even above single words.
_LANGUAGES = {
    "ar", "cs", "de", "en", "es", "fi", "fr", "hi", "it", "ja", "ko", "kr", "nl", "pl", "pt", "ru", "tr", "vi", "zh",
    "deu", "eng", "fra", "jpn", "kor", "spa", "zho",
}  # fmt: skip
_ENDS_IN_ID = re.compile(r"(.*[._ -])?(id|ID|Id)|.*[a-z](ID|Id)")
_NAME = re.compile(r"[A-Za-z_]([A-Za-z0-9_.-]*[A-Za-z0-9_])?")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_FEWEST_TO_COMPARE = 3


def plain_name(name: str) -> str:
    """A column's name without the differences of case and spacing that nobody means."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", name).strip().lower())


def is_id_name(name: str) -> bool:
    return (
        plain_name(name).rpartition(".")[2] in (*ID_NAMES, "item")
        or plain_name(name) in ID_NAMES
        or bool(_ENDS_IN_ID.fullmatch(name))
    )


def has_usual_names(first: list[str], others: list[list[str]]) -> bool:
    letters = all(len(cell.strip()) <= 1 for row in others for cell in row) and bool(others)
    names = {plain_name(cell) for cell in first}
    is_known = len(names & _COLUMN_NAMES) >= 2 or (
        len(names & _LANGUAGES) >= 2 and names <= {*_LANGUAGES, *ID_NAMES, ""}
    )
    return is_known and not letters


def could_be_header(first: Sequence[Any], others: Sequence[Sequence[Any]] = ()) -> bool:
    """One long name of a column, beside others that are short; or the only row with capitals."""
    capitals = [sum(str(cell)[:1].isupper() for cell in row) for row in (first, *others)]
    if len(others) >= _FEWEST_TO_COMPARE and capitals[0] == len(first) > 1 and not any(capitals[1:]):
        return True
    names = [plain_name(cell) for cell in first if isinstance(cell, str)]
    return any(len(name) > 1 and name in _COLUMN_NAMES for name in names) and all(name.count("_") < 2 for name in names)


def looks_like_header(first: list[str], others: list[list[str]]) -> bool:
    if has_usual_names(first, others):
        return True
    others = [row for row in others if len(row) == len(first)]
    is_numbered = len(first) > 2 and len(others) > 1 and all(row[0].strip().isdecimal() for row in others)
    if is_numbered and (not first[0].strip() or is_id_name(first[0])):
        return True
    # pandas leaves the name of its index column empty.
    names = first[1:] if len(first) > 2 and not first[0] else first
    if len(others) < _FEWEST_TO_COMPARE or len(names) < 2 or not all(_NAME.fullmatch(cell.strip()) for cell in names):
        return False
    # Bare names above columns that hold nothing of the kind.
    columns = list(zip(*others, strict=True))
    if len(columns) > 2 and any(all(_NUMBER.fullmatch(cell) for cell in column) for column in columns):
        return True
    return all(sum(bool(_NAME.fullmatch(cell)) for cell in column) <= len(column) / 20 for column in columns)
