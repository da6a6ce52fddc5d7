"""Which rows make up each update. The answer depends only on the seed and the step, so it needs no saving."""

import math

import numpy as np

from seqsmith.data.batches.corpus import Corpus
from seqsmith.data.batches.fixed import FixedBatchOrder, form_batches
from seqsmith.settings.plan import Recipe

# Rows are sorted by length blurred by this factor: exact sorting biases each update towards one length.
# A network that computes its padding can afford far less of that.
_BLUR, _BLUR_IF_PADDED = 0.3, 0.04
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class BatchOrder:
    """Cuts every epoch into the same number of batches, of `rows` rows or of about `tokens` tokens each.

    With `weights`, an epoch has as many rows as ever, but draws each in proportion to its weight.
    """

    def __init__(
        self,
        costs: np.ndarray,
        seed: int,
        *,
        tokens: int | None = None,
        rows: int | None = None,
        padded: bool = False,
        weights: np.ndarray | None = None,
    ) -> None:
        self._blur = _BLUR_IF_PADDED if padded else _BLUR
        self._costs, self._seed, self._rows = costs, seed, rows
        self._weights = weights if weights is None else weights * (len(weights) / weights.sum())
        expected_costs = costs if self._weights is None else costs * self._weights
        self.steps_per_epoch = _steps_per_epoch(expected_costs, tokens=tokens, rows=rows)
        self._epoch = -1
        self._order = self._bounds = self._turns = np.empty(0, dtype=np.int64)

    def rows_at(self, steps_done: int) -> np.ndarray:
        epoch, position = divmod(steps_done, self.steps_per_epoch)
        if epoch != self._epoch:
            self._shuffle(epoch)
        turn = self._turns[position]
        return self._order[self._bounds[turn] : self._bounds[turn + 1]]

    def _shuffle(self, epoch: int) -> None:
        random = np.random.default_rng([self._seed, epoch])
        blur = np.exp(random.standard_normal(len(self._costs), dtype=np.float32) * self._blur)
        if self._weights is None:
            self._order = np.argsort(self._costs * blur, kind="stable")
        else:
            drawn = self._drawn(self._weights, epoch)
            self._order = drawn[np.argsort(self._costs[drawn] * blur, kind="stable")]
        self._bounds = self._cut(self._costs[self._order])
        self._turns = random.permutation(self.steps_per_epoch)
        self._epoch = epoch

    def _drawn(self, weights: np.ndarray, epoch: int) -> np.ndarray:
        """A comb over the rows, each as wide as its weight. It moves on so that rows left out come soon."""
        rows = np.random.default_rng(self._seed).permutation(len(weights))
        teeth = np.arange(len(rows)) + (epoch + 1) * _GOLDEN_RATIO % 1
        return rows[np.searchsorted(weights[rows].cumsum(), teeth).clip(max=len(rows) - 1)]

    def _cut(self, costs: np.ndarray) -> np.ndarray:
        count = self.steps_per_epoch
        numbers = np.arange(count + 1)
        if self._rows:
            return np.minimum(numbers * self._rows, len(costs))
        ends = costs.cumsum(dtype=np.int64)
        bounds = np.searchsorted(ends, numbers * int(ends[-1]) // count, side="right")
        # No batch may be empty, even where one row is longer than a batch's share.
        return np.minimum(np.maximum.accumulate(bounds - numbers), len(costs) - count) + numbers


def batch_order(corpus: Corpus, recipe: Recipe, *, padded: bool = False) -> BatchOrder | FixedBatchOrder:
    tokens, rows = recipe.batch_tokens, recipe.batch_size
    if not (multiple := recipe.ways.fixed_batch_multiple):
        return BatchOrder(corpus.costs, recipe.seed, tokens=tokens, rows=rows, padded=padded, weights=corpus.weights)
    lengths = corpus.source_lengths, corpus.target_lengths
    batches = form_batches(*lengths, seed=recipe.seed, tokens=tokens, rows=rows, multiple=multiple)
    return FixedBatchOrder(batches, recipe.seed, recipe.ways.batches_per_update)


def _steps_per_epoch(costs: np.ndarray, *, tokens: int | None, rows: int | None) -> int:
    if rows:
        return math.ceil(len(costs) / rows)
    assert tokens is not None
    return min(len(costs), math.ceil(int(costs.sum()) / tokens))


def group_by_length(costs: np.ndarray, most_tokens: int) -> list[np.ndarray]:
    """Indices into `costs`, longest first, in groups that hold at most `most_tokens` even when padded."""
    order = np.argsort(-costs, kind="stable")
    groups, start = [], 0
    while start < len(order):
        fitting = max(1, most_tokens // max(1, int(costs[order[start]])))
        left = len(order) - start
        # Even shares, so that no sliver is left for the last group.
        size = math.ceil(left / math.ceil(left / fitting))
        groups.append(order[start : start + size])
        start += size
    return groups
