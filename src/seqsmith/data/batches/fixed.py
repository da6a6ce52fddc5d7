"""fairseq's batches, row for row: formed once from the rows in order of length, and only reordered each epoch."""

import math

import numpy as np


def form_batches(
    source_lengths: np.ndarray,
    target_lengths: np.ndarray | None,
    *,
    seed: int | None,
    tokens: int | None,
    rows: int | None,
    multiple: int,
) -> list[np.ndarray]:
    """A batch holds at most `tokens` with its padding. Without a `seed`, rows of equal length keep their order."""
    count = len(source_lengths)
    order = np.arange(count) if seed is None else np.random.RandomState(seed % 2**32).permutation(count)
    if target_lengths is not None:
        order = order[np.argsort(target_lengths[order], kind="stable")]
    order = order[np.argsort(source_lengths[order], kind="stable")]
    costs = np.maximum(source_lengths, 0 if target_lengths is None else target_lengths)[order].astype(np.int64)
    batches, start = [], 0
    while start < count:
        window = costs[start : start + min(rows or count, tokens // int(costs[start]) if tokens else count)]
        padded = np.maximum.accumulate(window) * np.arange(1, len(window) + 1)
        size = max(1, int(np.searchsorted(padded, tokens or math.inf, side="right")))
        size -= size % multiple if size >= multiple else 0
        batches.append(order[start : start + size])
        start += size
    return batches


class FixedBatchOrder:
    def __init__(self, batches: list[np.ndarray], seed: int, per_update: int) -> None:
        self._batches, self._seed, self._per_update = batches, seed, per_update
        self.steps_per_epoch = math.ceil(len(batches) / per_update)
        self._epoch, self._turns = -1, np.empty(0, dtype=np.int64)

    def rows_at(self, steps_done: int) -> np.ndarray:
        epoch, position = divmod(steps_done, self.steps_per_epoch)
        if epoch != self._epoch:
            generator = np.random.RandomState((self._seed + epoch + 1) % 2**32)
            self._epoch, self._turns = epoch, generator.permutation(len(self._batches))
        turns = self._turns[position * self._per_update : (position + 1) * self._per_update]
        return np.concatenate([self._batches[turn] for turn in turns])
