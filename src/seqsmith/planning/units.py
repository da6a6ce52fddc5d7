"""Choose each side's units and build the tokenizer."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from seqsmith.data.pairs import Pair
from seqsmith.data.tokenizers.hangul import mostly_composed
from seqsmith.data.tokenizers.subwords import Subwords, alphabet_size
from seqsmith.data.tokenizers.symbols import Side, SymbolTokenizer
from seqsmith.data.tokenizers.tokenizer import tidy_source
from seqsmith.findings import UserError
from seqsmith.settings.schema import Vocabulary

_ROWS_TO_JUDGE = 20_000
_MARKS = ("Mn", "Lm", "Sk", "Nd")  # diacritics, and the stress and tone numbers of phone sets


def choose_units(texts: Sequence[str]) -> str:
    texts = texts[:: max(1, len(texts) // _ROWS_TO_JUDGE)]
    words = Counter(word for text in texts for word in text.split(" "))
    total = words.total()
    if total >= 1.5 * len(texts):
        letters = sum(count * _letters(word) for word, count in words.items()) / total
        seen_once = sum(count == 1 for count in words.values()) / total
        # Phones and the like: the writer has already cut the text, into single letters or a small closed set.
        if letters <= 1.4 or (seen_once < 0.01 and len(words) <= 1000):
            return "word"
    characters = fmean(map(len, texts))
    # Subwords pay off on sentences, given enough text to learn them from.
    is_sentences = characters > 40 or total > 3 * len(texts)
    return "subword" if is_sentences and characters * len(texts) > 20_000 else "char"


def _letters(word: str) -> int:
    if word.isascii() and not any(map(str.isalpha, word)):
        return max(1, len(word))  # a number or a date
    return max(1, sum(unicodedata.category(each) not in _MARKS for each in word))


def choose_subword_count(texts: Sequence[str], corpus_share: float, flops: float | None) -> int:
    """More text supports more subwords; a small budget wants fewer, since each costs time at every token."""
    characters = sum(map(len, texts)) / corpus_share
    count = min(32_000, 4 * characters**0.5)
    if flops:
        count = min(count, max(1000, flops**0.4 / 16))
    return max(round(int(count), -2), round(1.5 * alphabet_size(texts)))


def plan_tokenizer(
    settings: Vocabulary, sample: Sequence[Pair], rows: int, features: Sequence[str], flops: float | None
) -> tuple[SymbolTokenizer, int | None]:
    """A tokenizer for the `rows` pairs that `sample` is drawn from, and the vocabulary size that it was given."""
    prefix = settings.prefix or ""
    sources = [tidy_source(pair.source) for pair in sample]
    targets = [text for pair in sample for text in pair.references]
    sides = [_side(settings.source_units, sources), _side(settings.target_units, targets)]
    texts: dict[str, list[str]] = {"char": [], "word": [], "subword": []}
    for side, side_texts in zip(sides, (sources, targets), strict=True):
        texts[side.units] += side_texts

    size, subwords, symbols = settings.vocab_size, None, []
    if texts["subword"]:
        size = size or choose_subword_count(texts["subword"], len(sample) / rows, flops)
        subwords = Subwords.learn(texts["subword"], size)
        symbols = subwords.pieces
    elif size and not texts["word"]:
        message = "--vocab-size has no effect here: both sides are cut into characters."
        raise UserError("bad-setting", message, "Leave it out, or add --source-units subword --target-units subword.")
    elif size:
        words = Counter(word for text in texts["word"] for word in text.split(" "))
        symbols = [word for word, _ in words.most_common(size)]
        sides = [replace(side, capped=side.units == "word") for side in sides]
    return SymbolTokenizer(sides[0], sides[1], features, symbols, subwords, settings.add_tokens, prefix), size


def _side(units: str | None, texts: Sequence[str]) -> Side:
    units = units or choose_units(texts)
    return Side(units, jamo=units == "char" and mostly_composed(texts))
