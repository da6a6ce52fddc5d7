"""Pronunciations: how to tell them from other text, and the several that one cell may hold."""

import re
import unicodedata
from collections.abc import Sequence
from statistics import fmean

import regex

_ENCLOSED = re.compile(r"/[^/]+/|\[[^\[\]]+\]")
_SEVERAL_ENCLOSED = re.compile(rf"(?:{_ENCLOSED.pattern})(?:(?:\s*[,;|~]\s*|\s+or\s+|\s+)(?:{_ENCLOSED.pattern}))+")
_BETWEEN_ALTERNATIVES = re.compile(r"[,;|]\s|\s[/~]\s")
_SYLLABIC = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}가-힣]")
# Diacritics, stress and tone numbers, and Kaldi's marks of a phone's place in its word.
_NOT_A_LETTER = regex.compile(r"[\p{M}\p{Lm}\p{Sk}]|(?<=\p{L})\d|_[BIES]$")
_MOST_LETTERS = 2.2
_ONLY_IN_PHONES = regex.compile(r"[\p{Block=IPA_Extensions}\p{Lm}]|\p{L}[\p{L}\d]")
# Three spaces are a space among letters that were spaced out.
_DOUBLED_SPACE = re.compile("(?<! )  (?! )")


def are_phones(texts: Sequence[str]) -> bool:
    """Short symbols with spaces between them, or transcriptions between slashes or brackets."""
    enclosed = sum(bool(_ENCLOSED.fullmatch(text) or _SEVERAL_ENCLOSED.fullmatch(text)) for text in texts)
    if enclosed > 0.8 * len(texts):
        return True
    symbols = [symbol for text in texts for symbol in text[:400].split()]
    joined = "".join(symbols)
    if len(symbols) < 1.5 * len(texts) or _SYLLABIC.search(joined) or sum(map(str.isalpha, joined)) <= len(joined) / 3:
        return False
    return fmean(len(_NOT_A_LETTER.sub("", symbol)) for symbol in symbols) <= _MOST_LETTERS


def name_of_spaced_symbols(texts: Sequence[str]) -> str:
    """What stands between the spaces. Single ordinary letters may be phones or a spelling, so they are only symbols."""
    if not are_phones(texts):
        return "word"
    return "phone" if any(map(_ONLY_IN_PHONES.search, texts)) else "symbol"


def without_empty_phones(text: str) -> str:
    return _DOUBLED_SPACE.sub(" ", text.strip(" "))


def alternatives(text: str, word: str) -> list[str]:
    """The pronunciations of `word` in one cell."""
    is_phrase = " " in word.strip()
    if any(mark in word and mark in text for mark in ",;|~/"):
        return [text]  # the mark was copied from the word
    if _SEVERAL_ENCLOSED.fullmatch(text):
        # With only spaces between them, they may be one for each word of a phrase.
        return [text] if is_phrase and not _ENCLOSED.sub("", text).strip() else _ENCLOSED.findall(text)
    parts = [part.strip() for part in _BETWEEN_ALTERNATIVES.split(text)]
    if len(parts) == 1 or is_phrase:
        return [text]
    # The same marks also stand between the parts of one pronunciation, each of which is too short for the word.
    letters = len(unicodedata.normalize("NFD", word))
    return parts if all(len(part.split()) > letters / 2 for part in parts) or _are_alike(parts) else [text]


def _are_alike(parts: list[str]) -> bool:
    first, *others = (set(part.split()) for part in parts)
    return all(len(first & other) > len(first | other) / 3 for other in others)
