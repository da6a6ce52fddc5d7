"""The encoder's and the decoder's layers. Tensors here are (tokens, width)."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from seqsmith.models.dropout import add_with_dropout, dropout
from seqsmith.models.transformer.attention import CrossAttention, SelfAttention
from seqsmith.models.transformer.packing import Packing
from seqsmith.settings.plan import Architecture, Side


class Dropouts(NamedTuple):
    hidden: float = 0.0
    attention: float = 0.0
    activation: float = 0.0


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
    def __init__(self, side: Side, activation: str) -> None:
        super().__init__()
        self.expand = nn.Linear(side.width, side.ffn_width)
        self.output = nn.Linear(side.ffn_width, side.width)
        self._activation = F.gelu if activation == "gelu" else torch.relu_

    def forward(self, tokens: Tensor, rate: float) -> Tensor:
        return self.output(dropout(self._activation(self.expand(tokens)), rate))


class _Layer(nn.Module):
    def __init__(self, side: Side, activation: str) -> None:
        super().__init__()
        self.attention_norm = BlockNorm(side.width, pre=side.is_pre_norm)
        self.attention = SelfAttention(side.width)
        self.feed_forward_norm = BlockNorm(side.width, pre=side.is_pre_norm)
        self.feed_forward = FeedForward(side, activation)

    def attend_to_itself(self, tokens: Tensor, packing: Packing, rates: Dropouts, *, causal: bool) -> Tensor:
        attended = self.attention(self.attention_norm.enter(tokens), packing, rates.attention, causal=causal)
        return self.attention_norm.leave(tokens, attended, rates.hidden)

    def feed(self, tokens: Tensor, rates: Dropouts) -> Tensor:
        fed = self.feed_forward(self.feed_forward_norm.enter(tokens), rates.activation)
        return self.feed_forward_norm.leave(tokens, fed, rates.hidden)


class EncoderLayer(_Layer):
    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape.encoder, shape.activation)

    def forward(self, tokens: Tensor, packing: Packing, rates: Dropouts) -> Tensor:
        return self.feed(self.attend_to_itself(tokens, packing, rates, causal=False), rates)


class DecoderLayer(_Layer):
    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape.decoder, shape.activation)
        self.cross_attention_norm = BlockNorm(shape.decoder.width, pre=shape.decoder.is_pre_norm)
        self.cross_attention = CrossAttention(shape.decoder.width, shape.encoder.width)

    def forward(self, tokens: Tensor, packing: Packing, memory: Tensor, source: Packing, rates: Dropouts) -> Tensor:
        tokens = self.attend_to_itself(tokens, packing, rates, causal=True)
        attended = self.cross_attention(
            self.cross_attention_norm.enter(tokens), packing, memory, source, rates.attention
        )
        return self.feed(self.cross_attention_norm.leave(tokens, attended, rates.hidden), rates)
