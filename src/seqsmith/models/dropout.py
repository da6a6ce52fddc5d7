"""Dropout that draws one random number a call on the CPU, where drawing a whole mask costs fifty additions.

A mask is a window, at a random offset, into one long fixed run of independent draws.
"""

from functools import lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

_OFFSETS = 1 << 20


def dropout(values: Tensor, rate: float) -> Tensor:
    if not rate:
        return values
    return values * _mask(values, rate) if values.device.type == "cpu" else F.dropout(values, rate)


def add_with_dropout(residual: Tensor, values: Tensor, rate: float) -> Tensor:
    if not rate or values.device.type != "cpu":
        return residual + dropout(values, rate)
    return torch.addcmul(residual, values, _mask(values, rate))


def _mask(values: Tensor, rate: float) -> Tensor:
    size = values.numel()
    offset = int(torch.randint(_OFFSETS, ()))
    return _draws(rate, 1 << (_OFFSETS + size).bit_length())[offset : offset + size].view(values.shape)


@lru_cache(maxsize=8)
def _draws(rate: float, length: int) -> Tensor:
    """A longer run starts with the shorter one, so a mask does not depend on the sizes asked for before."""
    kept = np.random.default_rng(0).random(length, dtype=np.float32) >= rate
    return torch.from_numpy(kept * np.float32(1 / (1 - rate)))
