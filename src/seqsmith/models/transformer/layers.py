"""The encoder's and the decoder's layers, and the positions. Tensors here are (tokens, width)."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from seqsmith.models.dropout import add_with_dropout, dropout
from seqsmith.models.transformer.attention import CrossAttention, SelfAttention
from seqsmith.models.transformer.packing import Packing
from seqsmith.settings.plan import Architecture

_FIRST_POSITION = 2


class Dropouts(NamedTuple):
    hidden: float = 0.0
    attention: float = 0.0
    activation: float = 0.0


def sinusoids(length: int, width: int, device: torch.device) -> Tensor:
    """Positions as fairseq and M2M100 have them: all sines, then all cosines, counted from 2."""
    half = width // 2
    frequencies = torch.exp(torch.arange(half, device=device) * (-math.log(10000) / max(1, half - 1)))
    angles = torch.arange(_FIRST_POSITION, _FIRST_POSITION + length, device=device)[:, None] * frequencies
    return F.pad(torch.cat([angles.sin(), angles.cos()], dim=1), (0, width % 2))


class BlockNorm(nn.LayerNorm):
    """A residual block's norm: on its input (pre-norm), or on its sum (post-norm)."""

    def __init__(self, width: int, *, pre: bool) -> None:
        super().__init__(width)
        self._pre = pre

    def enter(self, tokens: Tensor) -> Tensor:
        return self(tokens) if self._pre else tokens

    def leave(self, tokens: Tensor, computed: Tensor, rate: float = 0.0) -> Tensor:
        tokens = add_with_dropout(tokens, computed, rate)
        return tokens if self._pre else self(tokens)


class FeedForward(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.expand = nn.Linear(shape.width, shape.ffn_width)
        self.output = nn.Linear(shape.ffn_width, shape.width)
        self._activation = F.gelu if shape.activation == "gelu" else torch.relu_

    def forward(self, tokens: Tensor, rate: float = 0.0) -> Tensor:
        return self.output(dropout(self._activation(self.expand(tokens)), rate))


class _Layer(nn.Module):
    def __init__(self, shape: Architecture, *, pre: bool) -> None:
        super().__init__()
        self.attention_norm = BlockNorm(shape.width, pre=pre)
        self.attention = SelfAttention(shape.width)
        self.feed_forward_norm = BlockNorm(shape.width, pre=pre)
        self.feed_forward = FeedForward(shape)

    def attend_to_itself(self, tokens: Tensor, packing: Packing, rates: Dropouts, *, causal: bool) -> Tensor:
        attended = self.attention(self.attention_norm.enter(tokens), packing, rates.attention, causal=causal)
        return self.attention_norm.leave(tokens, attended, rates.hidden)

    def feed(self, tokens: Tensor, rates: Dropouts) -> Tensor:
        fed = self.feed_forward(self.feed_forward_norm.enter(tokens), rates.activation)
        return self.feed_forward_norm.leave(tokens, fed, rates.hidden)


class EncoderLayer(_Layer):
    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape, pre=shape.encoder_is_pre_norm)

    def forward(self, tokens: Tensor, packing: Packing, rates: Dropouts) -> Tensor:
        return self.feed(self.attend_to_itself(tokens, packing, rates, causal=False), rates)


class DecoderLayer(_Layer):
    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape, pre=shape.decoder_is_pre_norm)
        self.cross_attention_norm = BlockNorm(shape.width, pre=shape.decoder_is_pre_norm)
        self.cross_attention = CrossAttention(shape.width)

    def forward(self, tokens: Tensor, packing: Packing, memory: Tensor, source: Packing, rates: Dropouts) -> Tensor:
        tokens = self.attend_to_itself(tokens, packing, rates, causal=True)
        attended = self.cross_attention(
            self.cross_attention_norm.enter(tokens), packing, memory, source, rates.attention
        )
        return self.feed(self.cross_attention_norm.leave(tokens, attended, rates.hidden), rates)
