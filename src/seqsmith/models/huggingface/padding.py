"""Packed rows as the padded matrices that Hugging Face models take. Padding is known by length, never by id."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from seqsmith.data.batch import Rows
from seqsmith.data.few_shapes import rounded_up


def padded(
    rows: Rows, pad_id: int, device: torch.device, *, left: bool = False, few_shapes: bool = False
) -> tuple[Tensor, Tensor]:
    """The ids, and a mask that is true at the real ones."""
    longest = int(rows.lengths.max())
    # Tables of positions come in such sizes, so rounding up stays within them.
    places = np.arange(rounded_up(longest, 2) if few_shapes else longest)
    mask = (places[::-1] if left else places) < rows.lengths[:, None]
    ids = np.full(mask.shape, pad_id, dtype=np.int64)
    ids[mask] = rows.ids
    return torch.from_numpy(ids).to(device), torch.from_numpy(mask).to(device)


@contextmanager
def head_reading(model: Any, positions: slice) -> Iterator[list[Tensor]]:
    """Let the output head see only some positions. The list then holds all that it was given."""
    given: list[Tensor] = []

    def narrow(_head: object, inputs: tuple[Tensor, ...]) -> tuple[Tensor]:
        given.append(inputs[0])
        return (inputs[0][:, positions],)

    with model.get_output_embeddings().register_forward_pre_hook(narrow):
        yield given
