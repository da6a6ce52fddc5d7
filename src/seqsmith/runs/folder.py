"""Where everything lies in a run's folder, and how a run is found."""

import json
import os
from pathlib import Path
from typing import Any

from seqsmith.findings import UserError, suggestion
from seqsmith.runs.checkpoints import Checkpoints
from seqsmith.runs.files import PARTIAL_SUFFIX, json_text, replace_text
from seqsmith.runs.owner import LOCK_FILE, OWNER_FILE, Owner
from seqsmith.settings.config_file import config_text, read_stored_config
from seqsmith.settings.schema import TrainSettings

FORMAT = 1
_RECORD = "run.json"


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

    def status(self) -> str:
        """A run that is marked as running but has no live owner is lost, and can be resumed."""
        status, owner = self.record()["status"], Owner.of(self.path)
        return "lost" if status == "running" and not (owner and owner.seems_alive(self.path)) else status

    def update_record(self, **changes: Any) -> None:
        record = self.record() if self.exists() else {"format": FORMAT}
        replace_text(self.path / _RECORD, json_text(record | changes, indent=2) + "\n")

    def config(self) -> tuple[TrainSettings, list[str]]:
        """The resolved settings, and the names of those that were automatic."""
        return read_stored_config(self.config_file)

    def write_config(self, settings: TrainSettings, automatic: list[str]) -> None:
        replace_text(self.config_file, config_text(settings, automatic))

    def require_usable(self) -> None:
        """Refuse a place that holds anything but a run."""
        try:
            names = {entry.name for entry in self.path.iterdir()} - {LOCK_FILE, OWNER_FILE}
        except FileNotFoundError:
            return
        except OSError as error:
            message = f"Cannot use {self.path}: {error.strerror}."
            raise UserError("unwritable", message, "Give --out a new or empty folder.") from None
        # A start that was killed leaves files half written.
        if _RECORD not in names and not all(
            name.startswith((_RECORD, OWNER_FILE)) and name.endswith(PARTIAL_SUFFIX) for name in names
        ):
            message = f"{self.path} already holds something that is not a run."
            raise UserError("out-not-empty", message, "Give --out a new or empty folder.")


def find_run(reference: str | os.PathLike[str], default: str = "best") -> tuple[RunFolder, str]:
    """The run that a folder or a name stands for, and the checkpoint after its `@`."""
    text = os.fspath(reference) if isinstance(reference, os.PathLike) else str(reference)
    name, _, selector = text.rpartition("@")
    readings = [(text, default), (name, selector)] if name else [(text, default)]
    for run, checkpoint in readings:
        for path in (Path(run).expanduser(), home() / run):
            if RunFolder(path).exists():
                return RunFolder(path), checkpoint
    fix = suggestion(name or text, run_names()) + "Give a folder that `seqsmith train` made."
    if os.path.isfile(text):  # noqa: PTH113
        fix = "That is a file: the run comes first, and the data after it."
    raise UserError(
        "no-such-run", f"There is no run {name or text!r}, neither as a folder nor under {home()}{os.sep}.", fix
    )
