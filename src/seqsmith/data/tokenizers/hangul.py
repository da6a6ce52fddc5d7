"""Hangul syllables to jamo and back, leaving all other text exactly as it is."""

import re
import unicodedata
from collections.abc import Iterable

_SYLLABLES = re.compile("[\uac00-\ud7a3]+")
_SPELLED_OUT = re.compile("[\u1100-\u1112][\u1161-\u1175][\u11a8-\u11c2]?")


def split_syllables(text: str) -> str:
    return _SYLLABLES.sub(lambda match: unicodedata.normalize("NFD", match[0]), text)


def join_syllables(text: str) -> str:
    return _SPELLED_OUT.sub(lambda match: unicodedata.normalize("NFC", match[0]), text)


def mostly_composed(texts: Iterable[str]) -> bool:
    """Whether there is Hangul, and more of it is written in syllables than spelled out in jamo."""
    return sum(bool(_SYLLABLES.search(text)) - bool(_SPELLED_OUT.search(text)) for text in texts) > 0
