"""Muon (Jordan et al., 2024): momentum whose update is made nearly orthogonal."""

from collections import defaultdict

import torch
from torch import Tensor

_MOMENTUM = 0.9
# Each (a, b, c) maps a singular value x to ax + bx³ + cx⁵, and is the minimax fit to 1 on the range that the one
# before leaves. Together they take [0.01, 1] into [0.71, 1.29].
_POLYNOMIALS = ((7.2994, -20.1711, 14.4541), (3.9054, -3.3347, 0.7484), (2.6749, -1.9562, 0.4369))


def orthogonalize(matrices: Tensor) -> Tensor:
    """Move the singular values of each of a stack of matrices near to 1, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalize(matrices.mT).mT
    gram = matrices @ matrices.mT
    # A bound on the largest squared singular value, tighter than the matrix's own norm.
    bound = torch.linalg.matrix_norm(gram, keepdim=True) * 1.02 + 1e-20
    gram /= bound
    # On a wide matrix the steps are cheaper on the small Gram matrix alone, but that needs full precision.
    on_gram = matrices.dtype == torch.float32 and matrices.shape[2] >= 2 * matrices.shape[1]
    result = None if on_gram else matrices * bound.rsqrt()
    for step, (a, b, c) in enumerate(_POLYNOMIALS, 1):
        factor = torch.baddbmm(gram, gram, gram.mT, beta=b, alpha=c)
        factor.diagonal(dim1=1, dim2=2).add_(a)
        result = factor if result is None else factor @ result
        if step < len(_POLYNOMIALS):
            gram = factor @ gram.mT @ factor.mT if on_gram else result @ result.mT
    assert result is not None
    return result.mul_(bound.rsqrt()) @ matrices if on_gram else result


class Muon:
    """Matrices of one shape are stacked, so that each product is one batched call."""

    def __init__(self, matrices: dict[str, Tensor], weight_decay: float, dtype: torch.dtype) -> None:
        self._weight_decay, self._dtype = weight_decay, dtype
        by_shape: dict[torch.Size, dict[str, Tensor]] = defaultdict(dict)
        for name, matrix in matrices.items():
            by_shape[matrix.shape][name] = matrix
        self._groups = [
            (group, next(iter(group.values())).new_zeros(len(group), *shape)) for shape, group in by_shape.items()
        ]

    def step(self, lr: float) -> None:
        for group, momentum in self._groups:
            matrices = list(group.values())
            gradients = torch.stack([torch.zeros_like(each) if each.grad is None else each.grad for each in matrices])
            momentum.lerp_(gradients, 1 - _MOMENTUM)
            updates = orthogonalize(gradients.lerp_(momentum, _MOMENTUM).to(self._dtype)).to(momentum.dtype)
            # This scale gives the update the size of AdamW's, so that one rate serves both.
            scale = 0.2 * max(momentum.shape[1:]) ** 0.5
            torch._foreach_mul_(matrices, 1 - lr * self._weight_decay)
            torch._foreach_add_(matrices, updates.unbind(), alpha=-lr * scale)

    def tensors(self) -> dict[str, Tensor]:
        return {
            f"{name}.momentum": row
            for group, momentum in self._groups
            for name, row in zip(group, momentum, strict=True)
        }
