"""Rules for single symbols: those that occur once, and those that only look like another."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

import regex

from seqsmith.auditing.suspects import Doubt
from seqsmith.data.pairs import Pair
from seqsmith.data.tokenizers.hangul import split_syllables
from seqsmith.planning.inventory import look_alikes, one_offs
from seqsmith.planning.units import choose_units

_TWO_SCRIPTS = regex.compile(r"\w{0,20}(\p{Latin}\p{Cyrillic}|\p{Cyrillic}\p{Latin})\w{0,20}")
# Rare signs, emoji and Chinese characters are part of any running text.
_SPELLS = regex.compile(r"(?!\p{Han})[\p{L}\p{Mc}\u0300-\u036f]")
_MOST_SHARE_OF_A_SLIP = 0.1


def odd_symbols(pairs: Sequence[Pair]) -> Iterator[Doubt]:
    for side, texts in {"source": [p.source for p in pairs], "target": [" ".join(p.references) for p in pairs]}.items():
        are_phones = choose_units(texts) == "word"
        rows = [text.split() if are_phones else _letters(text) for text in texts]
        symbols = Counter(symbol for row in rows for symbol in row)
        # In running text, a colon and an apostrophe are simply other signs than their look-alikes.
        alike = look_alikes(symbols if are_phones else {s: count for s, count in symbols.items() if s.isalpha()})
        slips = {
            symbol: (0.6, f"look-alike symbol in the {side}: {told}")
            for symbol, told in alike.items()
            if are_phones or symbols[symbol] < _MOST_SHARE_OF_A_SLIP * len(rows)
        }
        once = {s: (0.25 if are_phones else 0.15, f"one-off symbol in the {side}: {s!r}") for s in one_offs(symbols)}
        slips = {symbol: slip for symbol, slip in once.items() if are_phones or _SPELLS.match(symbol)} | slips
        for row, (text, own) in enumerate(zip(texts, rows, strict=True)):
            if found := [slips[symbol] for symbol in own if symbol in slips] if slips else []:
                yield Doubt(row, *max(found))
            elif not text.isascii() and (word := _TWO_SCRIPTS.search(text)):
                yield Doubt(row, 0.6, f"look-alike symbol in the {side}: {word[0]!r:.40} mixes Latin and Cyrillic")


def _letters(text: str) -> list[str]:
    """A capital is no slip just for being rare, and Hangul has thousands of syllables."""
    return list(split_syllables(unicodedata.normalize("NFC", text).lower()))
