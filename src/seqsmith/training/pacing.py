"""Decide the steps at which warm-up ends, decay starts and training ends, from the budget or from a plateau."""

import math
import sys
import time
from dataclasses import dataclass

from seqsmith.training.schedule import CONSTANT_SHARE, Schedule

_PLATEAU_DECAY_SHARE = 0.35
_LEAST_LOSS_GAIN = 0.01
_WARMUP_UNTIL_TIMED = 1000  # steps; a cautious guess, for the first two
_SLOWEST_STEP = 4  # times the usual one; more is a stall, which says little of the steps to come
_DOUBTFUL_RESERVE, _BETWEEN_DOUBTS = 1 / 3, 1 / 5  # shares of the budget
_SHARE_BESIDE_STEPS = 0.2


@dataclass
class Clock:
    """Seconds that the run has taken: in this command, and in those before it."""

    started: float  # by time.monotonic
    earlier: float | None = None  # not known until the checkpoint is
    ends_process: bool = True

    @property
    def seconds(self) -> float:
        return (self.earlier or 0.0) + time.monotonic() - self.started


@dataclass
class Plateau:
    """Counts validations with neither a better score nor a clearly lower loss."""

    best_score: float | None = None
    best_loss: float | None = None
    waited: int = 0

    def observe(self, score: float, minus_loss: float | None = None) -> None:
        better = self.best_score is None or score > self.best_score
        self.best_score = score if better else self.best_score
        lower = minus_loss is not None and -minus_loss < (self.best_loss or math.inf) * (1 - _LEAST_LOSS_GAIN)
        self.best_loss = -minus_loss if lower and minus_loss is not None else self.best_loss
        self.waited = 0 if better or lower else self.waited + 1


class Pacer:
    """It reads no clock of its own: it is told the time that all the ranks agree on."""

    def __init__(self, schedule: Schedule, steps: int | None, seconds: float | None) -> None:
        self._schedule, self._course, self._steps, self._seconds = schedule, schedule.course, steps, seconds
        self._step_seconds: float | None = None
        self._timed_steps, self._doubted_at = 0, -math.inf
        self.closing_seconds = 0.0  # what must be left for the work after the last step

    @property
    def budget(self) -> list[float | None]:
        return [self._steps, self._seconds]

    def start(self, step: int, now: float, *, new_budget: bool) -> None:
        course, schedule = self._course, self._schedule
        if schedule.warmup_share and (course.warmup is None or (new_budget and step < course.warmup)):
            course.warmup = self._longest_warmup if self._steps else step + _WARMUP_UNTIL_TIMED
            course.began_at = now if course.began_at is None else course.began_at
        if new_budget:
            schedule.reopen(step, max(step / (self._steps or math.inf), now / (self._seconds or math.inf)))
        if self._steps and course.end is None:
            undecayed = schedule.warmup_steps if schedule.kind == "cosine" else int(self._steps * CONSTANT_SHARE)
            course.decay_start, course.end = max(step, undecayed), self._steps

    def after_step(self, step: int, now: float, took: float) -> None:
        """With a time budget, aim the schedule at the last step that the clock still allows."""
        self._timed_steps += 1
        # A first step is slow, and no guide.
        weight = max(1 / max(1, self._timed_steps - 1), 0.02)
        took = min(took, _SLOWEST_STEP * (self._step_seconds or took))
        self._step_seconds = max(1e-6, weight * took + (1 - weight) * (self._step_seconds or 0))
        if self._seconds is None:
            return
        course, schedule = self._course, self._schedule
        window = self._seconds - min(self.closing_seconds, self._seconds / 2)
        least = int(self._timed_steps == 1 and now < window)
        affordable = max(least, math.floor((window - now) / self._step_seconds))
        course.end = min(step + affordable, self._steps or step + affordable)
        if course.began_at is not None and step < schedule.warmup_steps and self._timed_steps > 1:
            warm_at = course.began_at + schedule.warmup_share * (window - course.began_at)
            course.warmup = min(step + max(0, math.ceil((warm_at - now) / self._step_seconds)), self._longest_warmup)
        if step >= schedule.warmup_steps if schedule.kind == "cosine" else now >= window * CONSTANT_SHARE:
            course.decay_start = step if course.decay_start is None else min(step, course.decay_start)

    @property
    def _longest_warmup(self) -> int:
        return round(self._schedule.warmup_share * (self._steps or sys.maxsize))

    def doubts_reserve(self, now: float) -> bool:
        """Whether to measure it again. One stall can make it so large that no validation ever comes to correct it."""
        budget = self._seconds or math.inf
        if self.closing_seconds <= _DOUBTFUL_RESERVE * budget or now < self._doubted_at + _BETWEEN_DOUBTS * budget:
            return False
        self._doubted_at = now
        return True

    def end_at(self, step: int) -> None:
        self._course.end = step

    def at_plateau(self, step: int) -> None:
        """With a budget, stop now. Without one, decay first: it gains more than the steps before did."""
        course = self._course
        if self._steps or self._seconds or self._schedule.kind != "wsd":
            course.end = step
        elif course.end is None:
            course.decay_start, course.end = step, step + math.ceil(step * _PLATEAU_DECAY_SHARE)

    def is_over(self, step: int) -> bool:
        return self._course.end is not None and step >= self._course.end

    def has_time_until(self, moment: float) -> bool:
        return self._seconds is None or moment + self.closing_seconds < self._seconds

    def can_spare(self, seconds: float) -> bool:
        """Whether the steps keep their share of the budget, if so many seconds and the reserve go to other things."""
        return self._seconds is None or seconds + self.closing_seconds <= _SHARE_BESIDE_STEPS * self._seconds

    def seconds_left(self, step: int) -> float | None:
        if self._course.end is None or self._step_seconds is None:
            return None
        return (self._course.end - step) * self._step_seconds + self.closing_seconds
