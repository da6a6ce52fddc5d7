"""A run's checkpoints. Each is written aside, its manifest last, and only then given its name."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seqsmith.findings import Finding, Notify, UserError, damaged
from seqsmith.runs.drives import empty_if_trashed
from seqsmith.runs.files import PARTIAL_SUFFIX, json_text, sync_folder, write_durably
from seqsmith.runs.held_files import BRIEF_SECONDS, move, read_replaceable

WEIGHTS, TRAINING_STATE = "model.safetensors", "training.json"
MANIFEST = "manifest.json"
_REPLACED, _DAMAGED = ".replaced", ".damaged"
_NUMBERED = re.compile(r"(step|epoch)-(\d+)")

Writer = Callable[[Path], object]


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    step: int
    epoch: float
    metrics: dict[str, float]
    merit: list[float] | None  # higher is better, compared in order; None if it was not validated
    averaged: bool
    interim: bool  # saved out of turn: as a new best, or because much time had passed
    checksums: dict[str, str]

    @classmethod
    def at(cls, path: Path) -> "Checkpoint | None":
        try:
            with _reading(path):
                return cls(path, **json.loads(read_replaceable(path / MANIFEST)))
        except (FileNotFoundError, ValueError, TypeError):
            return None

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def size(self) -> int:
        try:
            return sum(file.stat().st_size for file in self.path.iterdir())
        except FileNotFoundError:  # pruned just now
            return 0

    def is_intact(self, *names: str) -> bool:
        """Whether the named files, or all of them, are as they were written."""
        try:
            return all(checksum(self.path / name) == self.checksums[name] for name in names or self.checksums)
        except (FileNotFoundError, KeyError):
            return False


@dataclass(frozen=True)
class Keeping:
    """How many checkpoints stay, each a number or "all". With `within_epochs`, `latest` counts only the others."""

    latest: int | str
    best: int = 1
    within_epochs: int | str | None = None


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def all(self) -> list[Checkpoint]:
        """Oldest first, by step and never by file time."""
        return list(filter(None, map(Checkpoint.at, self._paths())))

    def unreadable(self) -> list[Path]:
        """The manifests that are damaged or missing. `all` leaves their checkpoints out."""
        return [path / MANIFEST for path in self._paths() if not Checkpoint.at(path) and path.exists()]

    def best(self) -> Checkpoint | None:
        return next(iter(self._ranked("best")), None)

    def best_metrics(self) -> dict[str, Any]:
        return best.metrics if (best := self.best()) else {}

    def listing(self) -> list[dict[str, Any]]:
        best = self.best()
        return [
            {"name": each.name, "step": each.step, "epoch": each.epoch, "metrics": each.metrics}
            | {"best": each == best, "averaged": each.averaged, "bytes": each.size, "path": str(each.path.absolute())}
            for each in self.all()
        ]

    def find(self, selector: str, notify: Notify | None = None) -> Checkpoint:
        """With `notify`, a damaged best or last gives way to the next one."""
        ranked, run = self._ranked(selector), self.folder.parent
        faults = [file for file in self.unreadable() if _could_be_meant(_step_of(file.parent), selector, ranked)]
        for checkpoint in ranked:
            if not checkpoint.is_intact(WEIGHTS):
                faults.append(checkpoint.path / WEIGHTS)
            elif not faults:
                return checkpoint
            elif notify:
                message = f"{faults[0]} is damaged, so {checkpoint.name} is used."
                notify(Finding("damaged-checkpoint", "repaired", message))
                return checkpoint
            else:
                fix = f"Copy the run again, or name a whole checkpoint, such as @step-{checkpoint.step}."
                raise UserError("damaged-run", f"{faults[0]} is damaged or missing.", fix)
        if faults:
            raise damaged(faults[0])
        if not self.all():
            raise no_checkpoint_yet(run)
        has = ", ".join(f"@step-{checkpoint.step}" for checkpoint in self.all()[-10:])
        fix = f"It has @best, @last, {has}. To keep every epoch, train a new run with --keep all --save-every 1epoch."
        raise UserError("no-checkpoint", f"{run} has no checkpoint @{selector}.", fix)

    def recover(self, notify: Notify) -> Checkpoint | None:
        """Clear up after a crash, and give the checkpoint to go on from. Only the run's owner may call it."""
        for replaced in self.folder.glob(f"*{_REPLACED}"):
            if not replaced.with_suffix("").exists():
                move(replaced, replaced.with_suffix(""))
        for leftover in (*self.folder.glob(f"*{_REPLACED}"), *self.folder.glob(f"*{PARTIAL_SUFFIX}")):
            _delete(leftover)
        latest = next((checkpoint for checkpoint in reversed(self.all()) if checkpoint.is_intact()), None)
        if latest is None and self._paths():
            message = f"No checkpoint of {self.folder.parent} is whole, so it cannot go on."
            raise UserError("damaged-run", message, "Copy the run again, or start anew with another --out.")
        for path in self._paths():
            if latest and (_step_of(path) > latest.step or not Checkpoint.at(path)):
                # Kept, but out of the way, or it would pass for the latest.
                _delete(path.with_suffix(_DAMAGED))
                move(path, path.with_suffix(_DAMAGED))
                message = f"{path} is damaged, and is set aside. Training goes on from {latest.name}."
                notify(Finding("damaged-checkpoint", "repaired", message))
        return latest

    def write(self, files: Mapping[str, Writer], *, step: int, **facts: Any) -> None:
        final = self.folder / f"step-{step:06d}"
        aside, replaced = final.with_suffix(PARTIAL_SUFFIX), final.with_suffix(_REPLACED)
        # Never with parents: if the drive has gone, that would make a new run where it was mounted.
        self.folder.mkdir(exist_ok=True)
        aside.mkdir(exist_ok=True)
        try:
            checksums = {name: _written(aside / name, write) for name, write in files.items()}
            manifest = {"step": step, **facts, "checksums": checksums}
            write_durably(aside / MANIFEST, json_text(manifest, indent=2).encode())
            sync_folder(aside)
            if final.exists():
                move(final, replaced)
            move(aside, final)
            sync_folder(self.folder)
        finally:
            _delete(aside)
        _delete(replaced)

    def prune(self, keeping: Keeping, at_least: int) -> None:
        """The `at_least` latest stay, of whatever kind."""
        present = self.all()
        regular = [checkpoint for checkpoint in present if not checkpoint.interim]
        within = [checkpoint for checkpoint in regular if keeping.within_epochs and checkpoint.epoch % 1]
        others = [checkpoint for checkpoint in regular if checkpoint not in within]
        kept = [*self._ranked("best")[: keeping.best], *present[-at_least:]]
        for kind, count in ((others, keeping.latest), (within, keeping.within_epochs)):
            kept += kind[-count:] if isinstance(count, int) else kind
        for checkpoint in present:
            if checkpoint not in kept:
                with suppress(PermissionError):  # it is being read, and can go after a later save
                    self.remove(checkpoint, BRIEF_SECONDS)

    def remove(self, checkpoint: Checkpoint, patience: float | None = None) -> None:
        # Renamed first, so that a half-deleted checkpoint never counts.
        move(checkpoint.path, aside := checkpoint.path.with_suffix(PARTIAL_SUFFIX), patience)
        _delete(aside)

    def _paths(self) -> list[Path]:
        return sorted((path for path in self.folder.glob("step-*") if _NUMBERED.fullmatch(path.name)), key=_step_of)

    def _ranked(self, selector: str) -> list[Checkpoint]:
        latest_first = self.all()[::-1]
        if selector == "best":
            return sorted(latest_first, key=lambda checkpoint: checkpoint.merit or [], reverse=True)
        if match := _NUMBERED.fullmatch(selector):
            return [checkpoint for checkpoint in latest_first if getattr(checkpoint, match[1]) == int(match[2])]
        return latest_first if selector == "last" else []


def no_checkpoint_yet(run: Path | str) -> UserError:
    return UserError("no-checkpoint", f"{run} has no checkpoint yet.", "Let it train further first.")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """A drive that will not be read says nothing about what is on it."""
    try:
        yield
    except FileNotFoundError:
        raise
    except OSError as error:
        raise UserError(
            "unreadable-file", f"Cannot read {path}: {error.strerror}.", "Check the drive, and try again."
        ) from error


def _could_be_meant(step: int, selector: str, ranked: list[Checkpoint]) -> bool:
    """Of a checkpoint of which only the step is known. `ranked` are the others that the selector fits."""
    if selector == "last":
        return not ranked or step > ranked[0].step
    if match := _NUMBERED.fullmatch(selector):
        return step == int(match[2]) if match[1] == "step" else not ranked
    return selector == "best"


def _step_of(path: Path) -> int:
    return int(path.name.removeprefix("step-"))


def _written(path: Path, write: Writer) -> str:
    """Gives the file's checksum, once it is safely on the disk."""
    write(path)
    with path.open("r+b") as file:
        os.fsync(file.fileno())
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksum(path: Path) -> str:
    with _reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _delete(folder: Path) -> None:
    for file in folder.glob("*"):
        empty_if_trashed(file)
    shutil.rmtree(folder, ignore_errors=True)
