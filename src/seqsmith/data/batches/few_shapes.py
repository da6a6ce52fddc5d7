"""Round a batch's sizes up to a few values, for devices that keep compiled code and buffers for each shape."""

import math

import numpy as np

from seqsmith.data.batches.batch import Batch, Rows

_LARGE_BATCH = 4096  # tokens, from which coarse steps would waste more time than further shapes do


def rounded_up(size: int, steps_an_octave: int, least_step: int = 4) -> int:
    step = max(least_step, 2 ** (size.bit_length() - 1) // steps_an_octave)
    return math.ceil(size / step) * step


def with_filler_rows(batch: Batch, filler_id: int, *, tokens_only: bool = False) -> Batch:
    """Rows of nothing but `filler_id` come last, and round up the rows and each side's tokens.

    There are enough of them that none needs to be long. With `tokens_only` there are no more than that.
    """
    count = len(batch.sources)
    steps = 8 if tokens_only or len(batch.targets.ids) > _LARGE_BATCH else 4
    extra = 1 + count // steps
    extra = extra if tokens_only else rounded_up(count + extra, 2) - count

    def filled(rows: Rows) -> Rows:
        tokens = rounded_up(len(rows.ids) + extra, steps) - len(rows.ids)
        lengths = tokens // extra + (np.arange(extra) < tokens % extra)
        return Rows(np.append(rows.ids, np.full(tokens, filler_id)), np.append(rows.lengths, lengths))

    return Batch(filled(batch.sources), filled(batch.targets))
