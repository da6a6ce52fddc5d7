"""Rows that lie end to end, as every layer takes them, and how attention keeps them apart."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from seqsmith.data.batches.batch import Rows
from seqsmith.models.transformer.dot_product import attend


def side_arrays(rows: Rows, longest: int) -> list[np.ndarray]:
    """What a `Packing` is made of. `longest` goes as a shape, which is known without asking the device."""
    bounds = np.append(0, rows.lengths.cumsum()).astype(np.int32)
    return [rows.ids, rows.positions, bounds, np.arange(longest)]


class Packing:
    """One side of a batch. Each move to or from padded heads pads, splits and transposes in a single gather."""

    def __init__(self, side: Sequence[Tensor], heads: int) -> None:
        self.ids, self.positions, self._bounds, self._places = side
        self.rows, self.heads, self.longest = len(self._bounds) - 1, heads, len(self._places)
        starts, lengths = self._bounds[:-1, None], self._bounds.diff()[:, None]
        self._is_padding = self._places >= lengths
        # Padding repeats the row's last token: any finite value serves, since attention masks it.
        self._token_at = starts + torch.minimum(self._places, lengths - 1)
        row_of = (self.positions == 0).cumsum(0) - 1
        self._heads = torch.arange(heads, device=self.ids.device)
        self._slot_of = (row_of[:, None] * heads + self._heads) * self.longest + self.positions[:, None]
        self._gathers: dict[int, tuple[Tensor, Tensor]] = {}

    @cached_property
    def padding_mask(self) -> Tensor:
        """To add to attention scores: (rows, heads, 1, keys)."""
        mask = torch.zeros_like(self._is_padding, dtype=torch.float32).masked_fill_(self._is_padding, -torch.inf)
        return mask[:, None, None].expand(-1, self.heads, -1, -1).contiguous()

    def to_heads(self, packed: Tensor, parts: int) -> tuple[Tensor, ...]:
        """(tokens, parts * width) to `parts` tensors of (rows, heads, longest, head width)."""
        vectors = packed.view(len(packed) * parts * self.heads, -1)
        if torch.is_autocast_enabled("cpu"):
            vectors = vectors.float()  # attention's many shapes would each cost a CPU a new half-precision kernel
        return _ToHeads.apply(vectors, *self._gather_for(parts), (parts, self.rows, self.heads, self.longest, -1))

    def attend(self, heads: Sequence[Tensor], keys: Self, rate: float, *, causal: bool) -> Tensor:
        """From this side's queries, and the keys and values of the side `keys`, to (tokens, width)."""
        # Padding is on the right, so a causal mask already hides it from every real token.
        padded = attend(heads[0], heads[1], heads[2], None if causal else keys.padding_mask, rate, causal=causal)
        vectors = padded.reshape(-1, padded.shape[-1])
        return _FromHeads.apply(vectors, self._slot_of.view(-1)).view(len(self._slot_of), -1)

    def _gather_for(self, parts: int) -> tuple[Tensor, Tensor]:
        if parts not in self._gathers:
            part = torch.arange(parts, device=self._heads.device)
            vector = self._token_at[None, :, None, :] * parts + part[:, None, None, None]
            there = vector * self.heads + self._heads[:, None]
            back = self._slot_of[:, None, :] + part[:, None] * (self.rows * self.heads * self.longest)
            self._gathers[parts] = there.view(-1), back.view(-1)
        return self._gathers[parts]


class _ToHeads(torch.autograd.Function):
    """Padding gets no gradient, so the backward pass is a gather too, not the slower scatter-add."""

    @staticmethod
    def forward(ctx: Any, vectors: Tensor, there: Tensor, back: Tensor, shape: tuple[int, ...]) -> tuple[Tensor, ...]:
        ctx.back = back
        return vectors.index_select(0, there).view(shape).unbind()

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None, None, None]:
        grad = torch.stack(grads) if len(grads) > 1 else grads[0]
        return grad.reshape(-1, grad.shape[-1]).index_select(0, ctx.back), None, None, None


class _FromHeads(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, vectors: Tensor, slots: Tensor) -> Tensor:
        ctx.slots, ctx.shape = slots, vectors.shape
        return vectors.index_select(0, slots)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None]:
        return grads[0].new_zeros(ctx.shape).index_copy_(0, ctx.slots, grads[0]), None
