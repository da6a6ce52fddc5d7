"""One side of one split, as fairseq's memory-mapped `.bin` and `.idx` pair."""

import struct
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seqsmith.data.batches.batch import Rows
from seqsmith.data.tokenizers.symbols import EOS
from seqsmith.findings import UserError, unreadable

_MAGIC = b"MMIDIDX\0\0"
_HEADER = struct.Struct("<9sQBQ")  # magic, version, the ids' type, rows
_TYPES = {1: "u1", 2: "i1", 3: "<i2", 4: "<i4", 5: "<i8", 8: "<u2", 9: "<u4", 10: "<u8"}
_SHORT, _LONG, _MOST_FOR_SHORT = 8, 9, 65500
_BLOCK_IDS = 1 << 22


@dataclass(frozen=True)
class BinarySide:
    ids: np.ndarray
    lengths: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, rows: Rows) -> "BinarySide":
        return cls(rows.ids, rows.lengths, rows.starts)

    def __len__(self) -> int:
        return len(self.lengths)

    def rows(self, numbers: np.ndarray) -> Rows:
        return Rows.gathered(self.ids, self.starts[numbers], self.lengths[numbers])

    def lists(self) -> list[list[int]]:
        return [
            self.ids[start : start + length].tolist() for start, length in zip(self.starts, self.lengths, strict=True)
        ]


def joined(sides: list[BinarySide]) -> BinarySide:
    lengths = np.concatenate([side.lengths for side in sides])
    return BinarySide(np.concatenate([side.ids for side in sides]), lengths, lengths.cumsum() - lengths)


def write_side(prefix: str, rows: Iterable[list[int]], vocabulary_size: int) -> None:
    code = _SHORT if vocabulary_size < _MOST_FOR_SHORT else _LONG
    dtype, lengths = np.dtype(_TYPES[code]), array("q")
    with Path(f"{prefix}.bin").open("wb") as file:
        for ids in rows:
            lengths.append(len(ids))
            file.write(np.array(ids, dtype).tobytes())
    sizes = np.asarray(lengths, "<i8")
    index = sizes.astype("<i4").tobytes() + ((sizes.cumsum() - sizes) * dtype.itemsize).astype("<i8").tobytes()
    Path(f"{prefix}.idx").write_bytes(_HEADER.pack(_MAGIC, 1, code, len(sizes)) + index)


def read_side(prefix: str, vocabulary_size: int) -> BinarySide:
    """Nothing in the files is trusted: a wrong id would otherwise show as a crash in mid-run."""
    index, data = Path(f"{prefix}.idx"), Path(f"{prefix}.bin")
    try:
        dtype, lengths, offsets = _read_index(index)
        if not len(lengths):
            raise _bad(index, "holds no rows")
        starts = lengths.cumsum() - lengths
        if (lengths < 1).any() or (offsets != starts * dtype.itemsize).any():
            raise _bad(index, "is damaged")
        if data.stat().st_size != int(lengths.sum()) * dtype.itemsize:
            raise _bad(data, f"does not have the size that {index.name} gives")
        ids = np.memmap(data, dtype, mode="r")
    except OSError as error:
        raise unreadable(error.filename, error.strerror) from None
    for start in range(0, len(ids), _BLOCK_IDS):
        block = ids[start : start + _BLOCK_IDS]
        if int(block.min()) < 0 or int(block.max()) >= vocabulary_size:
            raise _bad(data, f"holds ids beyond its dictionary of {vocabulary_size:,}, so it was made with another")
    if (ids[starts + lengths - 1] != EOS).any():
        raise _bad(data, "has rows that do not end in </s>")
    return BinarySide(ids, lengths, starts)


def _read_index(file: Path) -> tuple[np.dtype, np.ndarray, np.ndarray]:
    with file.open("rb") as stream:
        header = stream.read(_HEADER.size)
        if len(header) < _HEADER.size or not header.startswith(_MAGIC):
            raise _bad(file, "is not an index of fairseq's default kind, --dataset-impl mmap")
        _, version, code, rows = _HEADER.unpack(header)
        if version != 1 or code not in _TYPES or file.stat().st_size != _HEADER.size + 12 * rows:
            raise _bad(file, "is damaged")
        lengths, offsets = (np.frombuffer(stream.read(rows * size), f"<i{size}") for size in (4, 8))
    return np.dtype(_TYPES[code]), lengths.astype(np.int64), offsets


def _bad(file: Path, problem: str) -> UserError:
    return UserError("bad-binary", f"{file} {problem}.", "Run `seqsmith fairseq preprocess` again.")
