"""Tensors as a safetensors file, piece by piece.

The library's `save` holds two more copies of them all, and its `save_file` reports a full disk as no OSError.
"""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

import torch
from torch import Tensor

from seqsmith.runs.files import Piece

# In the order in which the library stores them, which keeps each aligned.
_TYPES = {
    torch.int64: "I64",
    torch.float64: "F64",
    torch.complex64: "C64",
    torch.float32: "F32",
    torch.int32: "I32",
    torch.bfloat16: "BF16",
    torch.float16: "F16",
    torch.int16: "I16",
    torch.int8: "I8",
    torch.uint8: "U8",
    torch.bool: "BOOL",
}


def file_pieces(tensors: Mapping[str, Tensor]) -> Iterator[Piece]:
    names = sorted(tensors, key=lambda name: (list(_TYPES).index(tensors[name].dtype), name))
    entries, end = {}, 0
    for name in names:
        tensor, start = tensors[name], end
        end += tensor.nbytes
        entries[name] = {"dtype": _TYPES[tensor.dtype], "shape": tensor.shape, "data_offsets": [start, end]}
    header = json.dumps(entries, separators=(",", ":"), ensure_ascii=False).encode()
    header += b" " * (-len(header) % 8)
    yield len(header).to_bytes(8, "little") + header
    for name in names:
        tensor = tensors[name].detach().cpu().contiguous()
        yield tensor.as_strided([tensor.numel()], [1]).view(torch.uint8).numpy().data


def write_tensors(file: Path, tensors: Mapping[str, Tensor]) -> None:
    with file.open("wb") as opened:
        opened.writelines(file_pieces(tensors))
