"""Correlations and means over items, with intervals from drawing the items again (the bootstrap)."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from seqsmith.metrics.measures import Measure
from seqsmith.metrics.resampling import middle_95

Estimate = tuple[float | None, float | None, float | None]  # a value, and the ends of its 95% interval


def pearson(first: np.ndarray, second: np.ndarray) -> float:
    """NaN if either never varies."""
    left, right = first - first.mean(), second - second.mean()
    spread = float(np.sqrt((left @ left) * (right @ right)))
    return float(left @ right) / spread if np.ptp(first) and np.ptp(second) else np.nan


def spearman(first: np.ndarray, second: np.ndarray) -> float:
    return pearson(_ranks(first), _ranks(second))


def _ranks(values: np.ndarray) -> np.ndarray:
    """Equal values share the mean of theirs."""
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[place]


def correlation(
    kind: Callable[[np.ndarray, np.ndarray], float], first: np.ndarray, second: np.ndarray, items: Sequence[Hashable]
) -> Estimate:
    """The values of one item are drawn together, since they depend on each other."""
    members: dict[Hashable, list[int]] = {}
    for at, item in enumerate(items):
        members.setdefault(item, []).append(at)
    groups, generator = list(members.values()), np.random.default_rng(0)
    draws = (
        np.concatenate([groups[at] for at in generator.integers(len(groups), size=len(groups))])
        for _ in range(Measure.rounds)
    )
    return estimate(kind(first, second), np.array([kind(first[rows], second[rows]) for rows in draws]))


def resampled_means(values: np.ndarray, seed: int) -> np.ndarray:
    return values[np.random.default_rng(seed).integers(len(values), size=(Measure.rounds, len(values)))].mean(axis=1)


def estimate(value: float, drawn: np.ndarray) -> Estimate:
    drawn = drawn[np.isfinite(drawn)]
    if not np.isfinite(value) or not len(drawn):
        return None, None, None
    return round(value, 4), *middle_95(drawn)
