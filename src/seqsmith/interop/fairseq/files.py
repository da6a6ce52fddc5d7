"""The .pt files that scripts look for in a save folder. They are copies: the run itself never reads them."""

import math
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from seqsmith.interop.fairseq.checkpoint import checkpoint_bytes
from seqsmith.interop.fairseq.log import selecting_name
from seqsmith.models.family import StoredRun
from seqsmith.models.registry import open_run
from seqsmith.models.tensor_files import read_weights
from seqsmith.runs.checkpoints import WEIGHTS, Checkpoint
from seqsmith.runs.drives import empty_if_trashed, reporting_disk_faults
from seqsmith.runs.files import replace_bytes
from seqsmith.runs.folder import RunFolder
from seqsmith.settings.values import Interval


def write_files(run: StoredRun) -> None:
    _write(run, run.settings.fairseq_files)


def write_files_if_lacking(folder: RunFolder, kinds: Collection[str] | None) -> None:
    """For a run that had finished before these `kinds` were asked for, and so saves nothing more."""
    if not _has_files(folder.path) and folder.status() == "finished":
        run = open_run(folder)
        with reporting_disk_faults(folder.path):
            _write(run, kinds)


def _write(run: StoredRun, kinds: Collection[str] | None) -> None:
    """Those of the latest checkpoint, or of all if the folder has none yet. Older ones go as the --keep flags say."""
    folder, settings = run.folder.path, run.settings
    if not kinds:
        return
    for checkpoint in run.folder.checkpoints.all()[-1 if _has_files(folder) else 0 :]:
        weights = read_weights(checkpoint.path / WEIGHTS)
        content = checkpoint_bytes(settings, weights, checkpoint.step, math.ceil(checkpoint.epoch))
        for name in (name for kind, name in _names(run, checkpoint) if kind in kinds):
            replace_bytes(folder / name, content)
    if "epochs" in kinds:
        _keep(folder, r"checkpoint(\d+)\.pt", settings.keep)
    _keep(folder, r"checkpoint_\d+_(\d+)\.pt", settings.keep_steps)
    if "ranked" in kinds:
        _keep(folder, r"checkpoint\.best_\w+_(\d+\.\d+)\.pt", settings.keep_best, highest=settings.metric[0] == "bleu")


def _has_files(folder: Path) -> bool:
    return any(folder.glob("checkpoint*.pt"))


def _names(run: StoredRun, checkpoint: Checkpoint) -> Iterator[tuple[str, str]]:
    """Each with its kind."""
    interval, epoch = Interval.parse(run.settings.save_every), math.ceil(checkpoint.epoch)
    if epoch == checkpoint.epoch:
        if any(epoch % every == 0 for every in interval.epochs):
            yield "epochs", f"checkpoint{epoch}.pt"
    elif any(checkpoint.step % every == 0 for every in interval.steps):
        yield "updates", f"checkpoint_{epoch}_{checkpoint.step}.pt"
    if checkpoint.merit:
        # The last digit keeps equal scores apart.
        score = f"{abs(checkpoint.merit[0]):.3f}{checkpoint.step % 10}"
        yield "ranked", f"checkpoint.best_{selecting_name(run.settings)}_{score}.pt"
        if checkpoint == run.folder.checkpoints.best():
            yield "best", "checkpoint_best.pt"
    yield "last", "checkpoint_last.pt"


def _keep(folder: Path, pattern: str, count: int | str | None, *, highest: bool = True) -> None:
    """The files with the highest numbers in their names, or the lowest."""
    numbers = {file: float(match[1]) for file in folder.glob("*.pt") if (match := re.fullmatch(pattern, file.name))}
    for file in sorted(numbers, key=numbers.__getitem__, reverse=highest)[count:] if isinstance(count, int) else ():
        with suppress(PermissionError):  # it is being read, and can go after a later save
            empty_if_trashed(file)
            file.unlink(missing_ok=True)
