"""The output layer and the smoothed loss together, a block of rows at a time: full logits never exist."""

from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

# Logits in a block: on a CPU they should stay in cache; a GPU wants few, large kernels.
_CPU_BLOCK, _GPU_BLOCK = 1 << 21, 1 << 27
_FEWEST_ROWS = 128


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
    size = max(
        _FEWEST_ROWS, weight.shape[1] // 2, (_CPU_BLOCK if hidden.device.type == "cpu" else _GPU_BLOCK) // len(weight)
    )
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
    cast_hidden, cast_weight = hidden.to(dtype), weight.to(dtype)
    for rows in _blocks(hidden, weight):
        logits = cast_hidden[rows] @ cast_weight.T
        probabilities = logits.softmax(-1, dtype=weight.dtype)
        # The largest probability cannot underflow, so it gives the normalizer without a second exponential.
        normalizers[rows] = logits.amax(-1) - probabilities.amax(-1).log()
        gold[rows] = logits.gather(1, targets[rows, None]).squeeze(1)
        probabilities = probabilities.to(dtype)
        hidden_grad[rows] = probabilities @ cast_weight
        if not weight.requires_grad:
            continue
        if dtype == weight.dtype:
            weight_grad.addmm_(probabilities.T, hidden[rows])
        else:
            weight_grad += probabilities.T @ cast_hidden[rows]
    return normalizers, gold, hidden_grad, weight_grad
