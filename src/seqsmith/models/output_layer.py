"""The output layer outside training, which is most of what decoding computes."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

_FEWEST_TO_PACK = 1 << 18  # weights
_USUAL_HYPOTHESES = 256


def exact_logits(hidden: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """In the weights' own precision: rounded to bf16, logits change up to a tenth of GPT-2's best tokens."""
    with torch.autocast(hidden.device.type, enabled=False):
        return F.linear(hidden.to(weight.dtype), weight, bias)


def logits_by(weight: Tensor) -> Callable[[Tensor], Tensor]:
    """`exact_logits` for many steps. PyTorch's usual product would rearrange the whole table at each of them."""
    can_pack = torch.backends.mkl.is_available() and hasattr(torch.ops.mkldnn, "_reorder_linear_weight")  # on x86
    if not (can_pack and weight.is_cpu) or weight.dtype != torch.float32 or weight.numel() < _FEWEST_TO_PACK:
        return partial(exact_logits, weight=weight)
    packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), _USUAL_HYPOTHESES)
    return lambda hidden: torch.ops.mkldnn._linear_pointwise(hidden, packed, None, "none", [], "")
