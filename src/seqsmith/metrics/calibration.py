"""Whether outputs that have a probability of 0.8 are right eight times in ten."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

_BINS = 10


def calibration(probabilities: Sequence[float], are_right: Sequence[bool]) -> dict[str, float]:
    """The expected calibration error over bins of equal width, and the two means that it compares in each."""
    gaps = defaultdict[int, float](float)
    for probability, is_right in zip(probabilities, are_right, strict=True):
        gaps[min(_BINS - 1, int(probability * _BINS))] += probability - is_right
    found = {
        "error": sum(map(abs, gaps.values())) / len(probabilities),
        "mean_probability": fmean(probabilities),
        "share_right": fmean(are_right),
    }
    return {name: round(value, 4) for name, value in found.items()}
