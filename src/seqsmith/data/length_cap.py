"""How long an output may grow: far enough for every training target, with a margin."""

import math
from dataclasses import dataclass

import numpy as np

_RATIO_MARGIN = 1.25
_SPARE_TOKENS = 8


@dataclass(frozen=True)
class LengthCap:
    ratio: float
    extra: int
    longest: int  # of the training targets

    @classmethod
    def fit(cls, source_lengths: np.ndarray, target_lengths: np.ndarray) -> "LengthCap":
        ratio = round(_RATIO_MARGIN * float(target_lengths.mean() / source_lengths.mean()), 3)
        extra = max(0, math.ceil((target_lengths - ratio * source_lengths).max())) + _SPARE_TOKENS
        return cls(ratio, extra, int(target_lengths.max()))

    @property
    def most(self) -> int:
        return 2 * self.longest + _SPARE_TOKENS

    def for_source(self, length: int) -> int:
        return min(self.most, math.ceil(self.ratio * length) + self.extra)
