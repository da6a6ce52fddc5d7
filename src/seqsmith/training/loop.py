"""The training loop: step, validate, save."""

import time
from contextlib import nullcontext
from typing import Any, Protocol

import torch

from seqsmith.data.batching import BatchOrder, group_by_length
from seqsmith.data.corpus import Corpus
from seqsmith.findings import UserError
from seqsmith.runs.checkpoints import Checkpoint
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.journal import Event, append_event, drop_events_after
from seqsmith.settings.plan import Recipe
from seqsmith.settings.values import Interval, parse_duration
from seqsmith.training.averaging import WeightAverage
from seqsmith.training.meter import Meter
from seqsmith.training.optimizer import Optimizer
from seqsmith.training.pacing import Clock, Pacer
from seqsmith.training.schedule import Schedule
from seqsmith.training.state import TrainingState
from seqsmith.training.stopping import StopRequest
from seqsmith.training.update import Updater
from seqsmith.training.validation import Validation, Validator

_REPORT_STEPS, _REPORT_SECONDS = 50, 30
_LONGEST_SKIP_STREAK = 20
_EXIT_SECONDS = 1.5


class Observer(Protocol):
    def event(self, event: Event) -> None: ...

    def progress(self, step: int, seconds: float, seconds_left: float | None, means: dict[str, float]) -> None: ...


def _diverged(sign: str) -> UserError:
    return UserError(
        "diverged", f"Training diverged: {sign}.", "Train again with a lower --lr, or with --precision fp32."
    )


class Trainer:
    def __init__(
        self, folder: RunFolder, recipe: Recipe, corpus: Corpus, validator: Validator, clock: Clock, observer: Observer
    ) -> None:
        self._folder, self._recipe, self._corpus = folder, recipe, corpus
        self._validator, self._clock, self._observer = validator, clock, observer
        predictor = validator.predictor
        network = predictor.network
        self._order = BatchOrder(
            corpus.costs, recipe.seed, tokens=recipe.batch_tokens, rows=recipe.batch_size, padded=network.pads
        )
        optimizer = Optimizer(network, recipe.optimizer, recipe.weight_decay)
        self.state = TrainingState(
            Updater(network, optimizer, predictor.hardware, recipe.label_smoothing, recipe.clip_norm),
            WeightAverage(optimizer.parameters) if recipe.average else None,
            Schedule(recipe.schedule, recipe.lr, recipe.warmup),
            clock,
        )
        limits = [recipe.steps, recipe.epochs and recipe.epochs * self._order.steps_per_epoch]
        seconds = parse_duration(recipe.time) if recipe.time else None
        self._pacer = Pacer(self.state.schedule, clock, min(filter(None, limits), default=None), seconds)
        self._meter = Meter()
        self._rate = self._save_seconds = 0.0
        self._skip_streak = 0

    def train(self, latest: Checkpoint | None, stop: StopRequest) -> bool:
        """Train to the end, or until asked to stop. Returns whether the end was reached."""
        self._start(latest)
        eval_every, save_every = (Interval.parse(self._recipe.eval_every), Interval.parse(self._recipe.save_every))
        validated_at = saved_at = self._clock.seconds
        while not self._at_end:
            self._step()
            if self._at_end:
                break
            validation = None
            if self._is_due(eval_every, validated_at) and self._pacer.has_time_for(2 * self._validator.seconds):
                validation, validated_at = self._validate(), self._clock.seconds
                self._watch_for_plateau(validation)
            if self._at_end:
                return self._finish(validation)
            if self._is_best(validation) or self._is_due(save_every, saved_at) or stop.signal:
                self._save(validation)
                saved_at = self._clock.seconds
            if stop.signal:
                return False
        return self._finish(None)

    @property
    def _at_end(self) -> bool:
        end = self.state.schedule.end
        return end is not None and self.state.progress.step >= end

    def _start(self, latest: Checkpoint | None) -> None:
        torch.manual_seed(self._recipe.seed)
        if latest:
            self.state.restore(latest)
        drop_events_after(self._folder.metrics_file, latest.step if latest else -1)
        probe = self._validator.probe()
        if not latest:
            self._emit("valid", **probe.metrics, **probe.details)
        self._pacer.start()
        self._reserve_closing_time()

    def _step(self) -> None:
        started, state = time.monotonic(), self.state
        rows = self._order.rows_at(state.progress.step)
        groups = group_by_length(self._corpus.costs[rows], self._recipe.micro_batch_tokens)
        state.progress.step += 1
        self._rate = state.schedule.next_rate(state.progress.step)
        update = state.updater([self._corpus.batch(rows[group]) for group in groups], self._rate)
        if state.average:
            state.average.update(state.progress.step)
        self._count_skip(update.skipped)

        step, took = state.progress.step, time.monotonic() - started
        self._meter.add(update, took)
        self._pacer.after_step(step, took)
        self._observer.progress(step, self._clock.seconds, self._pacer.seconds_left(step), self._meter.means())
        if step % _REPORT_STEPS == 0 or self._meter.seconds > _REPORT_SECONDS:
            self._report()

    def _count_skip(self, skipped: bool) -> None:
        self.state.progress.skipped_steps += skipped
        self._skip_streak = self._skip_streak + 1 if skipped else 0
        if self._skip_streak >= _LONGEST_SKIP_STREAK:
            raise _diverged(f"the loss was not finite for {self._skip_streak} steps in a row")

    def _report(self) -> None:
        if self._meter.steps:
            self._emit("train", **self._meter.means(), lr=self._rate, skipped_steps=self.state.progress.skipped_steps)
        self._meter = Meter()

    def _validate(self, *, averaged: bool = False) -> Validation:
        self._report()
        validation = self._validator()
        self._reserve_closing_time()
        self._emit(
            "valid", **validation.metrics, best=self._is_best(validation), averaged=averaged, **validation.details
        )
        return validation

    def _watch_for_plateau(self, validation: Validation) -> None:
        state = self.state
        if validation.merit:
            state.plateau.observe(validation.merit[0], validation.metrics["loss"])
        if self._recipe.patience and state.plateau.waited >= self._recipe.patience:
            ended_before = state.schedule.end
            self._pacer.at_plateau(state.progress.step)
            if state.schedule.end != ended_before:
                self._emit("plateau", waited=state.plateau.waited, end=state.schedule.end)

    def _finish(self, validation: Validation | None) -> bool:
        """The last checkpoint holds the weights or their average, whichever validates better."""
        validation, averaged = validation or self._validate(), False
        average = self.state.average
        if average:
            self._note_best(validation)
            with average.applied():
                of_average = self._validate(averaged=True)
            if (of_average.merit or []) > (validation.merit or []):
                validation, averaged = of_average, True
        if not (validation.merit or self.state.progress.best_merit):
            raise _diverged("the validation loss is not finite")
        with average.applied() if average and averaged else nullcontext():
            self._save(validation, averaged=averaged)
        return True

    def _is_best(self, validation: Validation | None) -> bool:
        return bool(validation and validation.merit and validation.merit > (self.state.progress.best_merit or []))

    def _note_best(self, validation: Validation | None) -> None:
        if validation and self._is_best(validation):
            self.state.progress.best_merit = validation.merit

    def _is_due(self, interval: Interval, last: float) -> bool:
        return interval.is_due(self.state.progress.step, self._order.steps_per_epoch, self._clock.seconds - last)

    def _save(self, validation: Validation | None, *, averaged: bool = False) -> None:
        started, step, schedule = time.monotonic(), self.state.progress.step, self.state.schedule
        self._note_best(validation)
        metrics, merit = (validation.metrics, validation.merit) if validation else ({}, None)
        checkpoints = self._folder.checkpoints
        checkpoints.write(
            self.state.files(), step=step, epoch=self._epoch, metrics=metrics, merit=merit, averaged=averaged
        )
        if isinstance(self._recipe.keep, int):
            checkpoints.prune(self._recipe.keep)
        decay = {"start": schedule.decay_start, "end": schedule.end}
        self._folder.update_record(step=step, seconds=round(self._clock.seconds, 2), decay=decay)
        self._save_seconds = time.monotonic() - started

    def _reserve_closing_time(self) -> None:
        validations = 1 + bool(self.state.average) + self._validator.later_validations
        self._pacer.closing_seconds = 1.4 * (validations * self._validator.seconds + self._save_seconds) + _EXIT_SECONDS

    @property
    def _epoch(self) -> float:
        return round(self.state.progress.step / self._order.steps_per_epoch, 6)

    def _emit(self, kind: str, **values: Any) -> None:
        when = {"step": self.state.progress.step, "epoch": self._epoch, "seconds": round(self._clock.seconds, 2)}
        event = {"event": kind, **when, **values}
        append_event(self._folder.metrics_file, event)
        self._observer.event(event)
