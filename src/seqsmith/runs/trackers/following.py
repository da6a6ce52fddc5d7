"""A tracker's process: it sends a run's events as they come, and its result when standard input closes."""

import os
import sys
import textwrap
import threading
from pathlib import Path
from typing import Protocol

from seqsmith.findings import without_passwords
from seqsmith.processes.tree import set_up_own_process
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.journal import EventTail, numbers_in

Point = tuple[str, int]  # a metric's name, and a step
_SECONDS_BETWEEN_SENDS = 2


class Tracker(Protocol):
    sent: dict[Point, float]

    def send(self, values: dict[Point, float]) -> None: ...

    def finish(self) -> None: ...


def connect(name: str, folder: RunFolder) -> Tracker:
    if name == "mlflow":
        from seqsmith.runs.trackers.to_mlflow import MlflowTracker

        return MlflowTracker(folder)
    from seqsmith.runs.trackers.to_tensorboard import TensorBoardTracker

    return TensorBoardTracker(folder)


def follow(name: str, folder: RunFolder) -> None:
    problems = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)  # the libraries print too
    ended = _end_of_input()
    tail, tracker, values, failing = EventTail(folder.metrics_file), None, dict[Point, float](), False
    while True:
        last, events = ended.is_set(), tail.new_events()
        if tail.rewound:
            tracker, values = None, {}
        for event in events:
            values |= {(key, event["step"]): value for key, value in numbers_in(event).items()}
        try:
            if events or tracker is None:
                tracker = tracker or connect(name, folder)
                # A step that was trained again, after a kill or a rollback, may have a new value.
                tracker.send({point: value for point, value in values.items() if tracker.sent.get(point) != value})
                tracker.sent |= values
            if last:
                tracker.finish()
            failing = False
        except Exception as error:
            if not failing:
                reason = textwrap.shorten(without_passwords(str(error)), 500, placeholder=" …")
                print(reason or type(error).__name__, file=problems, flush=True)
            # Connecting again learns how much of the failed send arrived.
            tracker, failing = None, True
        if last:
            return
        ended.wait(_SECONDS_BETWEEN_SENDS)


def _end_of_input() -> threading.Event:
    # Read under another number: on Windows, loading NumPy waits for any read of standard input to end.
    ended, pipe = threading.Event(), os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def wait() -> None:
        os.read(pipe, 1)
        ended.set()

    threading.Thread(target=wait, daemon=True).start()
    return ended


if __name__ == "__main__":
    set_up_own_process()
    follow(sys.argv[1], RunFolder(Path(sys.argv[2])))
