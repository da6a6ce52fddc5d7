"""A run's checkpoints. One counts only once its manifest is written, which happens last."""

import hashlib
import json
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seqsmith.findings import Finding, Notify, UserError
from seqsmith.runs.files import PARTIAL_SUFFIX, json_text, write_durably

WEIGHTS, TRAINING_TENSORS, TRAINING_STATE = "model.safetensors", "training.safetensors", "training.json"
_MANIFEST = "manifest.json"
SELECTOR = re.compile(r"best|last|(step|epoch)-(\d+)")


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    step: int
    epoch: float
    metrics: dict[str, float]
    merit: list[float] | None  # higher is better, compared in order; None if it was not validated
    averaged: bool
    checksums: dict[str, str]

    @property
    def name(self) -> str:
        return self.path.name

    def is_intact(self, *names: str) -> bool:
        """Whether the named files, or all of them, are as they were written."""
        try:
            return all(_checksum(self.path / name) == self.checksums[name] for name in names or self.checksums)
        except (OSError, KeyError):
            return False


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _remove(checkpoint: Checkpoint) -> None:
    # The manifest goes first, so that a half-deleted checkpoint does not count.
    (checkpoint.path / _MANIFEST).unlink()
    shutil.rmtree(checkpoint.path)


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def all(self) -> list[Checkpoint]:
        """Oldest first, by step and never by file time."""
        found = []
        for path in self.folder.glob("step-*[0-9]"):
            try:
                found.append(Checkpoint(path, **json.loads((path / _MANIFEST).read_bytes())))
            except (OSError, ValueError, TypeError):
                continue
        return sorted(found, key=lambda checkpoint: checkpoint.step)

    def best(self) -> Checkpoint | None:
        return next(iter(self._ranked("best")), None)

    def latest_intact(self, notify: Notify) -> Checkpoint | None:
        """The one to go on from. Damaged ones after it are removed, or they would pass for the latest."""
        for checkpoint in reversed(self.all()):
            if checkpoint.is_intact():
                return checkpoint
            notify(
                Finding(
                    "damaged-checkpoint", "repaired", f"{checkpoint.path} is damaged; going back to the one before."
                )
            )
            _remove(checkpoint)
        return None

    def find(self, selector: str) -> Checkpoint:
        run = self.folder.parent
        if checkpoint := next(iter(self._ranked(selector)), None):
            if checkpoint.is_intact(WEIGHTS):
                return checkpoint
            others = ", ".join(f"@{other.name}" for other in self.all() if other != checkpoint)
            fix = f"Copy the run again, or name another checkpoint: {others or 'there is none'}."
            raise UserError("damaged-run", f"{checkpoint.path / WEIGHTS} is damaged or missing.", fix)
        if not self.all():
            raise UserError("no-checkpoint", f"{run} has no checkpoint yet.", "Let it train further first.")
        has = ", ".join(f"@step-{checkpoint.step}" for checkpoint in self.all()[-10:])
        fix = f"It has @best, @last, {has}. To keep every epoch, train a new run with --keep all --save-every 1epoch."
        raise UserError("no-checkpoint", f"{run} has no checkpoint @{selector}.", fix)

    def write(self, files: Mapping[str, bytes], *, step: int, **facts: Any) -> None:
        final = self.folder / f"step-{step:06d}"
        aside = final.with_name(final.name + PARTIAL_SUFFIX)
        shutil.rmtree(aside, ignore_errors=True)
        aside.mkdir(parents=True)
        for name, content in files.items():
            write_durably(aside / name, content)
        checksums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        write_durably(aside / _MANIFEST, json_text({"step": step, **facts, "checksums": checksums}, indent=2).encode())
        shutil.rmtree(final, ignore_errors=True)
        aside.rename(final)

    def prune(self, keep: int) -> None:
        """Delete all but the best and the `keep` latest."""
        best = self.best()
        for checkpoint in self.all()[:-keep]:
            if checkpoint != best:
                _remove(checkpoint)

    def _ranked(self, selector: str) -> list[Checkpoint]:
        latest_first = self.all()[::-1]
        match = SELECTOR.fullmatch(selector)
        if selector == "best":
            return sorted(latest_first, key=lambda checkpoint: checkpoint.merit or [], reverse=True)
        if match and match[1]:
            return [checkpoint for checkpoint in latest_first if getattr(checkpoint, match[1]) == int(match[2])]
        return latest_first if match else []
