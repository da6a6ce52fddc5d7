"""The product with the output layer's table, which is most of what a small model computes."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

_SIZES_TO_PACK = range(1 << 18, 1 << 23)  # a smaller table gains nothing, and the copy of a larger one costs memory
_USUAL_ROWS = 256


def exact_logits(hidden: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """In the weights' own precision: rounded to bf16, logits change up to a tenth of GPT-2's best tokens."""
    with torch.autocast(hidden.device.type, enabled=False):
        return F.linear(hidden.to(weight.dtype), weight, bias)


def with_bias_folded_in(hidden: Tensor, weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
    """States and a table whose plain product is the logits."""
    return F.pad(hidden, (0, 1), value=1.0), torch.cat([weight, bias.view(-1, 1)], dim=1)


def logits_by(weight: Tensor) -> Callable[[Tensor], Tensor]:
    """`exact_logits` for many blocks of rows. PyTorch's usual product would rearrange the table for each.

    A few steps of a beam search repay the packing, even for one input.
    """
    can_pack = torch.backends.mkl.is_available() and hasattr(torch.ops.mkldnn, "_reorder_linear_weight")  # on x86
    if not (can_pack and weight.is_cpu) or weight.dtype != torch.float32 or weight.numel() not in _SIZES_TO_PACK:
        return partial(exact_logits, weight=weight)
    packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), _USUAL_ROWS)
    return lambda hidden: torch.ops.mkldnn._linear_pointwise(hidden, packed, None, "none", [], "")
