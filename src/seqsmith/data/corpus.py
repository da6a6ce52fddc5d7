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
    def __init__(self, folder: Path) -> None:
        lengths = np.fromfile(folder / _LENGTHS, _DTYPE).reshape(-1, 2)
        self.source_lengths, self.target_lengths = lengths[:, 0], lengths[:, 1]
        # What a row counts for in a batch's budget of tokens.
        self.costs = lengths.max(axis=1)
        totals = lengths.sum(axis=1, dtype=np.int64)
        self._starts = totals.cumsum() - totals
        self._ids = np.memmap(folder / _IDS, _DTYPE, mode="r", shape=(int(totals.sum()),))

    def __len__(self) -> int:
        return len(self.costs)

    def batch(self, rows: np.ndarray) -> Batch:
        starts, source_lengths = self._starts[rows], self.source_lengths[rows]
        targets = self._gather(starts + source_lengths, self.target_lengths[rows])
        return Batch(self._gather(starts, source_lengths), targets)

    def _gather(self, starts: np.ndarray, lengths: np.ndarray) -> Rows:
        ids = self._ids[np.repeat(starts, lengths) + positions_in(lengths)]
        return Rows(np.asarray(ids, dtype=np.int64), lengths.astype(np.int64))
