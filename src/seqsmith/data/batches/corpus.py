"""Encoded training rows, memory-mapped: each row's source ids, then its target ids."""

from array import array
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from seqsmith.data.batches.batch import Batch, Rows

_DTYPE = np.dtype("<i4")
_BUFFER_IDS = 1 << 20


def write_corpus(folder: Path, rows: Iterable[tuple[list[int], list[int]]]) -> None:
    lengths, ids = array("i"), array("i")
    with (folder / "train.ids").open("wb") as file:
        for source, target in rows:
            lengths.extend((len(source), len(target)))
            ids.fromlist(source + target)
            if len(ids) > _BUFFER_IDS:
                file.write(np.asarray(ids, _DTYPE).tobytes())
                ids = array("i")
        file.write(np.asarray(ids, _DTYPE).tobytes())
    (folder / "train.lengths").write_bytes(np.asarray(lengths, _DTYPE).tobytes())


def write_weights(folder: Path, weights: np.ndarray) -> None:
    """How often each row is drawn, beside the others. Without this file, each is drawn once in an epoch."""
    (folder / "train.weights").write_bytes(np.asarray(weights, "<f8").tobytes())


def write_batches(folder: Path, split: str, batches: Iterable[Batch]) -> None:
    """The same files, from rows that are ids already."""
    with (folder / f"{split}.ids").open("wb") as ids_file, (folder / f"{split}.lengths").open("wb") as lengths_file:
        for batch in batches:
            lengths = np.stack([batch.sources.lengths, batch.targets.lengths], axis=1)
            is_target = np.repeat(np.arange(lengths.size) % 2 == 1, lengths.ravel())
            ids = np.empty(len(is_target), _DTYPE)
            ids[~is_target], ids[is_target] = batch.sources.ids, batch.targets.ids
            ids_file.write(ids.tobytes())
            lengths_file.write(lengths.astype(_DTYPE).tobytes())


class Corpus:
    def __init__(self, folder: Path, split: str = "train", *, decoder_only: bool = False) -> None:
        """`decoder_only` is for a network that reads both sides as one sequence."""
        lengths = np.fromfile(folder / f"{split}.lengths", _DTYPE).reshape(-1, 2)
        self.source_lengths, self.target_lengths = lengths[:, 0], lengths[:, 1]
        # What a row counts for in a batch's budget of tokens.
        self.costs = lengths.sum(axis=1, dtype=np.int32) if decoder_only else lengths.max(axis=1)
        self.weights = np.fromfile(file, "<f8") if (file := folder / f"{split}.weights").exists() else None
        totals = lengths.sum(axis=1, dtype=np.int64)
        self._starts = totals.cumsum() - totals
        self._file = folder / f"{split}.ids"
        self._ids = np.memmap(self._file, _DTYPE, mode="r", shape=(int(totals.sum()),))

    def __len__(self) -> int:
        return len(self.costs)

    def batch(self, rows: np.ndarray) -> Batch:
        starts, source_lengths = self._starts[rows], self.source_lengths[rows]
        targets = Rows.gathered(self._ids, starts + source_lengths, self.target_lengths[rows])
        return Batch(Rows.gathered(self._ids, starts, source_lengths), targets)

    def sample(self, most: int) -> Batch:
        """Rows from all over it, evenly spaced."""
        return self.batch(np.arange(0, len(self), 1 + len(self) // most))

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
