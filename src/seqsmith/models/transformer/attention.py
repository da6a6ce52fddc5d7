"""Multi-head attention on packed tokens."""

from contextlib import nullcontext

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from seqsmith.models.dropout import dropout
from seqsmith.models.transformer.packing import Packing

# Up to this many keys, two batched products beat PyTorch's fused CPU kernel, by twice on rows of words.
LONGEST_FOR_PRODUCTS = 192


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, rate: float = 0.0, *, causal: bool = False
) -> Tensor:
    """Scaled dot-product attention on (rows, heads, length, head width). `mask` is added to the scores."""
    rows, heads, length, width = queries.shape
    with torch.autocast("cpu", enabled=False) if torch.is_autocast_enabled("cpu") else nullcontext():
        if queries.device.type != "cpu" or keys.shape[2] > LONGEST_FOR_PRODUCTS:
            mask = None if mask is None else mask.to(queries.dtype)
            return F.scaled_dot_product_attention(queries, keys, values, mask, rate, is_causal=causal)
        if causal:
            mask = queries.new_full((length, length), -torch.inf).triu_(1)
        else:
            mask = queries.new_zeros(1, 1) if mask is None else mask.flatten(0, 1)
        # The keys come first: over a short last dimension, softmax is not vectorised.
        scores = torch.add(mask.mT, torch.bmm(keys.flatten(0, 1), queries.flatten(0, 1).mT), alpha=width**-0.5)
        return torch.bmm(dropout(scores.softmax(1), rate).mT, values.flatten(0, 1)).view(rows, heads, length, width)


class SelfAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query_key_value = _projection(width, parts=3)
        self.output = _output(width)

    def forward(self, tokens: Tensor, packing: Packing, rate: float, *, causal: bool) -> Tensor:
        queries, keys, values = packing.to_heads(self.query_key_value(tokens), parts=3)
        # Padding is on the right, so a causal mask already hides it from every real token.
        mask = None if causal else packing.padding_mask
        return self.output(packing.from_heads(attend(queries, keys, values, mask, rate, causal=causal)))


class CrossAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = _projection(width, parts=1)
        self.key_value = _projection(width, parts=2)
        self.output = _output(width)

    def forward(self, tokens: Tensor, packing: Packing, memory: Tensor, memory_packing: Packing, rate: float) -> Tensor:
        (queries,) = packing.to_heads(self.query(tokens), parts=1)
        keys, values = memory_packing.to_heads(self.key_value(memory), parts=2)
        return self.output(packing.from_heads(attend(queries, keys, values, memory_packing.padding_mask, rate)))


def _projection(width: int, parts: int) -> nn.Linear:
    """Several square projections as one product, each initialised as fairseq does one that stands alone."""
    linear = nn.Linear(width, parts * width)
    for part in linear.weight.detach().chunk(parts):
        nn.init.xavier_uniform_(part, 2**-0.5)
    return linear


def _output(width: int) -> nn.Linear:
    linear = nn.Linear(width, width)
    nn.init.xavier_uniform_(linear.weight)
    nn.init.zeros_(linear.bias)
    return linear
