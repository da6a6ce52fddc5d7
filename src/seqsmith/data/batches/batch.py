"""Rows of ids, laid end to end with no padding."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np


@dataclass(frozen=True)
class Rows:
    ids: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> "Rows":
        ids = np.fromiter(chain.from_iterable(rows), dtype=np.int64)
        return cls(ids, np.array([len(row) for row in rows], dtype=np.int64))

    @classmethod
    def gathered(cls, ids: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> "Rows":
        """Those that begin at these places in a longer array."""
        found = ids[np.repeat(starts, lengths) + _positions_in(lengths)]
        return cls(np.asarray(found, dtype=np.int64), lengths.astype(np.int64))

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def longest(self) -> int:
        return int(self.lengths.max())

    @property
    def starts(self) -> np.ndarray:
        return self.lengths.cumsum() - self.lengths

    @property
    def positions(self) -> np.ndarray:
        """Each token's place in its row."""
        return _positions_in(self.lengths)

    def lists(self) -> list[list[int]]:
        return [ids.tolist() for ids in self.split(self.ids)]

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        """Cut one value a token into rows."""
        return np.split(values, self.starts[1:])


@dataclass(frozen=True)
class Shortlist:
    """The tokens that a training step scores, in rising order. Every target is among them."""

    ids: np.ndarray
    log_weights: np.ndarray  # a token that was drawn by chance also stands for some that were not


@dataclass(frozen=True)
class Batch:
    """Each target ends with its end token."""

    sources: Rows
    targets: Rows
    shortlist: Shortlist | None = None


def _positions_in(lengths: np.ndarray) -> np.ndarray:
    return np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)
