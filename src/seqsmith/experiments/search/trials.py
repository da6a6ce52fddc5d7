"""Run a study's trials on this machine's devices, until the study has as many as were asked for."""

import os
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from optuna.trial import Trial, TrialState

from seqsmith.display.reporter import Reporter
from seqsmith.display.text import metric_value, settings_line
from seqsmith.experiments.search.study import Study
from seqsmith.experiments.variants import Variants
from seqsmith.findings import UserError
from seqsmith.jobs.call import Call
from seqsmith.jobs.job import resume_run
from seqsmith.processes.stopping import StopRequest
from seqsmith.processes.workers import Worker, answer_of, spawn
from seqsmith.runs import managing
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.journal import EventTail
from seqsmith.runs.owner import live_owner
from seqsmith.settings.schema import Resumable

_SECONDS_BETWEEN_LOOKS = 0.2
# A machine on which nothing works must not use up a whole study.
_MOST_CRASHES = 5


def trial_folder(search: RunFolder, number: int) -> RunFolder:
    return RunFolder(search.path / f"trial-{number:03d}")


@dataclass
class _Running:
    trial: Trial
    folder: RunFolder
    process: Worker
    events: EventTail
    values: dict[int, float] = field(default_factory=dict)  # the metric, by step


@dataclass
class TrialRunner:
    search: RunFolder
    study: Study
    variants: Variants
    reporter: Reporter
    most: int
    devices: int
    prune: bool
    _running: dict[int, _Running] = field(default_factory=dict)  # by device
    _held: dict[int, Trial] = field(default_factory=dict)  # by number; also the one that is being prepared
    _crashes: int | None = 0  # None once a trial has ended well

    def run(self, stop: StopRequest, after_change: Callable[[], None]) -> None:
        """Other workers' trials are waited for too, in case one has to be taken over."""
        try:
            with self.study.beating(lambda: list(self._held.values())):
                self._run(stop, after_change)
        finally:
            self._leave()

    def _run(self, stop: StopRequest, after_change: Callable[[], None]) -> None:
        seen = None
        while True:
            for slot, each in list(self._running.items()):
                if not self._goes_on(each, stop):
                    del self._running[slot]
            for slot in set(range(self.devices)) - self._running.keys():
                self._start_next(slot, stop)
            if (states := [trial.state for trial in self.study.trials()]) != seen:
                seen = states
                after_change()
            stop.raise_if_made()
            if not self._running and TrialState.RUNNING not in states:
                return
            time.sleep(_SECONDS_BETWEEN_LOOKS if self._running else 5 * _SECONDS_BETWEEN_LOOKS)

    def _start_next(self, slot: int, stop: StopRequest) -> None:
        plan = self.variants.template({}, self.search.path).settings.model_dump(include=set(self.study.space))
        while not stop.signal and (trial := self.study.take_trial(self.most, plan, self._held)):
            self._held[trial.number] = trial
            folder, settings = trial_folder(self.search, trial.number), trial.user_attrs["settings"]
            memo = settings_line(settings) + ("" if trial.number else " (the automatic plan)")
            self.reporter.say(f"trial {trial.number} {'goes on' if folder.exists() else 'starts'}: {memo}", "dim")
            try:
                if folder.config_file.exists():
                    managing.stop(folder)  # a killed search's trial may still be saving
                else:
                    self.variants.make(folder, settings if trial.number else {}, memo, self.study.valid_rows)
                where = {"host": socket.gethostname(), "path": str(folder.path.absolute()), "id": folder.record().id}
            except UserError as error:
                self._end(trial, TrialState.FAIL, folder, error.message)
                continue
            self.study.note(trial, run=where)
            self._running[slot] = _Running(trial, folder, self._spawn(folder, slot), EventTail(folder.metrics_file))
            return

    def _spawn(self, folder: RunFolder, slot: int) -> Worker:
        environment = self.variants.hardware.environment_for(slot, self.devices)
        call = Call(quiet=True, launcher=os.getpid(), in_background=True)
        with folder.log_file.open("ab") as log:
            return spawn(partial(resume_run, call, folder, Resumable()), environment, stderr=log)

    def _goes_on(self, running: _Running, stop: StopRequest) -> bool:
        status, known = running.process.poll(), len(running.values)
        for event in running.events.new_events():
            if event["event"] == "valid" and event["step"] and event.get(self.study.metric) is not None:
                running.values.setdefault(event["step"], event[self.study.metric])
        if len(running.values) > known:
            hopeless = self.study.should_prune(running.trial, list(running.values.values()))
            if hopeless and self.prune and status is None:
                running.folder.stop_file.touch()
        if status is None:
            return True
        stop.raise_if_made()  # then the trial did not end for a reason of its own
        error = self._error_of(running, status)
        state = TrialState.FAIL if error else TrialState.PRUNED if status else TrialState.COMPLETE
        self._end(running.trial, state, running.folder, error)
        self._crashes = self._crashes + 1 if error and self._crashes is not None else None
        if self._crashes == _MOST_CRASHES:
            message = f"The first {_MOST_CRASHES} trials on this machine all failed. {error}"
            raise UserError("no-trial-finished", message, "Correct that, and type the search again.")
        return False

    def _error_of(self, running: _Running, status: int) -> str | None:
        try:
            answer_of(running.process)
            record = running.folder.record()
        except UserError as error:
            return error.message
        if not status or (status > 128 and record.status == "stopped"):
            return None
        cause = record.error or f"Its process ended with status {status}."
        if not live_owner(running.folder.path):
            running.folder.write_record(replace(record, status="failed", error=cause))
        return cause

    def _end(self, trial: Trial, state: TrialState, folder: RunFolder, error: str | None) -> None:
        best = folder.checkpoints.best()
        value = best.metrics.get(self.study.metric) if best and not error else None
        self.study.note(trial, value=value, merit=best.merit if best and not error else None, error=error)
        self.study.end(trial, state, value)
        del self._held[trial.number]
        score = "" if value is None else f"{self.study.metric} {metric_value(self.study.metric, value)}"
        self.reporter.tell(f"trial {trial.number} {state.name.lower()}: {error or score}", "red" if error else "")

    def _leave(self) -> None:
        """The trials save, and stay running in the study for whoever takes them up."""
        for each in self._running.values():
            if live_owner(each.folder.path):
                each.folder.stop_file.touch()
            else:
                each.process.terminate()
        for each in self._running.values():
            each.process.wait()
        left, self._running, self._held = self._held, {}, {}
        for trial in left.values():
            self.study.note(trial, worker=None)
