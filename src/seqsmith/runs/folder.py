"""Where everything lies in a run's folder."""

import json
import os
import re
import uuid
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from seqsmith.findings import UserError
from seqsmith.runs.checkpoints import Checkpoints
from seqsmith.runs.files import PARTIAL_SUFFIX, json_text, replace_text
from seqsmith.runs.owner import LOCK_FILE, OWNER_FILE, STOP_FILE, live_owner
from seqsmith.runs.processes import marked_processes

if TYPE_CHECKING:
    from seqsmith.settings.schema import TrainSettings

FORMAT = 1
# A group and a search lead members: training runs in folders within their own.
TRAINING, GROUP, SEARCH, SCRIPT = "training", "group", "search", "script"
_STATUSES = ("running", "finished", "stopped", "failed")
_RECORD = "run.json"
_MEMBER = re.compile(r"(?:seed|trial)-(\d+)")


def new_record(kind: str) -> dict[str, Any]:
    created = datetime.now(UTC).isoformat(timespec="milliseconds")
    return {"kind": kind, "id": uuid.uuid4().hex, "created": created, "status": "running", "step": 0}


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def record_file(self) -> Path:
        return self.path / _RECORD

    @property
    def config_file(self) -> Path:
        return self.path / "config.yaml"

    @property
    def metrics_file(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def log_file(self) -> Path:
        return self.path / "log.txt"

    @property
    def stop_file(self) -> Path:
        return self.path / STOP_FILE

    @property
    def search_file(self) -> Path:
        return self.path / "search.json"

    @property
    def tokenizer(self) -> Path:
        return self.path / "tokenizer"

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def start_weights(self) -> Path:
        return self.model / "start.safetensors"

    @property
    def data(self) -> Path:
        return self.path / "data"

    @property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.path / "checkpoints")

    @property
    def name(self) -> str:
        leader, own = self.leader(), self.path.resolve().name
        return f"{leader.name}/{own}" if leader else own

    def exists(self) -> bool:
        return os.path.isfile(self.record_file)  # noqa: PTH113 (pathlib raises on a name that cannot be looked up)

    def has_remains(self) -> bool:
        """Whether it is plainly a run of ours, whatever became of its record."""
        return all(map(os.path.isfile, (self.config_file, self.data / "train.lengths", self.data / "valid.jsonl")))

    def record(self) -> dict[str, Any]:
        try:
            record = json.loads(self.record_file.read_bytes())
            newer = record["format"] > FORMAT
            if not newer and record["status"] not in _STATUSES:
                raise ValueError
        except (OSError, ValueError, KeyError, TypeError, RecursionError):
            message = f"{self.record_file} is damaged, or is not seqsmith's."
            raise UserError("damaged-run", message, "Copy the run again, or name another folder.") from None
        if newer:
            message = f"{self.path} has format {record['format']}, and this seqsmith reads up to {FORMAT}."
            raise UserError("newer-format", message, "Upgrade seqsmith.")
        return record

    def update_record(self, **changes: Any) -> None:
        record = self.record() if self.exists() else {"format": FORMAT}
        replace_text(self.record_file, json_text(record | changes, indent=2) + "\n")

    def kind(self) -> str:
        return self.record().get("kind", TRAINING)

    def status(self, record: dict[str, Any] | None = None) -> str:
        """A run that is marked as running but has no live process is lost, and can be resumed."""
        record = record or self.record()
        if record["status"] != "running" or live_owner(self.path):
            return record["status"]
        if record.get("kind") == SCRIPT and marked_processes(self.path):
            return "running"
        # It may have ended in good order since the record was read.
        return self.record()["status"].replace("running", "lost")

    def memo(self) -> str:
        """A file of its own, so that it can be edited while the owner rewrites the record."""
        try:
            return (self.path / "memo.txt").read_bytes().decode(errors="replace").removesuffix("\n")
        except OSError:
            return ""

    def write_memo(self, text: str) -> None:
        try:
            replace_text(self.path / "memo.txt", f"{text}\n")
        except (OSError, UnicodeError) as error:
            raise UserError("unwritable", f"Cannot write the memo of {self.path}: {error}.") from None

    def members(self) -> list["RunFolder"]:
        numbered = sorted(
            (int(match[1]), path) for path in self.path.glob("*-*") if (match := _MEMBER.fullmatch(path.name))
        )
        return [member for _, path in numbered if (member := RunFolder(path)).exists()]

    def leader(self) -> "RunFolder | None":
        path = self.path.resolve()
        return RunFolder(path.parent) if _MEMBER.fullmatch(path.name) and RunFolder(path.parent).exists() else None

    def winner(self) -> "RunFolder | None":
        name = str(self.record().get("winner"))
        return RunFolder(self.path / name) if _MEMBER.fullmatch(name) else None

    def search_results(self) -> dict[str, Any] | None:
        try:
            return json.loads(self.search_file.read_bytes())
        except (OSError, ValueError):
            return None

    def best_metrics(self) -> dict[str, float]:
        if self.kind() == GROUP:
            each = list(filter(None, (member.best_metrics() for member in self.members())))
            return {name: round(fmean(metrics[name] for metrics in each), 6) for name in (each[0] if each else ())}
        return self.checkpoints.best_metrics() or self.record().get("best", {})

    def shown_settings(self) -> dict[str, Any]:
        """Those that have a value; for a script or a search, what it was started with."""
        settings = self.config()[0].model_dump(exclude={"memo"}) if self.kind() == TRAINING else self.record()["given"]
        return {name: value for name, value in settings.items() if value not in (None, [])}

    def config(self) -> tuple["TrainSettings", list[str]]:
        """The resolved settings, and the names of those that were automatic."""
        from seqsmith.settings.config_file import read_stored_config  # slow to import, and `ps` does without

        return read_stored_config(self.config_file)

    def write_config(self, settings: "TrainSettings", automatic: list[str]) -> None:
        from seqsmith.settings.config_file import config_text

        replace_text(self.config_file, config_text(settings, automatic))

    def require_usable(self, *, logs_allowed: bool = False) -> None:
        """Refuse a place that holds anything but a run. fairseq's users pipe their log into it."""
        try:
            names = {
                entry.name
                for entry in self.path.iterdir()
                if not (logs_allowed and entry.suffix in (".log", ".out", ".err", ".txt", ".sh"))
            } - {
                LOCK_FILE,
                OWNER_FILE,
                STOP_FILE,
            }
        except FileNotFoundError:
            return
        except OSError as error:
            message = f"Cannot use {self.path}: {error.strerror}."
            raise UserError("unwritable", message, "Give --out a new or empty folder.") from None
        # A start that was killed leaves files half written.
        if _RECORD not in names and not all(
            name.startswith((_RECORD, OWNER_FILE)) and name.endswith(PARTIAL_SUFFIX) for name in names
        ):
            fix = "Give a new or empty folder."
            if "checkpoint_last.pt" in names:
                fix += (
                    f" To go on from fairseq's weights, add --finetune-from-model {self.path / 'checkpoint_last.pt'}."
                )
            raise UserError("out-not-empty", f"{self.path} already holds something that is not a run.", fix)
