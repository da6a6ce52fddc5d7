"""Rules that set a row beside what is usual in its data set: copies, lengths, swapped sides and markup."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from seqsmith.auditing.suspects import Doubt
from seqsmith.data.pairs import Pair
from seqsmith.metrics.scoring import comparable

# What more of the rows than this share is how the data is meant to be.
_USUAL = 0.2
_FEWEST_ROWS, _LEAST_EVIDENCE = 10, 1.0
_MOST_DEVIATIONS, _LEAST_DEVIATION = 4.5, 0.16
_ROWS_TO_LEARN, _LETTERS_TO_JUDGE = 20_000, 200
_MARKUP = {
    "markup": re.compile(
        r"</?[A-Za-z][A-Za-z\d:-]*+(\s[^<>=]*+=[^<>]*+|\s?/?)>|&(#\d+|#x[\da-fA-F]+|[a-z]{2,8});"
        r"|\[\[[^\[\]]++\]\]|\{\{[^{}]++\}\}"
    ),
    "a sign of a wrong encoding": re.compile("\ufffd|[ÃÂ][\x80-\xbf]|â€"),
    "a spreadsheet's error": re.compile(r"^#(NAME\?|N/A|REF!|VALUE!|DIV/0!)$"),
    "an invisible character": re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u200b\u202a-\u202e\u2060\ufeff]"),
}


def copies(pairs: Sequence[Pair]) -> Iterator[Doubt]:
    """A form may rightly equal its lemma, so each set of features is judged apart where it has rows enough."""
    rows = [row for row, pair in enumerate(pairs) if comparable(pair.source) == comparable(pair.target)]
    sizes, copied = Counter(pair.features for pair in pairs), Counter(pairs[row].features for row in rows)
    for row in rows if len(rows) <= max(1, _USUAL * len(pairs)) else ():
        if copied[pairs[row].features] <= max(1, _USUAL * sizes[pairs[row].features]):
            yield Doubt(row, 0.2 if pairs[row].features else 0.7, "copy: the target is the same as the source")


def odd_lengths(pairs: Sequence[Pair]) -> Iterator[Doubt]:
    if len(pairs) < _FEWEST_ROWS:
        return
    lengths = np.array([[len(unicodedata.normalize("NFD", text)) for text in (p.source, p.target)] for p in pairs])
    # Very short texts differ by large factors all the time, so each side gets a quarter of its usual length.
    ratios = np.diff(np.log(lengths + np.median(lengths, axis=0) / 4 + 1)).ravel()
    gaps = ratios - np.median(ratios)
    deviations = np.abs(gaps) / max(_LEAST_DEVIATION, 1.48 * float(np.median(np.abs(gaps))))
    for row in np.flatnonzero(deviations > _MOST_DEVIATIONS).tolist():
        sizes = f"{len(pairs[row].target):,} characters for {len(pairs[row].source):,}"
        reason = f"odd length ratio: the target is far too {'long' if gaps[row] > 0 else 'short'}, with {sizes}"
        yield Doubt(row, min(0.8, float(deviations[row]) / 12), reason)


def swapped_sides(pairs: Sequence[Pair]) -> Iterator[Doubt]:
    """Each side's letters, and runs of them, are likelier on that side."""
    sample = pairs[:: 1 + len(pairs) // _ROWS_TO_LEARN]
    counts = [
        Counter(gram for pair in sample for gram in _grams(pair.source)),
        Counter(gram for pair in sample for gram in _grams(pair.target)),
    ]

    def like_a_target(text: str, own: int) -> float:
        # The row's own text is taken out of the counts, or its rare runs would vouch for it.
        odds = [
            math.log((max(0, counts[1][g] - own) + 0.5) / (max(0, counts[0][g] - (1 - own)) + 0.5))
            for g in _grams(text)
        ]
        return sum(odds) / max(1, len(odds))

    found = np.array([(like_a_target(pair.source, 0), like_a_target(pair.target, 1)) for pair in pairs])
    usual = np.median(found, axis=0)
    # The sides of an inflection table, or of a chat, cannot be told apart like this.
    if len(pairs) < _FEWEST_ROWS or usual[1] - usual[0] < 1:
        return
    # Where the sides are much alike, a short text can seem to be of either.
    middle, lengths = usual.mean(), np.array([min(len(pair.source), len(pair.target)) for pair in pairs])
    evidence = np.minimum(found[:, 0] - middle, middle - found[:, 1]) * np.sqrt(lengths)
    for row in np.flatnonzero(evidence > _LEAST_EVIDENCE).tolist():
        yield Doubt(row, 0.9, "swapped sides: the source looks like a target, and the target like a source")


def _grams(text: str) -> set[str]:
    text = f" {text[:_LETTERS_TO_JUDGE]} "
    return {text[at : at + size] for size in (1, 2, 3) for at in range(len(text) - size + 1)}


def markup(pairs: Sequence[Pair]) -> Iterator[Doubt]:
    for name, pattern in _MARKUP.items():
        searches = (pattern.search(pair.source) or pattern.search(pair.target) for pair in pairs)
        found = {row: match[0] for row, match in enumerate(searches) if match}
        if len(found) <= max(1, _USUAL * len(pairs)):
            yield from (Doubt(row, 0.7, f"{name}: {text!r:.40}") for row, text in found.items())
