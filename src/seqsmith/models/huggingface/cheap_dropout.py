"""Give a Hugging Face model our cheap dropout for the length of a `with` block, on this thread only."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from seqsmith.models.dropout import dropout


class CheapDropout(TorchFunctionMode):
    def __init__(self, strength: float) -> None:
        """A `strength` of zero takes the same path but drops nothing, to compare it with the plain one."""
        super().__init__()
        self._strength = strength

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is F.dropout and kwargs["training"] and kwargs["p"] < 1:
            return dropout(args[0], kwargs["p"] * self._strength)
        if func is F.scaled_dot_product_attention and kwargs.get("dropout_p") and not kwargs.get("enable_gqa"):
            return self._attention(*args, **kwargs)
        return func(*args, **kwargs)

    def _attention(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        attn_mask: Tensor | None = None,
        *,
        dropout_p: float,
        is_causal: bool = False,
        scale: float | None = None,
    ) -> Tensor:
        scores = (query * (query.shape[-1] ** -0.5 if scale is None else scale)) @ key.mT
        if is_causal:
            attn_mask = torch.ones(scores.shape[-2:], dtype=torch.bool, device=scores.device).tril_()
        if attn_mask is not None:
            added = torch.where(attn_mask, 0.0, -torch.inf) if attn_mask.dtype == torch.bool else attn_mask
            scores = scores.add_(added)
        return dropout(scores.softmax(-1), dropout_p * self._strength) @ value
