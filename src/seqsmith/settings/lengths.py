"""How long a row and an output may be."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

_RATIO_MARGIN = 1.25
_SPARE_TOKENS = 8


@dataclass(frozen=True)
class RowLimits:
    """By the settings, and by the network's table of positions."""

    longest: int
    positions: int | None = None
    decoder_only: bool = False  # such a network reads both sides as one sequence
    prompt: int = 1  # ids that the decoder reads before the target
    truncate: str = "right"  # the end at which a source is cut

    @property
    def by_model(self) -> bool:
        return self.positions is not None and self.positions <= self.longest

    def source_room(self, target_length: int) -> int:
        if self.positions is None:
            return self.longest
        return min(self.longest, self.positions - (target_length if self.decoder_only else 0))

    def target_room(self, source_length: int) -> int:
        """With its end token. Where the sides share positions, a long source gives way, down to half of them."""
        if self.positions is None:
            return sys.maxsize
        return self.positions - (min(source_length, self.positions // 2) if self.decoder_only else self.prompt - 1)


@dataclass(frozen=True)
class LengthCap:
    """An output may grow far enough for every training target, with a margin."""

    ratio: float
    extra: int
    longest: int  # of the training targets
    longest_source: int | None = None

    @classmethod
    def fit(cls, source_lengths: np.ndarray, target_lengths: np.ndarray) -> LengthCap:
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
