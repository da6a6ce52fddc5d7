"""Where everything lies in a run's folder, and how a run is found."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from seqsmith.findings import UserError, suggestion
from seqsmith.runs.checkpoints import Checkpoints
from seqsmith.runs.files import PARTIAL_SUFFIX, json_text, replace_text
from seqsmith.settings.config_file import read_stored_config
from seqsmith.settings.schema import TrainSettings

FORMAT = 1
_RECORD, _LOCK = "run.json", ".lock"


def home() -> Path:
    return Path(os.environ.get("SEQSMITH_HOME") or "runs").expanduser()


def run_names() -> list[str]:
    return [path.parent.name for path in home().glob(f"*/{_RECORD}")]


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config_file = path / "config.yaml"
        self.metrics_file = path / "metrics.jsonl"
        self.log_file = path / "log.txt"
        self.tokenizer = path / "tokenizer"
        self.model = path / "model"
        self.start_weights = self.model / "start.safetensors"
        self.data = path / "data"
        self.checkpoints = Checkpoints(path / "checkpoints")

    @property
    def name(self) -> str:
        return self.path.resolve().name

    def exists(self) -> bool:
        return os.path.isfile(self.path / _RECORD)  # noqa: PTH113 (pathlib raises on a name that cannot be looked up)

    def record(self) -> dict[str, Any]:
        file = self.path / _RECORD
        try:
            record = json.loads(file.read_bytes())
            newer = record["format"] > FORMAT
        except (OSError, ValueError, KeyError, TypeError):
            message = f"{file} is damaged, or is not seqsmith's."
            raise UserError("damaged-run", message, "Copy the run again, or name another folder.") from None
        if newer:
            message = f"{self.path} has format {record['format']}, and this seqsmith reads up to {FORMAT}."
            raise UserError("newer-format", message, "Upgrade seqsmith.")
        return record

    def update_record(self, **changes: Any) -> None:
        record = self.record() if self.exists() else {"format": FORMAT}
        replace_text(self.path / _RECORD, json_text(record | changes, indent=2) + "\n")

    def config(self) -> tuple[TrainSettings, list[str]]:
        """The resolved settings, and the names of those that were automatic."""
        return read_stored_config(self.config_file)

    def require_usable(self) -> None:
        """Refuse a place that holds anything but a run."""
        try:
            foreign = not self.exists() and {entry.name for entry in self.path.iterdir()} - {
                _LOCK,
                _RECORD + PARTIAL_SUFFIX,
            }
        except FileNotFoundError:
            return
        except OSError as error:
            message = f"Cannot use {self.path}: {error.strerror}."
            raise UserError("unwritable", message, "Give --out a new or empty folder.") from None
        if foreign:
            message = f"{self.path} already holds something that is not a run."
            raise UserError("out-not-empty", message, "Give --out a new or empty folder.")

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Be the run's only writer."""
        lock = FileLock(self.path / _LOCK, blocking=False)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            message = f"Another process is training {self.path}."
            raise UserError("run-in-use", message, "Wait for it or stop it, or give another --out.") from None
        except OSError as error:
            message = f"Cannot write to {self.path}: {error.strerror}."
            raise UserError("unwritable", message, "Give --out another folder.") from None
        try:
            yield
        finally:
            lock.release()


def find_run(reference: str | os.PathLike[str]) -> tuple[RunFolder, str]:
    """The run that a folder or a name stands for, and the checkpoint after its `@`, by default the best."""
    text = os.fspath(reference)
    name, _, selector = text.rpartition("@")
    readings = [(text, "best"), (name, selector)] if name else [(text, "best")]
    for run, checkpoint in readings:
        for path in (Path(run).expanduser(), home() / run):
            if RunFolder(path).exists():
                return RunFolder(path), checkpoint
    fix = suggestion(name or text, run_names()) + "Give a folder that `seqsmith train` made."
    raise UserError("no-such-run", f"There is no run {name or text!r}, here or in {home()}.", fix)
