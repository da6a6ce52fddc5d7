"""Tensors to a safetensors file and back, with faults that the rest of seqsmith can report."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from seqsmith.findings import damaged
from seqsmith.runs.files import follow_umask


def write_tensors(tensors: Mapping[str, Tensor], file: Path) -> None:
    try:
        save_file({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, file)
    except SafetensorError as error:
        if not (found := re.search(r"\(os error (\d+)\)", str(error))):
            raise
        # On Windows the number is the system's own, which OSError takes last and turns into the usual one.
        number = int(found[1])
        raise OSError(
            number, os.strerror(OSError(number, "", None, number).errno or number), str(file), number
        ) from error
    follow_umask(file)


def read_weights(file: Path) -> dict[str, Tensor]:
    try:
        # Copies, so that nothing keeps the file mapped once it is pruned.
        return {name: tensor.clone() for name, tensor in load_file(file).items()}
    except (OSError, SafetensorError) as error:
        raise damaged(file) from error
