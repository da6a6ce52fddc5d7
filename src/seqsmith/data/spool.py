"""The training pairs on disk, so that a corpus of any size is parsed once and then passed over cheaply."""

import hashlib
import json
import marshal
import random
from array import array
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from seqsmith.data.pairs import Pair
from seqsmith.data.readers.reader import PairReader
from seqsmith.data.tokenizers.tokenizer import tidy_source
from seqsmith.findings import UserError

_CHUNK_ROWS = 4096
_HELD_OUT_SHARE = 0.08
_MOST_HELD_OUT = 1000


def digest_of(pairs: Iterable[Pair]) -> str:
    """A hash of what the pairs say, whatever file or format they came in."""
    digest = hashlib.sha256()
    remaining = iter(pairs)
    while chunk := list(islice(remaining, _CHUNK_ROWS)):
        digest.update(json.dumps(chunk).encode())
    return digest.hexdigest()


def source_key(source: str) -> int:
    return int.from_bytes(hashlib.blake2b(tidy_source(source).encode(), digest_size=8).digest())


class Spool:
    def __init__(self, reader: PairReader, file: Path) -> None:
        self.reader = reader
        self.features: dict[str, None] = {}
        self._file = file
        self._keys = array("Q")
        self.digest = digest_of(self._write())
        self._included = np.ones(len(self._keys), dtype=bool)

    def __len__(self) -> int:
        return int(self._included.sum())

    def __iter__(self) -> Iterator[Pair]:
        return (pair for _, pair in self.numbered())

    def numbered(self) -> Iterator[tuple[int, Pair]]:
        return self._read(self._included)

    def sample(self, most: int) -> list[Pair]:
        chosen = self._included.copy()
        if len(self) > most:
            rows = np.flatnonzero(chosen)
            chosen[:] = False
            chosen[rows[random.Random(0).sample(range(len(rows)), most)]] = True
        return [pair for _, pair in self._read(chosen)]

    def hold_out(self) -> list[Pair]:
        """Take out a validation set. Hashes of the sources choose it, so no source is on both sides."""
        keys = np.frombuffer(self._keys, dtype=np.uint64)
        wanted = min(_MOST_HELD_OUT, max(2, round(len(keys) * _HELD_OUT_SHARE)))
        groups, sizes = np.unique(keys, return_counts=True)
        fitting = sizes <= max(wanted, sizes.min())
        groups, sizes = groups[fitting], sizes[fitting]
        held = np.isin(keys, groups[: np.searchsorted(sizes.cumsum(), wanted) + 1])
        if held.all():
            message = f"{self.reader.name} has too few different sources to hold any out for validation."
            raise UserError("too-few-pairs", message, "Add more pairs, or give --valid.")
        self._included = ~held
        return [pair for _, pair in self._read(held)]

    def take_back(self) -> None:
        """Undo `hold_out`."""
        self._included[:] = True

    def _write(self) -> Iterator[Pair]:
        rows = self.reader.numbered()
        with self._file.open("wb") as file:
            while chunk := list(islice(rows, _CHUNK_ROWS)):
                # Wrapped as one string of bytes: marshal is slow at reading many small values from a file.
                marshal.dump(marshal.dumps([(number, *pair) for number, pair in chunk]), file)
                for _, pair in chunk:
                    self._keys.append(source_key(pair.source))
                    self.features.update(dict.fromkeys(pair.features))
                    yield pair

    def _read(self, chosen: np.ndarray) -> Iterator[tuple[int, Pair]]:
        with self._file.open("rb") as file:
            for start in range(0, len(chosen), _CHUNK_ROWS):
                chunk = marshal.loads(marshal.load(file))
                for index in np.flatnonzero(chosen[start : start + _CHUNK_ROWS]).tolist():
                    number, *fields = chunk[index]
                    yield number, Pair(*fields)
