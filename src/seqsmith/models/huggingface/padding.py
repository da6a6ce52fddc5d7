"""Packed rows as the padded matrices that Hugging Face models take. Padding is known by length, never by id."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from torch import Tensor

from seqsmith.data.batches.batch import Rows
from seqsmith.models.output_layer import exact_logits


def padded(rows: Rows, pad_id: int, length: int, *, left: bool = False) -> list[np.ndarray]:
    """The ids, and a mask that is true at the real ones."""
    places = np.arange(length)
    mask = (places[::-1] if left else places) < rows.lengths[:, None]
    ids = np.full(mask.shape, pad_id, dtype=np.int64)
    ids[mask] = rows.ids
    return [ids, mask]


@contextmanager
def head_bypassed(model: Any) -> Iterator[list[Tensor]]:
    """Let the output head see no position. The list then holds all that it was given."""
    given: list[Tensor] = []

    def withhold(_head: object, inputs: tuple[Tensor, ...]) -> tuple[Tensor]:
        given.append(inputs[0])
        return (inputs[0][:, :0],)

    with model.get_output_embeddings().register_forward_pre_hook(withhold):
        yield given


@contextmanager
def head_on_last_position(model: Any) -> Iterator[None]:
    """In full precision. Whatever the model does before and after its head stays its own."""
    with head_bypassed(model) as given:

        def compute(head: Any, *_: object) -> Tensor:
            return exact_logits(given[-1][:, -1:], head.weight, head.bias)

        with model.get_output_embeddings().register_forward_hook(compute):
            yield
