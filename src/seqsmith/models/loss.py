"""The output layer and the smoothed loss together, a block of rows at a time: full logits never exist."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from seqsmith.data.batches.few_shapes import rounded_up
from seqsmith.models.output_layer import exact_logits, logits_by

# Logits in a block: on a CPU they should stay in cache; a GPU wants few, large kernels.
_CPU_BLOCK, _GPU_BLOCK = 1 << 22, 1 << 27
_FEWEST_ROWS = 128
_LN_2 = math.log(2)
_FILLER = -100  # a target that counts for nothing, here as in PyTorch's own loss
_FP16_ROOM = 2.0**15


def with_fillers(targets: np.ndarray, size: int) -> np.ndarray:
    return np.append(targets, np.full(size - len(targets), _FILLER))


def smoothed_loss(
    hidden: Tensor, weight: Tensor, targets: Tensor, smoothing: float, offsets: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Summed cross-entropy of `hidden @ weight.T + offsets`, with PyTorch's label smoothing and without."""
    return _BlockwiseLoss.apply(hidden, weight, targets, smoothing, offsets)


def target_log_probabilities(hidden: Tensor, weight: Tensor, targets: Tensor) -> Tensor:
    pieces = [
        exact_logits(hidden[rows], weight).float().log_softmax(-1).gather(1, targets[rows, None])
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

    The gradient of the logits is `softmax - (1 - e) * gold - e / V`. The last term needs no logits: it is a mean
    over rows.
    """

    @staticmethod
    def forward(
        ctx: Any, hidden: Tensor, weight: Tensor, targets: Tensor, smoothing: float, offsets: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        kind = hidden.device.type
        dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else weight.dtype
        with torch.autocast(kind, enabled=False):
            counts = (targets != _FILLER).to(weight.dtype)
            hidden, targets = hidden * counts[:, None], targets.clamp_min(0)
            normalizers, gold, hidden_grad, weight_grad = _logit_terms(
                hidden, weight, targets, smoothing, offsets, dtype
            )
            mean_row, hidden_sum = weight.mean(0), hidden.sum(0)
            nll = ((normalizers - gold) * counts).sum()
            uniform = (normalizers * counts).sum() - hidden_sum @ mean_row
            if offsets is not None:
                uniform -= offsets.mean() * counts.sum()
            hidden_grad.sub_(mean_row, alpha=smoothing).mul_(counts[:, None])
            weight_grad.sub_(hidden_sum, alpha=smoothing / len(weight))
        ctx.save_for_backward(hidden_grad, weight_grad)
        objective = (1 - smoothing) * nll + smoothing * uniform
        ctx.mark_non_differentiable(nll)
        return objective, nll

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor | None, None, None, None]:
        hidden_grad, weight_grad = ctx.saved_tensors
        return hidden_grad * grads[0], weight_grad * grads[0] if ctx.needs_input_grad[1] else None, None, None, None


def _logit_terms(
    hidden: Tensor, weight: Tensor, targets: Tensor, smoothing: float, offsets: Tensor | None, dtype: torch.dtype
) -> tuple[Tensor, ...]:
    """Each row's log-normalizer and gold logit, and both gradients but for their last term."""
    size, trained = len(weight), weight.requires_grad
    # A GPU's fast products need sizes that are multiples of eight.
    cast_weight = weight.to(dtype) if hidden.is_cpu else F.pad(weight.to(dtype), (0, 0, 0, -size % 8))
    normalizers, gold = hidden.new_empty(2, len(hidden))
    hidden_grad, weight_grad = torch.empty_like(hidden), weight.new_zeros(len(cast_weight) * trained, weight.shape[1])
    # A CPU would copy the block to sum it in fp32. Rounding the sum to bf16 moves a token's loss by under 0.004.
    summed_in = dtype if hidden.is_cpu and dtype == torch.bfloat16 else weight.dtype
    logits_of = logits_by(cast_weight)
    for rows in _blocks(hidden, weight):
        # In bits, since exp2 is twice as fast as exp on a CPU.
        logits, wanted = logits_of(hidden[rows] / _LN_2), targets[rows, None]
        logits[:, size:].fill_(-torch.inf)
        if offsets is not None:
            logits[:, :size].add_(offsets, alpha=1 / _LN_2)
        largest = logits.amax(-1, keepdim=True)
        gold[rows] = logits.gather(1, wanted).squeeze(1)
        odds = logits.sub_(largest).exp2_()
        totals = odds.sum(-1, keepdim=True, dtype=summed_in).to(weight.dtype)
        normalizers[rows] = (largest + totals.log2()).squeeze(1)
        # Dividing the products is far less work than dividing the odds, but fp16 lacks the range for it.
        if dtype == torch.float16:
            odds, totals = odds.div_(totals), torch.ones_like(totals)
        errors = odds.scatter_(1, wanted, (odds.gather(1, wanted) - (1 - smoothing) * totals).to(dtype))
        hidden_grad[rows] = errors @ cast_weight / totals
        if trained:
            _add_product(weight_grad, errors.T, hidden[rows] / totals)
    return normalizers * _LN_2, gold * _LN_2, hidden_grad, weight_grad[:size]


def _add_product(total: Tensor, errors: Tensor, states: Tensor) -> None:
    if errors.dtype == total.dtype:
        total.addmm_(errors, states)
    elif errors.dtype == torch.bfloat16:
        total += errors @ states.to(errors.dtype)
    else:
        # No loss scale guards this sum. Errors are at most one, so each column's own sum bounds it.
        scales = states.abs().sum(0).clamp_min(1e-20) / _FP16_ROOM
        total.addcmul_(errors @ (states / scales).to(errors.dtype), scales)
