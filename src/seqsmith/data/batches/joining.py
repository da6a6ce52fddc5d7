"""Train on two rows as one. A small corpus then never repeats, and a network cannot lean on positions or lengths."""

from collections.abc import Sequence

import numpy as np

from seqsmith.data.batches.batch import Batch, Rows
from seqsmith.data.tokenizers.symbols import BOS


def choose_examples(rows: np.ndarray, share: float, seed: Sequence[int]) -> np.ndarray:
    """An update's rows as (examples, 1) or, for `share` of all seeds, as random twos: (examples, 2)."""
    random = np.random.default_rng([*seed, 1])
    if len(rows) < 2 or random.random() >= share:
        return rows[:, None]
    # An odd row out is joined to the first, which then comes twice.
    return np.resize(random.permutation(rows), ((len(rows) + 1) // 2, 2))


def joined_in_twos(batch: Batch) -> Batch:
    """Between two rows, a token that no text holds takes the place of the end token."""

    def joined(rows: Rows) -> Rows:
        rows.ids[rows.starts[1::2] - 1] = BOS
        return Rows(rows.ids, rows.lengths[::2] + rows.lengths[1::2])

    return Batch(joined(batch.sources), joined(batch.targets))
