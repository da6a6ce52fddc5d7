"""The learning rate at each step: warm-up, then constant and linear decay, or the inverse square root."""

from dataclasses import dataclass

# The share of a budget that passes before decay starts.
CONSTANT_SHARE = 0.3


@dataclass
class Schedule:
    kind: str
    peak: float
    warmup: int
    decay_start: int | None = None  # the last step at the full rate
    end: int | None = None  # the last step of all
    level: float = 1.0

    def next_rate(self, step: int) -> float:
        """The rate for `step`, counted from 1. Call it once for each step, in order."""
        warming = min(1.0, step / max(1, self.warmup))
        if self.kind == "inverse-sqrt":
            return self.peak * min(warming, (max(1, self.warmup) / step) ** 0.5)
        if self.decay_start is not None and self.end is not None and step > self.decay_start:
            # A straight line from the present level to zero, so that moving the end causes no jump.
            self.level *= 1 - 1 / (self.end - step + 2)
        return self.peak * warming * self.level
