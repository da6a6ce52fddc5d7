"""First embeddings for tokens that are added to a trained table."""

import torch
from torch import Tensor

_MIXED_ROWS = 8


def fresh_rows(table: Tensor, count: int) -> Tensor:
    """Each is the mean of a few rows. So new tokens differ from each other, and none outscores all the old ones."""
    generator = torch.Generator().manual_seed(len(table))
    return table[torch.randint(len(table), (count, _MIXED_ROWS), generator=generator)].mean(1)
