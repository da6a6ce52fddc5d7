"""The host's share of the transducer's work: a batch as matrices, with time first and a column for each row."""

import numpy as np

from seqsmith.data.batches.batch import Rows
from seqsmith.data.tokenizers.symbols import EOS, PAD, UNK


def columns_of(rows: Rows) -> np.ndarray:
    matrix = np.full((rows.longest, len(rows)), PAD)
    matrix[rows.positions, np.repeat(np.arange(len(rows)), rows.lengths)] = rows.ids
    return matrix


def is_tag(ids: np.ndarray, first_symbol: int) -> np.ndarray:
    return (ids >= UNK) & (ids < first_symbol)


def source_arrays(sources: Rows, first_symbol: int) -> list[np.ndarray]:
    """The symbols; which tags each row has; and the gather that reverses each row but leaves its padding."""
    rows, tagged = np.repeat(np.arange(len(sources)), sources.lengths), is_tag(sources.ids, first_symbol)
    tags = np.zeros((len(sources), first_symbol), np.float32)
    tags[rows[tagged], sources.ids[tagged]] = 1
    tags[:, UNK] = 0  # a tag that training never saw says nothing
    lengths = np.bincount(rows[~tagged])
    symbols = columns_of(Rows(sources.ids[~tagged], lengths))
    places = np.arange(len(symbols))[:, None]
    mirrored = np.where(places < lengths, lengths - 1 - places, places) * len(sources) + np.arange(len(sources))
    return [symbols, tags, mirrored.ravel()]


def target_arrays(targets: Rows, symbols: np.ndarray) -> list[np.ndarray]:
    """What is written, what is read before it, and for each real cell of the lattice its three flat indices."""
    written = columns_of(targets)
    read = np.concatenate([np.full((1, len(targets)), EOS), written[:-1]])
    # A target that was cut short lacks its end token, so lengths tell the padding, and not ids.
    is_real = (np.arange(len(written))[:, None] < targets.lengths)[..., None] & (symbols.T != PAD)
    step, row, place = is_real.nonzero()
    return [written, read, np.flatnonzero(is_real), step * len(targets) + row, place * len(targets) + row]
