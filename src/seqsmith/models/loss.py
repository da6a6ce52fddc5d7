"""The output layer and the smoothed loss together, a block of rows at a time: full logits never exist."""

import math
from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from seqsmith.data.few_shapes import rounded_up

# Logits in a block: on a CPU they should stay in cache; a GPU wants few, large kernels.
_CPU_BLOCK, _GPU_BLOCK = 1 << 22, 1 << 27
_FEWEST_ROWS = 128
_LN_2 = math.log(2)


def smoothed_loss(hidden: Tensor, weight: Tensor, targets: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
    """Summed cross-entropy of `hidden @ weight.T`, with PyTorch's label smoothing and without."""
    return _BlockwiseLoss.apply(hidden, weight, targets, smoothing)


def target_log_probabilities(hidden: Tensor, weight: Tensor, targets: Tensor) -> Tensor:
    pieces = [
        F.linear(hidden[rows], weight).float().log_softmax(-1).gather(1, targets[rows, None])
        for rows in _blocks(hidden, weight)
    ]
    return torch.cat(pieces).squeeze(1)


def _blocks(hidden: Tensor, weight: Tensor) -> Iterator[slice]:
    logits = _CPU_BLOCK if hidden.device.type == "cpu" else _GPU_BLOCK
    blocks = 1 + len(hidden) // max(_FEWEST_ROWS, weight.shape[1], logits // len(weight))
    size = rounded_up(1 + len(hidden) // blocks, 4)
    return (slice(start, start + size) for start in range(0, len(hidden), size))


class _BlockwiseLoss(torch.autograd.Function):
    """Makes its gradients in the forward pass, while each block's probabilities are at hand.

    The gradient of the logits is `softmax - (1 - e) * gold - e / V`. Only the softmax needs the logits:
    the other two terms are a lookup of rows and a mean over rows.
    """

    @staticmethod
    def forward(ctx: Any, hidden: Tensor, weight: Tensor, targets: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
        kind = hidden.device.type
        dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else weight.dtype
        with torch.autocast(kind, enabled=False):
            hidden = hidden.to(weight.dtype)
            normalizers, gold, hidden_grad, weight_grad = _softmax_terms(hidden, weight, targets, dtype)
            mean_row, hidden_sum = weight.mean(0), hidden.sum(0)
            nll = (normalizers - gold).sum()
            uniform = normalizers.sum() - hidden_sum @ mean_row
            hidden_grad.sub_(weight[targets], alpha=1 - smoothing).sub_(mean_row, alpha=smoothing)
            if weight.requires_grad:
                weight_grad.index_add_(0, targets, hidden, alpha=smoothing - 1)
                weight_grad.sub_(hidden_sum, alpha=smoothing / len(weight))
        ctx.save_for_backward(hidden_grad, weight_grad)
        objective = (1 - smoothing) * nll + smoothing * uniform
        ctx.mark_non_differentiable(nll)
        return objective, nll

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor | None, None, None]:
        hidden_grad, weight_grad = ctx.saved_tensors
        return hidden_grad * grads[0], weight_grad * grads[0] if ctx.needs_input_grad[1] else None, None, None


def _softmax_terms(hidden: Tensor, weight: Tensor, targets: Tensor, dtype: torch.dtype) -> tuple[Tensor, ...]:
    """Each row's log-normalizer and gold logit, and the softmax's share of both gradients."""
    normalizers, gold = hidden.new_empty(2, len(hidden))
    hidden_grad, weight_grad = (
        torch.empty_like(hidden),
        torch.zeros_like(weight if weight.requires_grad else weight[:0]),
    )
    cast_weight = weight.to(dtype)
    # A CPU would copy the block to sum it in fp32. Rounding the sum to bf16 moves a token's loss by under 0.004.
    summed_in = dtype if hidden.is_cpu and dtype == torch.bfloat16 else weight.dtype
    for rows in _blocks(hidden, weight):
        # In bits, since exp2 is twice as fast as exp on a CPU.
        logits = (hidden[rows] / _LN_2).to(dtype) @ cast_weight.T
        largest = logits.amax(-1, keepdim=True)
        gold[rows] = logits.gather(1, targets[rows, None]).squeeze(1)
        odds = logits.sub_(largest).exp2_()
        totals = odds.sum(-1, keepdim=True, dtype=summed_in).to(weight.dtype)
        normalizers[rows] = (largest + totals.log2()).squeeze(1)
        # Dividing the products is far less work than dividing the odds, but fp16 lacks the range for it.
        if dtype == torch.float16:
            odds, totals = odds.div_(totals), torch.ones_like(totals)
        hidden_grad[rows] = odds @ cast_weight / totals
        if weight.requires_grad and dtype == weight.dtype:
            weight_grad.addmm_(odds.T, hidden[rows] / totals)
        elif weight.requires_grad:
            weight_grad += odds.T @ (hidden[rows] / totals).to(dtype)
    return normalizers * _LN_2, gold * _LN_2, hidden_grad, weight_grad
