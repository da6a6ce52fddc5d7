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
    longest_source: int | None = None

    @classmethod
    def fit(cls, source_lengths: np.ndarray, target_lengths: np.ndarray) -> "LengthCap":
        ratio = round(_RATIO_MARGIN * float(target_lengths.mean() / source_lengths.mean()), 3)
        extra = max(0, math.ceil((target_lengths - ratio * source_lengths).max())) + _SPARE_TOKENS
        return cls(ratio, extra, int(target_lengths.max()), int(source_lengths.max()))

    @property
    def most(self) -> int:
        return 2 * self.longest + _SPARE_TOKENS

    def is_unusual(self, source_length: int) -> bool:
        return source_length > _RATIO_MARGIN * (self.longest_source or math.inf) + 2

    def for_source(self, length: int) -> int:
        return min(self.most, math.ceil(self.ratio * length) + self.extra)
