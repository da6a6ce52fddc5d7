"""One step of training, on all the ranks together."""

import math
import time
from dataclasses import dataclass
from typing import Any

from seqsmith.data.batches.corpus import Corpus
from seqsmith.data.batches.joining import choose_examples
from seqsmith.data.batches.order import batch_order
from seqsmith.findings import Notify
from seqsmith.ranks import Ranks
from seqsmith.settings.plan import Recipe
from seqsmith.training.gradients import Gradients
from seqsmith.training.pacing import Clock
from seqsmith.training.recovery import LONGEST_STREAK, Diverged
from seqsmith.training.state import TrainingState

_STEPS_BETWEEN_ZEROINGS = 32  # in which a momentum shrinks only thirtyfold


@dataclass(frozen=True)
class Agreed:
    """What every rank knows alike after a step, so that all make the same decisions. Times are the leader's."""

    took: float
    save_seconds: float
    signal: int
    update: dict[str, Any]  # for the observer


class Stepper:
    def __init__(
        self, state: TrainingState, corpus: Corpus, recipe: Recipe, clock: Clock, ranks: Ranks, notify: Notify
    ) -> None:
        self._state, self._corpus, self._seed, self._clock, self._ranks = state, corpus, recipe.seed, clock, ranks
        self.order = batch_order(corpus, recipe, padded=state.updater.network.pads)
        self._gradients = Gradients(state.updater, corpus, recipe, ranks, notify)
        self._joining, self._applying_seconds = recipe.join_rows, 0.0
        self._annealing = recipe.ways.annealing

    def step(self, signal: int, save_seconds: float) -> Agreed:
        # Not time.monotonic, which on Windows may not move during a whole step.
        started, state, progress = time.perf_counter(), self._state, self._state.progress
        seed = self._seed, progress.step
        rows = choose_examples(self.order.rows_at(progress.step), self._joining, seed)
        sums = self._gradients.compute(rows, seed)

        computed = time.perf_counter()
        times = self._clock.seconds, computed - started + self._applying_seconds, save_seconds
        signals, *all_times = zip(*self._ranks.gather_numbers([signal, *times]), strict=True)
        progress.seconds, took, save_seconds = (each[0] for each in all_times)
        self._gradients.add_up(sums)

        progress.step += 1
        progress.step_seconds += took
        annealed = state.annealer.factor(self._annealing, math.ceil(progress.step / self.order.steps_per_epoch))
        rate = progress.rate = state.schedule.next_rate(progress.step) * annealed
        update = state.updater.apply(sums, int(self._corpus.target_lengths[rows].sum()), rate)
        if progress.step % _STEPS_BETWEEN_ZEROINGS == 0:
            state.updater.optimizer.zero_vanishing_values()
        if state.average:
            state.average.update(progress.step)
        self._applying_seconds = time.perf_counter() - computed
        state.meter.add(update, took)
        progress.skipped_steps += update.skipped
        progress.faulty_streak = progress.faulty_streak + 1 if update.skipped and not update.overflow else 0
        if progress.faulty_streak >= LONGEST_STREAK:
            raise Diverged(progress.first_faulty_step)
        facts = {name: getattr(update, name) for name in ("nll", "objective", "tokens", "gradient_norm", "skipped")}
        scale = state.updater.scale.value if state.updater.hardware.precision == "fp16" else None
        facts |= {"rows": rows.size, "loss_scale": scale, "annealed": annealed}
        return Agreed(took, save_seconds, int(max(signals)), facts)
