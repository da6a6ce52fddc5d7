"""Choose the validation rows. Hashes choose them, so they are the same for every seed."""

import hashlib

import numpy as np

from seqsmith.data.pairs import Pair
from seqsmith.data.tokenizers.tokenizer import tidy_source

_SHARE, _MOST_ROWS = 0.08, 1000


def group_key(pair: Pair) -> int:
    """Pairs with the same key stay on one side of a split."""
    return int.from_bytes(hashlib.blake2b(tidy_source(pair.group or pair.source).encode(), digest_size=8).digest())


def is_among(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """`np.isin`, which on millions of hashes takes several times as long, and as much memory."""
    if not len(others):
        return np.zeros(len(values), dtype=bool)
    ordered = np.sort(others)
    return ordered.take(np.searchsorted(ordered, values), mode="clip") == values


def joined_with_reverses(keys: np.ndarray, forward: np.ndarray, backward: np.ndarray) -> np.ndarray:
    """The keys, made equal for a pair and its reverse. The other two hold a hash of each row, and of its reverse."""
    linked = np.flatnonzero(is_among(backward, forward) & (forward != backward))
    if not len(linked):
        return keys
    groups, group_of = np.unique(keys, return_inverse=True)
    link_of = np.unique(np.minimum(forward, backward)[linked], return_inverse=True)[1]
    # Each group points to the first of those that it is linked to, until nothing changes.
    first, ends = np.arange(len(groups)), group_of[linked]
    while True:
        least = np.full(len(linked), len(groups))
        np.minimum.at(least, link_of, first[ends])
        if (least[link_of] == first[ends]).all() and (first[first] == first).all():
            return groups[first[group_of]]
        np.minimum.at(first, first[ends], least[link_of])
        first = first[first]


def keys_to_hold_out(keys: np.ndarray, sets: int) -> np.ndarray:
    """Among those of one of a run's `sets`."""
    wanted = max(2, min(_MOST_ROWS // sets, round(len(keys) * _SHARE)))
    groups, sizes = np.unique(keys, return_counts=True)
    fitting = sizes <= max(wanted, sizes.min())
    return groups[fitting][: np.searchsorted(sizes[fitting].cumsum(), wanted) + 1]
