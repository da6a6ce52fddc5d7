"""Find where two sides slip against each other: there, a source's length suits a neighbour's target."""

import numpy as np

_WINDOW, _FEWEST_ROWS = 50, 20
_SHIFTS = (1, -1, 2, -2, 3, -3)
_STRONG, _MARGIN = 0.7, 0.35


def first_drift(source_lengths: np.ndarray, target_lengths: np.ndarray) -> tuple[int, int] | None:
    """About the first row that has slipped, and how many rows further down its target lies."""
    sources, targets = np.log1p(source_lengths, dtype=np.float32), np.log1p(target_lengths, dtype=np.float32)
    window = min(_WINDOW, len(sources))
    if window < _FEWEST_ROWS:
        return None
    in_place, found = _correlations(sources, targets, window), []
    for shift in _SHIFTS:
        shifted = np.roll(targets, -shift)
        correlations = _correlations(sources, shifted, window)
        slipped = (correlations > _STRONG) & (correlations > in_place + _MARGIN)
        # One window can be chance, unless it is the last.
        lasting = slipped & np.append(slipped[1:], True)
        if lasting.any():
            near = slice(max(0, lasting.argmax() - 1) * window, (lasting.argmax() + 1) * window)
            gain = _misfit(sources[near], targets[near]) - _misfit(sources[near], shifted[near])
            found.append((int(near.start + gain[::-1].cumsum()[::-1].argmax()), shift))
    return min(found, default=None)


def _correlations(first: np.ndarray, second: np.ndarray, window: int) -> np.ndarray:
    left, right = (side[: len(side) // window * window].reshape(-1, window) for side in (first, second))
    left, right = left - left.mean(1, keepdims=True), right - right.mean(1, keepdims=True)
    return (left * right).sum(1) / (np.linalg.norm(left, axis=1) * np.linalg.norm(right, axis=1) + 1e-3)


def _misfit(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return np.abs(targets - sources - np.median(targets - sources))
