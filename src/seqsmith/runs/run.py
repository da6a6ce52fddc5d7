"""The public view of a run."""

import os
from pathlib import Path
from typing import Any

from seqsmith.runs.folder import RunFolder, find_run
from seqsmith.runs.journal import read_events


class Run:
    """A run, given its folder or its name. Each attribute is read from the folder when it is asked for."""

    def __init__(self, run: str | os.PathLike[str]) -> None:
        folder, _ = find_run(run)
        self._folder = RunFolder(folder.path.absolute())

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<Run {self.name}: {self.status} at step {self.step}>"

    @property
    def name(self) -> str:
        return self._folder.name

    @property
    def path(self) -> Path:
        return self._folder.path

    @property
    def status(self) -> str:
        """running, finished, stopped, failed, or lost if its process ended without a word."""
        return self._folder.status()

    @property
    def step(self) -> int:
        return self._folder.record()["step"]

    @property
    def best(self) -> dict[str, float]:
        """The validation metrics of the best checkpoint; empty before there is one."""
        best = self._folder.checkpoints.best()
        return best.metrics if best else {}

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting, the automatic ones resolved."""
        return self._folder.config()[0].model_dump()

    @property
    def events(self) -> list[dict[str, Any]]:
        """The lines of `metrics.jsonl`."""
        return read_events(self._folder.metrics_file)
