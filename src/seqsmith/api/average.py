"""Average checkpoints into a run of their own."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import torch

from seqsmith.api.run import Run
from seqsmith.display.reporter import Reporter
from seqsmith.findings import UserError, counted, damaged, warning
from seqsmith.jobs.derived import finish_derived, free_place
from seqsmith.models.tensor_files import read_weights
from seqsmith.preparation.prepare import scratch_folder
from seqsmith.runs.checkpoints import WEIGHTS, Checkpoint
from seqsmith.runs.files import follow_umask
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import Reference, find_model, find_whole_run, require_same_vocabulary, spread_out
from seqsmith.runs.integrity import require_intact
from seqsmith.runs.record import TrainingRecord


def average(
    *checkpoints: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    last: int | None = None,
    quiet: bool = False,
) -> Run:
    """Of one run, all the checkpoints that it kept, or the `last` few; else those named, as in `"name@epoch-3"`."""
    chosen = _choose(spread_out(checkpoints), last)
    (first, _), newest = chosen[0], max((checkpoint for _, checkpoint in chosen), key=lambda each: each.step)
    require_same_vocabulary([folder for folder, _ in chosen])
    require_intact(first, first.record(), first.tokenizer, first.model, first.data)
    place = free_place(out, f"{first.name.replace('/', '-')}-average")
    with Reporter(quiet=quiet) as reporter, scratch_folder() as scratch:
        if len({folder.path.resolve() for folder, _ in chosen}) > 1:
            message = "Weights from different runs average well only if the runs began from the same trained ones."
            reporter.notice(warning("unrelated-average", message, "For other runs, predict with an ensemble: a+b."))
        weights = _mean_weights([checkpoint.path / WEIGHTS for _, checkpoint in chosen])
        prepared = RunFolder(scratch / "run")
        for part in filter(Path.is_dir, (first.tokenizer, first.model, first.data)):
            shutil.copytree(part, prepared.path / part.name)
            follow_umask(prepared.path / part.name)
        record, origins = first.record_as(TrainingRecord).for_new_run(), [each.origin(one) for each, one in chosen]
        prepared.write_record(replace(record, made_by="average", averaged=origins, step=newest.step))
        prepared.write_config(*first.config())
        prepared.write_memo(f"The average of {', '.join(f'{each.name}@step-{one.step}' for each, one in chosen)}")
        return Run(finish_derived(prepared, place, weights, newest.epoch, reporter))


def _choose(references: list[Reference], last: int | None) -> list[tuple[RunFolder, Checkpoint]]:
    found = [find_model(reference) for reference in references]
    if last is not None and (len(found) != 1 or last < 2):
        raise UserError("bad-setting", "--last takes one run, and a number from 2.")
    if len(found) == 1:
        find_whole_run(references[0])
        folder, kept = found[0][0], found[0][0].checkpoints.all()
        for manifest in folder.checkpoints.unreadable():
            raise damaged(manifest)
        if len(kept) < (last or 2):
            message = f"{folder.name} has kept only {counted(len(kept), 'checkpoint')}."
            raise UserError("no-checkpoint", message, "Train with a larger --keep, and --save-every 1epoch.")
        found = [(folder, f"step-{each.step}") for each in kept[-(last or 0) :]]
    if not found:
        raise UserError("no-such-run", "No run was given.", "Name a run, or several checkpoints.")
    return [(folder, folder.checkpoints.find(selector)) for folder, selector in found]


def _mean_weights(files: list[Path]) -> dict[str, torch.Tensor]:
    mean = read_weights(files[0])
    for count, file in enumerate(files[1:], 2):
        weights = read_weights(file)
        if {name: each.shape for name, each in weights.items()} != {name: each.shape for name, each in mean.items()}:
            message = f"{file} and {files[0]} are of models of different shapes."
            raise UserError("not-alike", message, "Predict with an ensemble instead: a+b.")
        for name, tensor in mean.items():
            if tensor.is_floating_point():
                tensor.lerp_(weights[name], 1 / count)
    return mean
