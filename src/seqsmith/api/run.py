"""The public view of a run."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from seqsmith.display.notebook import facts_html
from seqsmith.display.text import metrics_line
from seqsmith.findings import UserError, counted
from seqsmith.processes.tree import wait_until
from seqsmith.runs import managing
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import find_whole_run
from seqsmith.runs.journal import read_events
from seqsmith.runs.listing import family_rows, list_runs
from seqsmith.runs.record import BEST, LeaderRecord
from seqsmith.settings.parsing import parse
from seqsmith.settings.schema import Memo
from seqsmith.settings.values import format_duration


def ps(*, all: bool = False) -> list[dict[str, Any]]:
    """What `seqsmith ps --json` prints: the runs that are running, or all of them."""
    return [asdict(row) for row in list_runs() if all or row.status == "running"]


class Run:
    """A run, given its folder or its name. Each attribute is read from the folder when it is asked for.

    Of a search, `best`, `settings`, `events` and `checkpoints` are the winner's.
    """

    def __init__(self, run: str | os.PathLike[str]) -> None:
        self._folder = RunFolder(find_whole_run(run).path.absolute())

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<Run {self.name}: {self.status} at step {self.step}>"

    def _repr_html_(self) -> str:
        row = family_rows(self._folder, self.name)[0]
        trained = f"{counted(row.step, 'step')} in {format_duration(row.seconds)}"
        facts = {"status": row.status, "memo": row.memo, "trained": trained, "best": metrics_line(self.best)}
        return facts_html(self.name, facts | {"folder": row.path})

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
        return family_rows(self._folder, self.name)[0].step

    @property
    def memo(self) -> str:
        """What the run is for. It can be assigned to at any time."""
        return self._folder.memo()

    @memo.setter
    def memo(self, text: str) -> None:
        self._folder.write_memo(parse(Memo, {"memo": text}).memo)

    @property
    def best(self) -> dict[str, float]:
        """The validation metrics of the best checkpoint; empty before there is one. Of a group, their means."""
        return self._folder.best_metrics()

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting, the automatic ones resolved. Of `--model best`, only the members have those."""
        folder = self._folder if self._folder.kind() == BEST else self._folder.chosen()
        return folder.config()[0].model_dump() | {"memo": self.memo} if folder.config_file.exists() else {}

    @property
    def events(self) -> list[dict[str, Any]]:
        """The lines of `metrics.jsonl`."""
        return read_events(self._folder.chosen().metrics_file)

    @property
    def log(self) -> str:
        return managing.LogTail(self._folder.log_file).new_text()

    @property
    def checkpoints(self) -> list[dict[str, Any]]:
        """What `seqsmith checkpoints --json` prints."""
        return self._folder.chosen().checkpoints.listing()

    @property
    def members(self) -> list["Run"]:
        """A group's runs, or a search's trials."""
        return [Run(member.path) for member in self._folder.members()]

    @property
    def search(self) -> dict[str, Any] | None:
        """Of a search, what `seqsmith search --json` prints."""
        return self._folder.search_results()

    @property
    def study(self) -> list[dict[str, Any]]:
        """With `folds` or `sizes`: for each `size`, its `examples`, `metrics` and `intervals`."""
        return record.study if isinstance(record := self._folder.record(), LeaderRecord) else []

    def wait(self, timeout: float | None = None) -> "Run":
        """Wait until it has ended, for at most `timeout` seconds. Its `status` then says how."""
        if not wait_until(lambda: not managing.is_live(self._folder), timeout):
            raise UserError("run-in-use", f"{self.name} is still running after {timeout:g} seconds.")
        return self

    def stop(self, timeout: float | None = None) -> None:
        """Have it save and end. What is left of its processes after `timeout` seconds is killed."""
        managing.stop(self._folder, timeout)

    def remove(self) -> None:
        """Delete its folder."""
        managing.remove([self._folder])
