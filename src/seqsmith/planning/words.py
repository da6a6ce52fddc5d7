"""Tell whether pairs are words that change bit by bit from left to right, which is what a transducer is for."""

from collections.abc import Sequence

import numpy as np

from seqsmith.data.pairs import Pair
from seqsmith.data.tokenizers.hangul import split_syllables
from seqsmith.phones import are_phones
from seqsmith.planning.units import choose_units

_USUAL_SYMBOLS, _MOST_SYMBOLS, _LARGEST_ALPHABET = 32, 120, 1000
_ROWS_FOR_ORDER, _LEAST_ORDER = 200, 0.15


def are_words(sample: Sequence[Pair]) -> bool:
    sides: list[list[Sequence[str]]] = []
    are_sentences = True
    for texts in ([pair.source for pair in sample], [pair.target for pair in sample]):
        if (units := choose_units(texts)) == "subword":
            return False
        are_sentences &= units == "word" and not are_phones(texts)
        sides.append([text.split(" ") if units == "word" else split_syllables(text) for text in texts])
    if are_sentences:  # of so few different words that they need no subwords
        return False
    for rows in sides:
        lengths = np.array(list(map(len, rows)))
        too_long = lengths.mean() > _USUAL_SYMBOLS or np.quantile(lengths, 0.99) > _MOST_SYMBOLS
        if too_long or len(set().union(*rows)) > _LARGEST_ALPHABET:
            return False
    every = 1 + len(sample) // _ROWS_FOR_ORDER
    return order_kept(sides[0][::every], sides[1][::every]) >= _LEAST_ORDER


def order_kept(sources: Sequence[Sequence[str]], targets: Sequence[Sequence[str]]) -> float:
    """From -1 to 1: how a target symbol's place goes with that of the source symbol that it comes from.

    Which one that is, IBM's first model of translation guesses, from nothing but what occurs together.
    """
    links, tokens, places = [], [], []
    for row, (source, target) in enumerate(zip(sources, targets, strict=True)):
        for step, written in enumerate(target):
            for place, read in enumerate(source):
                links.append((hash(read), hash((read, written))))
                tokens.append(row * 2**20 + step)
                places.append(((place + 0.5) / len(source) - 0.5, (step + 0.5) / len(target) - 0.5))
    if not links:
        return 0.0
    reads, kinds, token = (np.unique(each, return_inverse=True)[1] for each in (*np.array(links).T, tokens))
    weights = np.ones(len(links))
    for _ in range(10):
        weights /= np.bincount(token, weights)[token]
        weights = np.bincount(kinds, weights)[kinds] / np.bincount(reads, weights)[reads]
    weights /= np.bincount(token, weights)[token]
    here, there = np.array(places).T
    spreads = (weights @ here**2) * (weights @ there**2)
    return float(weights @ (here * there) / spreads**0.5) if spreads else 0.0
