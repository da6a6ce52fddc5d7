"""A run whose weights were not trained here, but averaged or imported. It is finished from the start."""

import itertools
import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from torch import Tensor

from seqsmith.display.reporter import Reporter
from seqsmith.display.text import metrics_line
from seqsmith.inference.network_predictor import predictor_for
from seqsmith.jobs.job import validator_for
from seqsmith.metrics.own import measurable
from seqsmith.models.registry import open_run
from seqsmith.models.tensor_files import write_tensors
from seqsmith.preparation.identity import move_in
from seqsmith.processes.stopping import StopRequest
from seqsmith.ranks import Ranks
from seqsmith.runs.checkpoints import WEIGHTS
from seqsmith.runs.drives import reporting_disk_faults
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import home, remember, unused_folder
from seqsmith.runs.owner import owning
from seqsmith.training.device_check import trusted_hardware


def free_place(out: str | os.PathLike[str] | None, name: str) -> RunFolder:
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return unused_folder(
        Path(out).expanduser() if out else next(home() / each for each in names if not (home() / each).exists())
    )


def finish_derived(
    prepared: RunFolder, place: RunFolder, weights: dict[str, Tensor], epoch: float, reporter: Reporter
) -> Path:
    """Validate the weights as training would have, store them as the only checkpoint, and move the run in."""
    settings, automatic = prepared.config()
    if (metrics_at_hand := measurable(settings.metric)) != settings.metric:
        prepared.write_config(settings.model_copy(update={"metric": metrics_at_hand or ["loss"]}), automatic)
    run, file = open_run(prepared), prepared.path.parent / WEIGHTS
    write_tensors(weights, file)
    validator = validator_for(run, predictor_for(run, trusted_hardware(None, None, reporter.notice), file), Ranks())
    validation = validator(StopRequest(prepared.stop_file)) if validator.applies_at(run.record.step) else None
    metrics, merit = (validation.metrics, validation.merit) if validation else ({}, None)
    facts = {
        "epoch": epoch,
        "metrics": metrics,
        "merit": merit,
        "averaged": bool(run.training.averaged),
        "interim": False,
    }
    prepared.checkpoints.write({WEIGHTS: partial(write_tensors, weights)}, step=run.record.step, **facts)
    prepared.write_record(replace(run.record, status="finished", seconds=0, best=dict(metrics), test=None))
    with reporting_disk_faults(place.path, starting=True), owning(place.path):
        move_in(prepared, unused_folder(place.path))
    remember(place)
    reporter.table("Finished", {"run": place.memo(), "validation": metrics_line(metrics) or "none"})
    return place.path
