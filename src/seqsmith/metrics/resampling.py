"""How sure a score is, and whether two systems differ: the bootstrap over examples (Koehn, 2004)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seqsmith.metrics.measures import Measure


@dataclass(frozen=True)
class Difference:
    difference: float
    interval: tuple[float, float]  # holds it in 95% of the rounds
    p: float  # two-sided


def confidence_interval(measure: Measure, keys: Sequence[int] | None = None) -> tuple[float, float]:
    """Examples with the same key are drawn together, as the forms of one lemma are right or wrong together."""
    low, high = middle_95(_resampled([measure], keys))
    if low < high or not measure.is_percentage:
        return low, high
    # The examples all fared alike, so no draw from them shows the doubt. This share of others could still differ
    # (Clopper and Pearson, 1934).
    share = 1 - 0.025 ** (1 / (len(measure.rows) if keys is None else len(set(keys))))
    return round(low * (1 - share), 4), round(high + max(0, 100 - high) * share, 4)


def paired_test(baseline: Sequence[Measure], other: Sequence[Measure]) -> Difference:
    """Each side is the mean of its measures, as of a group's seeds. Both are scored on the same draws."""
    observed = float(np.mean([each.value for each in other]) - np.mean([each.value for each in baseline]))
    differences = _resampled(other) - _resampled(baseline)
    # Centred on zero, the differences show what chance alone would give.
    as_extreme = int((np.abs(differences - differences.mean()) >= abs(observed)).sum())
    # A few rows all fall one way by chance alone, which no draw from them can show.
    p = max((as_extreme + 1) / (len(differences) + 1), 2.0 ** (1 - len(baseline[0].rows)))
    return Difference(round(observed, 4), middle_95(differences), round(p, 4))


def _resampled(measures: Sequence[Measure], keys: Sequence[int] | None = None) -> np.ndarray:
    groups, group_of = np.unique(range(len(measures[0].rows)) if keys is None else keys, return_inverse=True)
    size, generator, scores = len(groups), np.random.default_rng(0), []
    for _ in range(measures[0].rounds):
        times = np.bincount(generator.integers(size, size=size), minlength=size)[group_of]
        scores.append([each.of_draw(times) for each in measures])
    return np.mean(scores, axis=1)


def middle_95(values: np.ndarray) -> tuple[float, float]:
    low, high = np.percentile(values, [2.5, 97.5])
    return round(float(low), 4), round(float(high), 4)
