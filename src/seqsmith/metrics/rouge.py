"""ROUGE in any script. On English it equals Google's rouge-score: the mean F1, each output at its best reference."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache

import regex
from rapidfuzz.distance import LCSseq

from seqsmith.libraries import require_extra
from seqsmith.spacing import LETTER_OF_A_WORD, UNSPACED

# In scripts that put no space between words, each character counts as one.
_WORD = regex.compile(rf"(?V1)[{UNSPACED}]|{LETTER_OF_A_WORD}+")
_SHORTEST_STEMMED = 4


def rouge_f1s(kind: str, outputs: Sequence[str], references: Sequence[Sequence[str]], units: str) -> Iterator[float]:
    """Each output's F1. `kind` is 1, 2 or L."""
    split = _splitter(units)
    examples = zip(map(split, outputs), references, strict=True)
    return (max(_f1(kind, output, split(text)) for text in texts) for output, texts in examples)


def _f1(kind: str, output: list[str], reference: list[str]) -> float:
    if kind == "L":
        shared, total = LCSseq.similarity(output, reference), len(output) + len(reference)
    else:
        first, second = (
            Counter(zip(*(words[at:] for at in range(int(kind))), strict=False)) for words in (output, reference)
        )
        shared, total = (first & second).total(), first.total() + second.total()
    return 2 * shared / total if shared else 0.0


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


@cache
def _splitter(units: str) -> Callable[[str], list[str]]:
    if units == "stem":
        require_extra("rouge", "nltk", "--rouge-units stem")
        from nltk.stem.porter import PorterStemmer

        stem = PorterStemmer().stem
        return lambda text: [stem(word) if len(word) >= _SHORTEST_STEMMED else word for word in _words(text)]
    if units == "morpheme":
        require_extra("korean", "kiwipiepy", "--rouge-units morpheme")
        from kiwipiepy import Kiwi

        analyse = Kiwi().tokenize
        return lambda text: [word for token in analyse(text) for word in _words(token.form)]
    return _words
