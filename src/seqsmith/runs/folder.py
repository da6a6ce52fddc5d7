"""Where everything lies in a run's folder."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from seqsmith.findings import UserError
from seqsmith.processes.tree import marked_processes
from seqsmith.runs.checkpoints import WEIGHTS, Checkpoint, Checkpoints, checksum
from seqsmith.runs.files import PARTIAL_SUFFIX, replace_text
from seqsmith.runs.held_files import read_replaceable
from seqsmith.runs.owner import LOCK_FILE, OWNER_FILE, STOP_FILE, live_owner
from seqsmith.runs.record import BEST, GROUP, SCRIPT, LeaderRecord, Origin, R, RunRecord, read_record, write_record

if TYPE_CHECKING:
    from seqsmith.settings.schema import TrainSettings

_RECORD = "run.json"
_LOG_SUFFIXES = (".log", ".out", ".err", ".txt", ".sh")
# These lie with a tokenizer, but change none of its ids.
_BESIDE_THE_VOCABULARY = ("target_symbols.json", "chat_templates.json")
_MEMBER = re.compile(r"(?:seed|trial|member|size|fold)-(\d+)(?:-fold-(\d+))?")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.record_file, self.config_file = path / _RECORD, path / "config.yaml"
        self.metrics_file, self.log_file = path / "metrics.jsonl", path / "log.txt"
        self.stop_file, self.search_file = path / STOP_FILE, path / "search.json"
        self.tokenizer, self.data, self.model = path / "tokenizer", path / "data", path / "model"
        self.valid_file, self.test_file = self.data / "valid.jsonl", self.data / "test.jsonl"
        self.start_weights = self.model / "start.safetensors"
        self.checkpoints = Checkpoints(path / "checkpoints")

    @property
    def name(self) -> str:
        leader, own = self.leader(), self.path.resolve().name
        return f"{leader.name}/{own}" if leader else own

    def exists(self) -> bool:
        return os.path.isfile(self.record_file)  # noqa: PTH113 (pathlib raises on a name that cannot be looked up)

    def has_remains(self) -> bool:
        """Whether it is plainly a run of ours, whatever became of its record."""
        return all(map(os.path.isfile, (self.config_file, self.data / "train.lengths", self.valid_file)))

    def record(self) -> RunRecord:
        return read_record(self.record_file, RunRecord)

    def record_as(self, kind: type[R]) -> R:
        return read_record(self.record_file, kind)

    def write_record(self, record: RunRecord) -> None:
        write_record(self.record_file, record)

    @contextmanager
    def editing(self, kind: type[R]) -> Iterator[R]:
        yield (record := self.record_as(kind))
        self.write_record(record)

    def kind(self) -> str:
        return self.record().kind

    def status(self, record: RunRecord | None = None) -> str:
        """A run that is marked as running but has no live process is lost, and can be resumed."""
        record = record or self.record()
        if record.status != "running" or live_owner(self.path):
            return record.status
        if record.kind == SCRIPT and marked_processes(self.path):
            return "running"
        # It may have ended in good order since the record was read.
        return self.record().status.replace("running", "lost")

    def origin(self, checkpoint: Checkpoint) -> Origin:
        return Origin(self.name, self.record().id, checkpoint.name, checkpoint.checksums[WEIGHTS])

    def vocabulary_digest(self) -> str:
        """The same for runs that cut text into the same ids."""
        files = [file for file in sorted(self.tokenizer.glob("*")) if file.name not in _BESIDE_THE_VOCABULARY]
        return hashlib.sha256("".join(file.name + checksum(file) for file in files).encode()).hexdigest()

    def memo(self) -> str:
        """A file of its own, so that it can be edited while the owner rewrites the record."""
        try:
            return read_replaceable(self.path / "memo.txt").decode(errors="replace").removesuffix("\n")
        except OSError:
            return ""

    def write_memo(self, text: str) -> None:
        try:
            replace_text(self.path / "memo.txt", f"{text}\n")
        except (OSError, UnicodeError) as error:
            raise UserError("unwritable", f"Cannot write the memo of {self.path}: {error}.") from None

    def members(self) -> list["RunFolder"]:
        numbered = sorted(
            ((int(match[1]), int(match[2] or 0)), path)
            for path in self.path.glob("*-*")
            if (match := _MEMBER.fullmatch(path.name))
        )
        return [member for _, path in numbered if (member := RunFolder(path)).exists() or member.has_remains()]

    def is_study(self) -> bool:
        """Whether it is a group that was made by --folds or --sizes."""
        return self.kind() == GROUP and bool(self.record_as(LeaderRecord).given.keys() & {"folds", "sizes"})

    def leader(self) -> "RunFolder | None":
        path = self.path.resolve()
        return RunFolder(path.parent) if _MEMBER.fullmatch(path.name) and RunFolder(path.parent).exists() else None

    def is_member_of(self, *kinds: str) -> bool:
        leader = self.leader()
        return leader is not None and leader.kind() in kinds

    def winner(self) -> "RunFolder | None":
        record = self.record()
        name = record.winner if isinstance(record, LeaderRecord) else None
        return RunFolder(self.path / name) if name and _MEMBER.fullmatch(name) else None

    def chosen(self) -> "RunFolder":
        """The run whose settings, events and checkpoints count as this one's: its winner, if it has one."""
        return self.winner() or self

    def trained_runs(self) -> list["RunFolder"]:
        """The runs that predict for this one. Until a group or a search has any, it stands for itself."""
        record = self.record()
        if record.kind == BEST and isinstance(record, LeaderRecord):
            voters = [RunFolder(self.path / name) for name in record.voters if _MEMBER.fullmatch(name)]
            return voters or [member for member in self.members() if member.checkpoints.all()] or [self]
        members = self.members() if record.kind == GROUP else []
        return [each for member in members for each in member.trained_runs()] or [self.chosen()]

    def search_results(self) -> dict[str, Any] | None:
        try:
            return json.loads(read_replaceable(self.search_file))
        except (OSError, ValueError):
            return None

    def best_metrics(self) -> dict[str, Any]:
        if self.kind() == GROUP and not self.is_study():
            each = list(filter(None, (member.best_metrics() for member in self.members())))
            return {name: round(fmean(metrics[name] for metrics in each), 6) for name in (each[0] if each else ())}
        if self.checkpoints.unreadable():  # the best may be among those
            return self.record().best
        return self.checkpoints.best_metrics() or self.record().best

    def shown_settings(self) -> dict[str, Any]:
        """Those that have a value; for a script or a search, what it was started with."""
        record = self.record()
        has_config = not isinstance(record, LeaderRecord) or (record.kind == BEST and self.config_file.exists())
        settings = self.config()[0].model_dump(exclude={"memo"}) if has_config else self.record_as(LeaderRecord).given
        return {name: value for name, value in settings.items() if value not in (None, [])}

    def config(self) -> tuple["TrainSettings", list[str]]:
        """The resolved settings, and the names of those that were automatic."""
        from seqsmith.settings.config_file import read_stored_config  # slow to import, and `ps` does without

        return read_stored_config(self.config_file)

    def write_config(self, settings: "TrainSettings", automatic: list[str], *, given_only: bool = False) -> None:
        from seqsmith.settings.config_file import config_text

        replace_text(self.config_file, config_text(settings, automatic, given_only=given_only))

    def require_usable(self, *, logs_allowed: bool = False) -> None:
        """Refuse a place that holds anything but a run. fairseq's users pipe their log into it."""
        try:
            entries = [each for each in self.path.iterdir() if not (logs_allowed and each.suffix in _LOG_SUFFIXES)]
        except FileNotFoundError:
            return
        except OSError as error:
            message = f"Cannot use {self.path}: {error.strerror}."
            raise UserError("unwritable", message, "Give --out a new or empty folder.") from None
        names = {entry.name for entry in entries} - {LOCK_FILE, OWNER_FILE, STOP_FILE}
        # A start that was killed leaves files half written.
        if _RECORD not in names and not all(
            name.startswith((_RECORD, OWNER_FILE)) and name.endswith(PARTIAL_SUFFIX) for name in names
        ):
            fix = "Give a new or empty folder."
            if "checkpoint_last.pt" in names:
                last = self.path / "checkpoint_last.pt"
                fix += f" To go on from fairseq's weights, also add --finetune-from-model {last}."
            raise UserError("out-not-empty", f"{self.path} already holds something that is not a run.", fix)
