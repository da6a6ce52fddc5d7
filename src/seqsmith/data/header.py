"""Tell a header from a first row of data, and know the names that columns usually have."""

import re

# In order of preference, for a table that has several of them.
USUAL_PAIRS = (
    ("source", "target"),
    ("src", "tgt"),
    ("src", "trg"),
    ("source_text", "target_text"),
    ("input_text", "target_text"),
    ("input", "output"),
    ("input", "target"),
    ("q", "a"),
    ("question", "answer"),
    ("prompt", "completion"),
    ("prompt", "response"),
    ("dialogue", "summary"),
    ("document", "summary"),
    ("article", "summary"),
    ("text", "summary"),
    ("word", "pronunciation"),
    ("word", "ipa"),
    ("word", "phones"),
    ("grapheme", "phoneme"),
    ("graphemes", "phonemes"),
    ("lemma", "form"),
    ("원문", "번역문"),
    ("질문", "답변"),
    ("단어", "발음"),
)
FEATURE_NAMES = ("features", "feats", "tags", "msd")
_COLUMN_NAMES = {name for pair in USUAL_PAIRS for name in pair} | {
    *FEATURE_NAMES,
    *("id", "label", "translation", "reference", "sentence"),
    *("english", "korean", "german", "french", "spanish", "japanese", "chinese", "한국어", "영어"),
}
_NAME = re.compile(r"[A-Za-z_]([A-Za-z0-9_.-]*[A-Za-z0-9_])?")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_FEWEST_TO_COMPARE = 3


def plain_name(name: str) -> str:
    """A column's name without the differences of case and spacing that nobody means."""
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


def has_usual_names(first: list[str], others: list[list[str]]) -> bool:
    letters = all(len(cell.strip()) <= 1 for row in others for cell in row) and bool(others)
    return len({plain_name(cell) for cell in first} & _COLUMN_NAMES) >= 2 and not letters


def looks_like_header(first: list[str], others: list[list[str]]) -> bool:
    if has_usual_names(first, others):
        return True
    others = [row for row in others if len(row) == len(first)]
    # pandas leaves the name of its index column empty.
    names = first[1:] if len(first) > 2 and not first[0] else first
    if len(others) < _FEWEST_TO_COMPARE or len(names) < 2 or not all(_NAME.fullmatch(cell.strip()) for cell in names):
        return False
    # Bare names above columns that hold nothing of the kind.
    columns = list(zip(*others, strict=True))
    if len(columns) > 2 and any(all(_NUMBER.fullmatch(cell) for cell in column) for column in columns):
        return True
    return all(sum(bool(_NAME.fullmatch(cell)) for cell in column) <= len(column) / 20 for column in columns)
