"""The learning rate at each step: warm-up, then constant and linear decay, constant, or the inverse square root."""

from dataclasses import dataclass, field
from typing import Self

from seqsmith.settings.plan import Recipe

# The share of a budget that passes before decay starts.
CONSTANT_SHARE = 0.3
_MOST_REWARMING_STEPS = 50


@dataclass
class Course:
    """The part of a schedule that is decided as the run goes."""

    decay_start: int | None = None  # the last step at the full rate
    end: int | None = None  # the last step of all
    level: float = 1.0
    rewarmed_at: int | None = None


@dataclass
class Schedule:
    kind: str
    peak: float
    warmup: int
    warmup_from: float = 0.0
    course: Course = field(default_factory=Course)

    @classmethod
    def of(cls, recipe: Recipe) -> Self:
        return cls(recipe.schedule, recipe.lr, recipe.warmup, recipe.warmup_from)

    def next_rate(self, step: int) -> float:
        """The rate for `step`, counted from 1. Call it once for each step, in order."""
        course, warmup = self.course, max(1, self.warmup)
        if self.kind == "inverse-sqrt":
            done = step - 1  # as fairseq counts
            rising = self.warmup_from + done * (self.peak - self.warmup_from) / warmup
            return rising if done < warmup else self.peak * (warmup / done) ** 0.5
        warming = min(1.0, step / warmup)
        if self.kind == "constant":
            return self.peak * warming
        if course.rewarmed_at is not None:
            warming = min(warming, (step - course.rewarmed_at) / min(warmup, _MOST_REWARMING_STEPS))
        if course.decay_start is not None and course.end is not None and step > course.decay_start:
            # A straight line from the present level to zero, so that moving the end causes no jump.
            course.level *= 1 - 1 / (course.end - step + 2)
        return self.peak * warming * course.level

    def reopen(self, step: int, share_used: float) -> None:
        """For a new budget: take the level that a run with that budget would have had by now."""
        course, level = self.course, max(0.0, min(1.0, (1 - share_used) / (1 - CONSTANT_SHARE)))
        if level > course.level:
            course.rewarmed_at = step
        course.decay_start, course.end, course.level = None, None, level
