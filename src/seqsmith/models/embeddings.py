"""First embeddings for tokens that are added to a trained table."""

import torch
from torch import Tensor

_MIXED_ROWS = 32


def fresh_rows(table: Tensor, count: int) -> Tensor:
    """Random rows with the table's own mean and covariance.

    Rows near the mean alone are all but identical, and too short ever to win the softmax against trained ones.
    """
    generator, mean = torch.Generator().manual_seed(len(table)), table.mean(0)
    mixed = sum(table[torch.randint(len(table), (count,), generator=generator)] - mean for _ in range(_MIXED_ROWS))
    return mean + mixed / _MIXED_ROWS**0.5
