"""Scaled dot-product attention, on padded rows."""

from contextlib import nullcontext

import torch
import torch.nn.functional as F
from torch import Tensor

from seqsmith.models.dropout import dropout

# Up to this many keys, two batched products beat PyTorch's fused CPU kernel, by twice on rows of words.
LONGEST_FOR_PRODUCTS = 192


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, rate: float = 0.0, *, causal: bool = False
) -> Tensor:
    """On (rows, heads, length, head width). `mask` is added to the scores."""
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
