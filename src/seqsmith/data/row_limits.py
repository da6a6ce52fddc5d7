"""How long the two sides of a row may be, by the settings and by the network's table of positions."""

import sys
from dataclasses import dataclass


@dataclass(frozen=True)
class RowLimits:
    longest: int
    positions: int | None = None
    decoder_only: bool = False  # such a network reads both sides as one sequence
    prompt: int = 1  # ids that the decoder reads before the target

    def source_room(self, target_length: int) -> int:
        if self.positions is None:
            return self.longest
        return min(self.longest, self.positions - (target_length if self.decoder_only else 0))

    def target_room(self, source_length: int) -> int:
        """With its end token. Where the sides share positions, a long source gives way, down to half of them."""
        if self.positions is None:
            return sys.maxsize
        return self.positions - (min(source_length, self.positions // 2) if self.decoder_only else self.prompt - 1)
