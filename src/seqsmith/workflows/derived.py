"""A run whose weights were not trained here, but averaged or imported. It is finished from the start."""

import itertools
import os
from pathlib import Path

from torch import Tensor

from seqsmith.display.reporter import Reporter
from seqsmith.display.text import metrics_line
from seqsmith.findings import UserError
from seqsmith.ranks import Ranks
from seqsmith.runs.checkpoints import WEIGHTS
from seqsmith.runs.drives import reporting_disk_faults
from seqsmith.runs.folder import TRAINING, RunFolder, new_record
from seqsmith.runs.home import home, remember
from seqsmith.runs.owner import owning
from seqsmith.runs.stopping import StopRequest
from seqsmith.training.device_check import trusted_hardware
from seqsmith.training.tensor_files import file_pieces, write_tensors
from seqsmith.workflows.placing import move_in
from seqsmith.workflows.run import Run
from seqsmith.workflows.stored import build_predictor
from seqsmith.workflows.validating import build_validator


def free_place(out: str | os.PathLike[str] | None, name: str) -> RunFolder:
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    folder = RunFolder(
        Path(out).expanduser() if out else next(home() / each for each in names if not (home() / each).exists())
    )
    folder.require_usable()
    if folder.exists():
        raise UserError("other-run", f"{folder.path} already holds a run.", "Give a new --out.")
    return folder


def finish_derived(
    prepared: RunFolder,
    place: RunFolder,
    weights: dict[str, Tensor],
    command: str,
    step: int,
    epoch: float,
    reporter: Reporter,
) -> Run:
    """Validate the weights as training would have, store them as the only checkpoint, and move the run in."""
    (settings, _), file = prepared.config(), prepared.path.parent / WEIGHTS
    write_tensors(file, weights)
    predictor = build_predictor(prepared, settings, trusted_hardware(None, None, reporter.notice), file)
    metrics, merit = dict[str, float](), None
    validator = build_validator(prepared, settings, predictor, Ranks())
    if validator.applies_at(step):
        validation = validator(StopRequest(prepared.stop_file))
        metrics, merit = validation.metrics, validation.merit
    facts = {"epoch": epoch, "metrics": metrics, "merit": merit, "averaged": command == "average", "interim": False}
    prepared.checkpoints.write({WEIGHTS: file_pieces(weights)}, step=step, **facts)
    result = {"status": "finished", "step": step, "seconds": 0, "best": metrics, "test": None, "made_by": command}
    prepared.update_record(**new_record(TRAINING) | result)
    with reporting_disk_faults(place.path, starting=True), owning(place.path):
        move_in(prepared, free_place(place.path, ""))
    remember(place)
    reporter.table("Finished", {"run": place.memo(), "validation": metrics_line(metrics) or "none"})
    return Run(place.path)
