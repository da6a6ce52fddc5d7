"""Run a study's trials on this machine's devices, until the study has as many as were asked for."""

import os
import socket
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from optuna.trial import Trial, TrialState

from seqsmith.display.reporter import Reporter
from seqsmith.display.text import metric_value, settings_line
from seqsmith.findings import UserError
from seqsmith.runs import managing
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.journal import EventTail
from seqsmith.runs.owner import live_owner
from seqsmith.runs.stopping import StopRequest
from seqsmith.workflows.calls import Call, spawn
from seqsmith.workflows.resume import resume_from
from seqsmith.workflows.searching.study import BEAT_SECONDS, Study
from seqsmith.workflows.variants import Variants

_SECONDS_BETWEEN_LOOKS = 0.2


def trial_folder(search: RunFolder, number: int) -> RunFolder:
    return RunFolder(search.path / f"trial-{number:03d}")


@dataclass
class _Running:
    trial: Trial
    folder: RunFolder
    process: "subprocess.Popen[bytes]"
    events: EventTail
    values: dict[int, float] = field(default_factory=dict)  # the metric, by step
    beaten: float = field(default_factory=time.monotonic)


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

    def run(self, stop: StopRequest, after_change: Callable[[], None]) -> None:
        """Other workers' trials are waited for too, in case one has to be taken over."""
        seen = None
        try:
            while True:
                stop.raise_if_made()
                self._running = {slot: each for slot, each in self._running.items() if self._goes_on(each, stop)}
                for slot in set(range(self.devices)) - self._running.keys():
                    self._start_next(slot, stop)
                states = [trial.state for trial in self.study.trials()]
                if states != seen:
                    seen = states
                    after_change()
                if not self._running and TrialState.RUNNING not in states:
                    return
                time.sleep(_SECONDS_BETWEEN_LOOKS if self._running else 5 * _SECONDS_BETWEEN_LOOKS)
        finally:
            self._leave()

    def _start_next(self, slot: int, stop: StopRequest) -> None:
        plan = self.variants.template({}, self.search.path).config()[0].model_dump(include=set(self.study.space))
        own = [each.trial.number for each in self._running.values()]
        while not stop.signal and (trial := self.study.take_trial(self.most, plan, own)):
            folder, settings = trial_folder(self.search, trial.number), trial.user_attrs["settings"]
            memo = settings_line(settings) + ("" if trial.number else " (the automatic plan)")
            self.reporter.say(f"trial {trial.number} {'goes on' if folder.exists() else 'starts'}: {memo}", "dim")
            try:
                if folder.config_file.exists():
                    managing.stop(folder)  # a killed search's trial may still be saving
                else:
                    self.variants.make(folder, settings if trial.number else {}, memo)
            except UserError as error:
                self._end(trial, TrialState.FAIL, folder, error.message)
                continue
            where = {"host": socket.gethostname(), "path": str(folder.path.absolute()), "id": folder.record()["id"]}
            self.study.note(trial, run=where)
            self._running[slot] = _Running(trial, folder, self._spawn(folder, slot), EventTail(folder.metrics_file))
            return

    def _spawn(self, folder: RunFolder, slot: int) -> "subprocess.Popen[bytes]":
        given: dict[str, Any] = {}
        if self.devices > 1 and self.variants.hardware.device.type == "cuda":
            given["device"] = f"cuda:{slot}"
        threads = {"OMP_NUM_THREADS": str(max(1, torch.get_num_threads() // self.devices))}
        work, call = partial(resume_from, str(folder.path), given), Call(quiet=True, launcher=os.getpid())
        return spawn(work, call, threads, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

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
            if time.monotonic() - running.beaten > BEAT_SECONDS:
                self.study.beat(running.trial)
                running.beaten = time.monotonic()
            return True
        stop.raise_if_made()  # then the trial did not end for a reason of its own
        record = running.folder.record()
        if record["status"] == "finished" or (record["status"] == "stopped" and status > 128):
            state = TrialState.COMPLETE if record["status"] == "finished" else TrialState.PRUNED
            self._end(running.trial, state, running.folder, None)
        else:
            error = record.get("error") or f"Its process ended with status {status}."
            running.folder.update_record(status="failed", error=error)
            self._end(running.trial, TrialState.FAIL, running.folder, error)
        return False

    def _end(self, trial: Trial, state: TrialState, folder: RunFolder, error: str | None) -> None:
        best = folder.checkpoints.best()
        value = best.metrics.get(self.study.metric) if best and not error else None
        self.study.note(trial, value=value, merit=best.merit if best and not error else None, error=error)
        self.study.end(trial, state, value)
        score = "" if value is None else f"{self.study.metric} {metric_value(self.study.metric, value)}"
        self.reporter.say(f"trial {trial.number} {state.name.lower()}: {error or score}", "red" if error else "")

    def _leave(self) -> None:
        """The trials save, and stay running in the study for whoever takes them up."""
        for each in self._running.values():
            if live_owner(each.folder.path):
                each.folder.stop_file.touch()
            else:
                each.process.terminate()
        for each in self._running.values():
            each.process.wait()
        left, self._running = self._running, {}
        for each in left.values():
            self.study.note(each.trial, worker=None)
