"""Round a batch's sizes up to a few values, for devices that keep compiled code and buffers for each shape."""

import math

import numpy as np

from seqsmith.data.batch import Batch, Rows


def rounded_up(size: int, steps_an_octave: int) -> int:
    step = max(4, 2 ** (size.bit_length() - 1) // steps_an_octave)
    return math.ceil(size / step) * step


def with_filler_rows(batch: Batch, filler_id: int, *, tokens_only: bool = False) -> Batch:
    """Rows of nothing but `filler_id` come last, and round up the rows and each side's tokens.

    With `tokens_only`, the steps are finer, and there are just enough rows that none needs to be long.
    """
    count, steps = len(batch.sources), 8 if tokens_only else 4
    extra = 1 + count // steps if tokens_only else rounded_up(count + 1, 2) - count

    def filled(rows: Rows) -> Rows:
        tokens = rounded_up(len(rows.ids) + extra, steps) - len(rows.ids)
        lengths = tokens // extra + (np.arange(extra) < tokens % extra)
        return Rows(np.append(rows.ids, np.full(tokens, filler_id)), np.append(rows.lengths, lengths))

    return Batch(filled(batch.sources), filled(batch.targets))
