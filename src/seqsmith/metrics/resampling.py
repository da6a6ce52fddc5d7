"""How sure a score is, and whether two systems differ: the bootstrap over examples (Koehn, 2004)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seqsmith.metrics.measures import Measure

ROUNDS = 1000


@dataclass(frozen=True)
class Difference:
    difference: float
    interval: tuple[float, float]  # holds it in 95% of the rounds
    p: float  # two-sided


def confidence_interval(measure: Measure) -> tuple[float, float]:
    return _middle(_resampled([measure]))


def paired_test(baseline: Sequence[Measure], other: Sequence[Measure]) -> Difference:
    """Each side is the mean of its measures, as of a group's seeds. Both are scored on the same draws."""
    observed = float(np.mean([each.value for each in other]) - np.mean([each.value for each in baseline]))
    differences = _resampled(other) - _resampled(baseline)
    # Centred on zero, the differences show what chance alone would give.
    as_extreme = int((np.abs(differences - differences.mean()) >= abs(observed)).sum())
    return Difference(round(observed, 4), _middle(differences), round((as_extreme + 1) / (ROUNDS + 1), 4))


def _resampled(measures: Sequence[Measure]) -> np.ndarray:
    size, generator = len(measures[0].rows), np.random.default_rng(0)
    tables = [np.array(measure.rows, dtype=np.float64) for measure in measures]
    scores = []
    for _ in range(ROUNDS):
        times = np.bincount(generator.integers(size, size=size), minlength=size)
        scores.append([each.of_sums((times @ table).tolist()) for each, table in zip(measures, tables, strict=True)])
    return np.mean(scores, axis=1)


def _middle(values: np.ndarray) -> tuple[float, float]:
    low, high = np.percentile(values, [2.5, 97.5])
    return round(float(low), 4), round(float(high), 4)
