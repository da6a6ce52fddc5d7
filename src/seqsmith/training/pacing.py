"""Decide the steps at which decay starts and training ends, from the budget or from a plateau."""

import math
import time
from dataclasses import dataclass

from seqsmith.training.schedule import CONSTANT_SHARE, Schedule

_PLATEAU_DECAY_SHARE = 0.35
_LEAST_LOSS_GAIN = 0.01


class Clock:
    """Seconds that the run has taken: in this command, and in those before it."""

    def __init__(self, started: float) -> None:
        self._started = started
        self.earlier = 0.0

    @property
    def seconds(self) -> float:
        return self.earlier + time.monotonic() - self._started


@dataclass
class Plateau:
    """Counts validations with neither a better score nor a clearly lower loss."""

    best_score: float | None = None
    best_loss: float | None = None
    waited: int = 0

    def observe(self, score: float, loss: float) -> None:
        better = self.best_score is None or score > self.best_score
        lower = self.best_loss is None or loss < self.best_loss * (1 - _LEAST_LOSS_GAIN)
        self.best_score = score if better else self.best_score
        self.best_loss = loss if lower else self.best_loss
        self.waited = 0 if better or lower else self.waited + 1


class Pacer:
    def __init__(self, schedule: Schedule, clock: Clock, steps: int | None, seconds: float | None) -> None:
        self._schedule, self._clock, self._steps, self._seconds = schedule, clock, steps, seconds
        self._step_seconds: float | None = None
        self._timed_steps = 0
        self.closing_seconds = 0.0  # what must be left for the work after the last step

    def start(self) -> None:
        if self._steps and self._schedule.end is None:
            self._schedule.decay_start, self._schedule.end = int(self._steps * CONSTANT_SHARE), self._steps

    def after_step(self, step: int, took: float) -> None:
        """With a time budget, aim the schedule at the last step that the clock still allows."""
        self._timed_steps += 1
        weight = max(1 / max(1, self._timed_steps - 1), 0.02)
        self._step_seconds = weight * took + (1 - weight) * (self._step_seconds or 0)
        if self._seconds is None:
            return
        schedule, window = self._schedule, self._seconds - min(self.closing_seconds, self._seconds / 2)
        affordable = max(0, math.floor((window - self._clock.seconds) / self._step_seconds))
        if self._timed_steps == 1 and self._clock.seconds < window:
            affordable = max(1, affordable)  # a first step is slow, and no guide
        schedule.end = min(step + affordable, self._steps or step + affordable)
        if self._clock.seconds >= window * CONSTANT_SHARE:
            schedule.decay_start = step if schedule.decay_start is None else min(step, schedule.decay_start)

    def at_plateau(self, step: int) -> None:
        """With a budget, stop now. Without one, decay first: it gains more than the steps before did."""
        schedule = self._schedule
        if self._steps or self._seconds or schedule.kind != "wsd":
            schedule.end = step
        elif schedule.end is None:
            schedule.decay_start, schedule.end = step, step + math.ceil(step * _PLATEAU_DECAY_SHARE)

    def has_time_for(self, seconds: float) -> bool:
        return self._seconds is None or self._clock.seconds + seconds + self.closing_seconds < self._seconds

    def seconds_left(self, step: int) -> float | None:
        if self._schedule.end is None or self._step_seconds is None:
            return None
        return (self._schedule.end - step) * self._step_seconds + self.closing_seconds
