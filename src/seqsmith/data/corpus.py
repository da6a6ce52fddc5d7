"""Encoded training rows, memory-mapped: each row's source ids, then its target ids."""

from array import array
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from seqsmith.data.batch import Batch, Rows, positions_in

_IDS, _LENGTHS = "train.ids", "train.lengths"
_DTYPE = np.dtype("<i4")
_BUFFER_IDS = 1 << 20


def write_corpus(folder: Path, rows: Iterable[tuple[list[int], list[int]]]) -> None:
    lengths, ids = array("i"), array("i")
    with (folder / _IDS).open("wb") as file:
        for source, target in rows:
            lengths.extend((len(source), len(target)))
            ids.extend(source + target)
            if len(ids) > _BUFFER_IDS:
                file.write(np.asarray(ids, _DTYPE).tobytes())
                ids = array("i")
        file.write(np.asarray(ids, _DTYPE).tobytes())
    (folder / _LENGTHS).write_bytes(np.asarray(lengths, _DTYPE).tobytes())


class Corpus:
    def __init__(self, folder: Path, *, joined: bool = False) -> None:
        """`joined` is for a network that reads both sides as one sequence."""
        lengths = np.fromfile(folder / _LENGTHS, _DTYPE).reshape(-1, 2)
        self.source_lengths, self.target_lengths = lengths[:, 0], lengths[:, 1]
        # What a row counts for in a batch's budget of tokens.
        self.costs = lengths.sum(axis=1, dtype=np.int32) if joined else lengths.max(axis=1)
        totals = lengths.sum(axis=1, dtype=np.int64)
        self._starts = totals.cumsum() - totals
        self._file = folder / _IDS
        self._ids = np.memmap(self._file, _DTYPE, mode="r", shape=(int(totals.sum()),))

    def __len__(self) -> int:
        return len(self.costs)

    def batch(self, rows: np.ndarray) -> Batch:
        starts, source_lengths = self._starts[rows], self.source_lengths[rows]
        targets = self._gather(starts + source_lengths, self.target_lengths[rows])
        return Batch(self._gather(starts, source_lengths), targets)

    def probe(self) -> Batch:
        """A few rows of unequal lengths, none of them long, on which to compare two computations."""
        shortest_first = np.argsort(self.costs[:1000], kind="stable")
        return self.batch(shortest_first[[0, len(shortest_first) // 8, len(shortest_first) // 2]])

    def largest_id(self) -> int:
        blocks = range(0, len(self._ids), _BUFFER_IDS)
        # Read, not mapped, so that the whole corpus does not stay in memory.
        return max(
            int(np.fromfile(self._file, _DTYPE, _BUFFER_IDS, offset=at * _DTYPE.itemsize).max()) for at in blocks
        )

    def _gather(self, starts: np.ndarray, lengths: np.ndarray) -> Rows:
        ids = self._ids[np.repeat(starts, lengths) + positions_in(lengths)]
        return Rows(np.asarray(ids, dtype=np.int64), lengths.astype(np.int64))
