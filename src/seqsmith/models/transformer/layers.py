"""The encoder's and the decoder's layers, and the positions. Tensors here are (tokens, width)."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from seqsmith.models.dropout import add_with_dropout
from seqsmith.models.transformer.attention import CrossAttention, SelfAttention
from seqsmith.models.transformer.packing import Packing
from seqsmith.settings.plan import Architecture

_FIRST_POSITION = 2


def sinusoids(length: int, width: int) -> Tensor:
    """Positions as fairseq and M2M100 have them: all sines, then all cosines, counted from 2."""
    half = width // 2
    frequencies = torch.exp(torch.arange(half) * (-math.log(10000) / max(1, half - 1)))
    angles = torch.arange(_FIRST_POSITION, _FIRST_POSITION + length)[:, None] * frequencies
    return F.pad(torch.cat([angles.sin(), angles.cos()], dim=1), (0, width % 2))


class FeedForward(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.expand = nn.Linear(shape.width, shape.ffn_width)
        self.output = nn.Linear(shape.ffn_width, shape.width)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.output(self.expand(tokens).relu_())


class EncoderLayer(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(shape.width)
        self.attention = SelfAttention(shape.width)
        self.feed_forward_norm = nn.LayerNorm(shape.width)
        self.feed_forward = FeedForward(shape)

    def forward(self, tokens: Tensor, packing: Packing, dropout: float) -> Tensor:
        attended = self.attention(self.attention_norm(tokens), packing, causal=False)
        tokens = add_with_dropout(tokens, attended, dropout)
        return add_with_dropout(tokens, self.feed_forward(self.feed_forward_norm(tokens)), dropout)


class DecoderLayer(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(shape.width)
        self.attention = SelfAttention(shape.width)
        self.cross_attention_norm = nn.LayerNorm(shape.width)
        self.cross_attention = CrossAttention(shape.width)
        self.feed_forward_norm = nn.LayerNorm(shape.width)
        self.feed_forward = FeedForward(shape)

    def forward(
        self, tokens: Tensor, packing: Packing, memory: Tensor, memory_packing: Packing, dropout: float
    ) -> Tensor:
        attended = self.attention(self.attention_norm(tokens), packing, causal=True)
        tokens = add_with_dropout(tokens, attended, dropout)
        attended = self.cross_attention(self.cross_attention_norm(tokens), packing, memory, memory_packing)
        tokens = add_with_dropout(tokens, attended, dropout)
        return add_with_dropout(tokens, self.feed_forward(self.feed_forward_norm(tokens)), dropout)
