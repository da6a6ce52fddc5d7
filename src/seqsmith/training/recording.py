"""Write a run's events and checkpoints. Checkpoints are written in the background, one at a time."""

import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Protocol

from seqsmith.display.reporter import StepReport
from seqsmith.findings import Finding
from seqsmith.runs.checkpoints import Keeping
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.journal import Event, append_event, keep_first_events
from seqsmith.runs.owner import Ownership
from seqsmith.training.state import TrainingState
from seqsmith.training.validation import Validation


class Observer(Protocol):
    def event(self, event: Event) -> None: ...

    def notice(self, finding: Finding) -> None: ...

    def progress(self, report: StepReport) -> None: ...

    def end_progress(self) -> None: ...


class Recorder:
    """Without the run's `ownership`, as on every rank but the first, it writes nothing."""

    def __init__(self, folder: RunFolder, keep: Keeping, ownership: Ownership | None, observer: Observer) -> None:
        self._folder, self._keep, self._ownership, self.observer = folder, keep, ownership, observer
        self._writing: Future[None] | None = None
        self.save_seconds = 0.0

    def keep_events(self, count: int) -> None:
        if self._ownership:
            keep_first_events(self._folder.metrics_file, count)

    def record_budget(self, steps: float | None, seconds: float | None) -> None:
        if self._ownership:
            self._folder.update_record(budget={"step": steps, "seconds": seconds})

    def event(self, event: Event) -> None:
        if self._ownership:
            self._ownership.confirm()
            append_event(self._folder.metrics_file, event)
            self.observer.event(event)

    def save(self, state: TrainingState, validation: Validation | None, **facts: Any) -> None:
        """`facts` go into the checkpoint's manifest."""
        if not self._ownership:
            return
        self.wait()
        self._ownership.confirm()
        started, progress, course = time.monotonic(), state.progress, state.schedule.course
        files, metrics, merit = (
            state.snapshot(),
            validation.metrics if validation else {},
            validation and validation.merit,
        )
        facts |= {"step": progress.step, "metrics": metrics, "merit": merit}
        decay = {"start": course.decay_start, "end": course.end}
        record = {"step": progress.step, "seconds": round(progress.seconds, 2), "decay": decay}

        def write() -> None:
            self._folder.checkpoints.write(files, **facts)
            # Weights that no validation has cleared may be ruined already, so the ones before stay too.
            self._folder.checkpoints.prune(self._keep, at_least=1 if merit else 2)
            self._folder.update_record(**record, best=self._folder.checkpoints.best_metrics())
            self.save_seconds = time.monotonic() - started

        writer = ThreadPoolExecutor(1)
        self._writing = writer.submit(write)
        writer.shutdown(wait=False)

    def raise_any_failure(self) -> None:
        if self._writing and self._writing.done():
            self.wait()

    def wait(self) -> None:
        writing, self._writing = self._writing, None
        if writing:
            try:
                writing.result()
            finally:
                wait([writing])  # even after Ctrl-C: the run must not be given up while it is written to
