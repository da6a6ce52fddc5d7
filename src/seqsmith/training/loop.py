"""The training loop: step, validate, save."""

from contextlib import nullcontext
from typing import Any

from seqsmith.data.batches.corpus import Corpus
from seqsmith.display.reporter import StepReport
from seqsmith.processes.stopping import Stopped, StopRequest
from seqsmith.ranks import Ranks
from seqsmith.runs.checkpoints import Checkpoint
from seqsmith.settings.plan import Recipe
from seqsmith.settings.values import Interval, parse_duration
from seqsmith.training.averaging import WeightAverage
from seqsmith.training.callbacks import Callback, Callbacks, asks_to_end
from seqsmith.training.cores import CoreShare
from seqsmith.training.meter import Meter
from seqsmith.training.pacing import Clock, Pacer
from seqsmith.training.recording import Recorder
from seqsmith.training.recovery import Diverged
from seqsmith.training.schedule import Schedule
from seqsmith.training.state import TrainingState
from seqsmith.training.stepping import Stepper
from seqsmith.training.update import Updater
from seqsmith.training.validation import Validation, Validator
from seqsmith.user_code.functions import FunctionFailed

_REPORT_STEPS, _REPORT_SECONDS = 50, 30
_EXIT_SECONDS = 1.0
_LONGEST_UNSAVED = 300  # seconds


class Trainer:
    def __init__(
        self,
        updater: Updater,
        recipe: Recipe,
        corpus: Corpus,
        validator: Validator,
        recorder: Recorder,
        clock: Clock,
        ranks: Ranks,
        test_rows: int,
        *,
        callbacks: Callbacks,
        always_averages: bool = False,
        may_skip_validations: bool = False,
    ) -> None:
        """The `test_rows` are scored after training by one rank, within the same budget of time.

        If it `always_averages`, the last checkpoint holds any average, even if that validates worse.
        If it `may_skip_validations`, it does so where they would take too much of its time, but for the first and last.
        """
        self._validator, self._recorder, self._clock, self._ranks = validator, recorder, clock, ranks
        average = WeightAverage(updater.optimizer.parameters) if recipe.average else None
        self._state = TrainingState(updater, average, Schedule.of(recipe))
        self._progress = self._state.progress
        self._stepper = Stepper(self._state, corpus, recipe, clock, ranks, recorder.observer.notice)
        self._steps_per_epoch = self._stepper.order.steps_per_epoch
        seconds = parse_duration(recipe.time) if recipe.time else None
        self._pacer = Pacer(self._state.schedule, recipe.step_limit(self._steps_per_epoch), seconds)
        self._eval_every, self._save_every = Interval.parse(recipe.eval_every), Interval.parse(recipe.save_every)
        self._patience, self._is_timed = recipe.patience, seconds is not None
        self._closing_validations = 1 + recipe.average + test_rows * ranks.size / validator.rows
        self._bests_are_interim, self._annealing = recipe.ways.bests_are_interim, recipe.ways.annealing
        self._always_averages, self._callbacks = always_averages, callbacks
        self._may_skip_validations = may_skip_validations
        self._untold: list[dict[str, Any]] = []  # validations that the callback has yet to hear of
        self._best_merit: list[float] = []
        self._saved_step, self._saved_at = 0, 0.0

    def train(self, latest: Checkpoint | None, best: Checkpoint | None, stop: StopRequest, cores: CoreShare) -> None:
        """Go on from `latest` to the end. Raises Stopped, once all is saved, or Diverged."""
        try:
            self._start(latest, best, stop)
            validation = None
            while not self._is_over:
                validation = self._validate_if_due(stop)
                self._end_if_rate_is_spent()
                if self._is_over:
                    break
                self._save_if_due(validation)
                self._tell_of_validations()
                if self._is_over:
                    break
                validation = None
                self._step(stop)
                cores.look_if_due()
            if not self._progress.closed:
                self._close(validation, stop)
                self._tell_of_validations()
        except (Stopped, FunctionFailed):
            self._save_before_leaving()
            raise
        finally:
            self._recorder.wait()

    @property
    def _is_over(self) -> bool:
        return self._pacer.is_over(self._progress.step)

    def _start(self, latest: Checkpoint | None, best: Checkpoint | None, stop: StopRequest) -> None:
        progress = self._progress
        if latest:
            self._state.restore(latest)
        progress.step_seconds = progress.step_seconds or progress.seconds  # earlier releases did not count them
        self._recorder.keep_events(progress.events)
        if self._clock.earlier is None:
            self._clock.earlier = progress.seconds
        self._best_merit, self._saved_step = (best and best.merit) or [], progress.step
        if not latest or self._is_timed:
            probe = self._validator.probe(stop)
            if probe and not latest:
                self._emit("valid", **probe.metrics, **probe.details)
        self._saved_at = progress.seconds = self._ranks.gather_numbers([self._clock.seconds])[0][0]
        progress.validated_at = progress.validated_at or progress.seconds
        new_budget = progress.budget not in (None, self._pacer.budget)
        if new_budget:
            progress.closed, self._state.plateau.waited = False, 0
        progress.budget = self._pacer.budget
        self._recorder.record_budget(*progress.budget)
        self._pacer.start(progress.step, progress.seconds, new_budget=new_budget)

    def _step(self, stop: StopRequest) -> None:
        self._recorder.raise_any_failure()
        agreed = self._stepper.step(stop.signal, self._recorder.save_seconds)
        step, now, pacer = self._progress.step, self._progress.seconds, self._pacer
        self._reserve_time(agreed.save_seconds)
        if not agreed.signal and pacer.doubts_reserve(now):
            self._validator.time_again(stop)
            self._reserve_time(agreed.save_seconds)
        pacer.after_step(step, now, agreed.took)
        outlook = pacer.seconds_left(step), self._state.meter.means()
        self._recorder.observer.progress(
            StepReport(step, self._steps_per_epoch, now, agreed.took, *outlook, **agreed.update)
        )
        if step % _REPORT_STEPS == 0 or self._state.meter.seconds > _REPORT_SECONDS:
            self._report()
        if agreed.signal:
            raise Stopped(agreed.signal)
        if on_step := self._callbacks.on_step:
            update = agreed.update
            values = {"loss": update["nll"] / update["tokens"], "gradient_norm": update["gradient_norm"]}
            self._call_back(on_step, self._event("step", **values, lr=self._progress.rate))

    def _reserve_time(self, save_seconds: float) -> None:
        closing = self._closing_validations * self._validator.seconds + save_seconds
        self._pacer.closing_seconds = 1.4 * closing + _EXIT_SECONDS * self._ranks.size**0.5 * self._clock.ends_process

    def _tell_of_validations(self) -> None:
        """Once any checkpoint of theirs is on the disk, so that the callback can load it."""
        events, self._untold = self._untold, []
        if on_validation := self._callbacks.on_validation:
            for event in events:
                self._recorder.wait()
                self._call_back(on_validation, event)

    def _call_back(self, callback: Callback, event: dict[str, Any]) -> None:
        try:
            ends = asks_to_end(callback, event | {"run": self._recorder.run_path})
        except Exception:
            self._save_before_leaving()
            raise
        if ends and not self._is_over:
            self._pacer.end_at(self._progress.step)
            self._emit("callback")

    def _report(self) -> None:
        if means := self._state.meter.means():
            self._emit("train", **means, lr=self._progress.rate, skipped_steps=self._progress.skipped_steps)
        self._state.meter = Meter()

    def _validate_if_due(self, stop: StopRequest) -> Validation | None:
        progress, plateau, course = self._progress, self._state.plateau, self._state.schedule.course
        due = progress.step > progress.validated_step and self._is_due(self._eval_every, progress.validated_at)
        if not due or not self._validator.applies_at(progress.step):
            return None
        if not self._pacer.has_time_until(progress.seconds + 2 * self._validator.seconds):
            return None
        beside_steps = progress.seconds - progress.step_seconds + self._validator.seconds
        # The first is never skipped: it shows how large the reserve must be.
        if self._may_skip_validations and progress.validated_step and not self._pacer.can_spare(beside_steps):
            return None
        validation = self._validate(stop)
        if validation.merit:
            plateau.observe(*validation.merit)
        if self._patience and plateau.waited >= self._patience:
            end_before = course.end
            self._pacer.at_plateau(progress.step)
            if course.end != end_before:
                self._emit("plateau", waited=plateau.waited, end=course.end)
        return validation

    def _validate(self, stop: StopRequest, *, averaged: bool = False) -> Validation:
        self._report()
        validation, progress = self._validator(stop), self._progress
        progress.seconds += validation.seconds
        progress.validated_step, progress.validated_at = progress.step, progress.seconds
        if validation.merit and self._ends_epoch and progress.step > self._state.schedule.warmup_steps:
            self._state.annealer.observe(self._annealing, validation.merit[0])
        values = validation.metrics | {"best": self._is_best(validation), "averaged": averaged} | validation.details
        self._untold.append(self._emit("valid", **values))
        return validation

    def _end_if_rate_is_spent(self) -> None:
        if self._annealing.least_rate is None or not self._ends_epoch:
            return
        factor = self._state.annealer.factor(self._annealing, round(self._epoch))
        if (rate := self._state.schedule.next_rate(self._progress.step + 1) * factor) <= self._annealing.least_rate:
            self._pacer.end_at(self._progress.step)
            self._emit("annealed", lr=rate)

    def _close(self, validation: Validation | None, stop: StopRequest) -> None:
        """The last checkpoint holds the weights or their average, whichever validates better."""
        if not validation and self._validator.applies_at(self._progress.step):
            validation = self._validate(stop)
        if validation and not validation.merit:
            raise Diverged(self._progress.first_faulty_step)
        average, averaged = self._state.average, False
        if average and validation and validation.merit:
            if not self._always_averages:
                self._best_merit = max(self._best_merit, validation.merit)
            with average.applied():
                of_average = self._validate(stop, averaged=True)
            if (of_average.merit or []) > ([] if self._always_averages else validation.merit):
                validation, averaged = of_average, True
        for finding in validation.findings if validation else ():
            self._recorder.observer.notice(finding)
        self._progress.closed = True
        with average.applied() if average and averaged else nullcontext():
            self._save(validation, averaged=averaged)

    def _save_if_due(self, validation: Validation | None) -> None:
        progress = self._progress
        has_news = validation is not None or progress.step > self._saved_step
        # Weights whose loss is not finite must not push a good checkpoint out.
        may_save = has_news and not progress.faulty_streak
        by_clock = self._save_every.seconds is not None
        if may_save and self._is_due(self._save_every, self._saved_at):
            self._save(validation)
        elif self._is_best(validation):
            self._save(validation, interim=self._bests_are_interim)
        elif may_save and not by_clock and progress.seconds - self._saved_at >= _LONGEST_UNSAVED:
            self._save(validation, interim=True)

    def _save_before_leaving(self) -> None:
        """A validation that was due is still due when the run goes on."""
        if self._progress.step > self._saved_step and not self._progress.faulty_streak:
            self._save(None)

    def _save(self, validation: Validation | None, *, averaged: bool = False, interim: bool = False) -> None:
        self._best_merit = max(self._best_merit, (validation and validation.merit) or [])
        self._recorder.save(self._state, validation, epoch=self._epoch, averaged=averaged, interim=interim)
        self._saved_step, self._saved_at = self._progress.step, self._progress.seconds

    def _is_best(self, validation: Validation | None) -> bool:
        return ((validation and validation.merit) or []) > self._best_merit

    def _is_due(self, interval: Interval, last: float) -> bool:
        return interval.is_due(self._progress.step, self._steps_per_epoch, self._progress.seconds - last)

    @property
    def _ends_epoch(self) -> bool:
        return self._progress.step > 0 and self._progress.step % self._steps_per_epoch == 0

    @property
    def _epoch(self) -> float:
        return round(self._progress.step / self._steps_per_epoch, 6)

    def _event(self, kind: str, /, **values: Any) -> dict[str, Any]:
        when = {"step": self._progress.step, "epoch": self._epoch, "seconds": round(self._clock.seconds, 2)}
        return {"event": kind, **when, **values}

    def _emit(self, kind: str, /, **values: Any) -> dict[str, Any]:
        self._progress.events += 1
        self._recorder.event(event := self._event(kind, **values))
        return event
