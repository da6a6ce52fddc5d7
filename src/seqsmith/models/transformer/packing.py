"""Move between packed tokens, which every layer but attention uses, and padded heads, which attention needs."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from seqsmith.data.batch import Rows


class Packing:
    """The layout of one side of a batch. Each move pads, splits the heads and transposes in a single gather."""

    def __init__(self, rows: Rows, heads: int, longest: int, device: torch.device) -> None:
        self.rows, self.heads, self.longest = len(rows), heads, longest
        places = np.arange(self.longest)
        lengths = rows.lengths[:, None]
        self.positions = to_device(rows.positions, device)
        self._is_padding = to_device(places >= lengths, device)
        # Padding repeats the row's last token: any finite value serves, since attention masks it.
        self._token_at = to_device(rows.starts[:, None] + np.minimum(places, lengths - 1), device)
        row_of = to_device(np.repeat(np.arange(self.rows), rows.lengths), device)
        self._heads = torch.arange(heads, device=device)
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

    def from_heads(self, padded: Tensor) -> Tensor:
        """(rows, heads, longest, head width) to (tokens, width)."""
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


def to_device(values: np.ndarray, device: torch.device) -> Tensor:
    return torch.from_numpy(values).to(device, non_blocking=device.type == "cuda")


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
