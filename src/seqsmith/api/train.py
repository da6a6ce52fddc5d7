"""Train a run, from top to bottom: read the data, prepare and rehearse, move in, train, finish."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from seqsmith.api.arguments import Repeats, Seeds, Sizes, sort_arguments
from seqsmith.api.run import Run
from seqsmith.data.pairs import Data
from seqsmith.experiments.best.advice import for_one_model, is_a_vote
from seqsmith.experiments.best.leading import train_best
from seqsmith.experiments.groups import parse_seeds, train_group
from seqsmith.experiments.studies.design import Design
from seqsmith.experiments.studies.leading import train_study
from seqsmith.findings import Findings
from seqsmith.hardware import Hardware
from seqsmith.jobs.call import Call, detachable
from seqsmith.jobs.continuing import make_ready
from seqsmith.jobs.job import conduct
from seqsmith.jobs.session import Ready, Session, open_session
from seqsmith.preparation.encoding import Splits
from seqsmith.preparation.identity import destination, move_in, require_same_run
from seqsmith.preparation.prepare import planned_hardware, prepare, scratch_folder
from seqsmith.preparation.splits import read_splits
from seqsmith.runs.drives import reporting_disk_faults
from seqsmith.runs.folder import RunFolder
from seqsmith.settings.parsing import subset
from seqsmith.settings.schema import Resumable, TrainSettings
from seqsmith.training.callbacks import Callback, Callbacks


def train(
    data: Data | None = None,
    *,
    valid: Data | None = None,
    test: Data | None = None,
    config: str | os.PathLike[str] | None = None,
    seeds: Seeds = None,
    folds: int | None = None,
    sizes: Sizes = None,
    detach: bool = False,
    quiet: bool = False,
    on_step: Callback | None = None,
    on_validation: Callback | None = None,
    **settings: Any,
) -> Run:
    """Train a model and return its run. Keywords are the flags of `seqsmith train`, such as `time="2m"`.

    Each of `data`, `valid` and `test` is a table's path, two line-aligned files' paths, or a list of pairs.
    `on_step` and `on_validation` are each called with a dict, and end the run by returning True.
    """
    splits = {"data": data, "valid": valid, "test": test}
    call = Call(quiet=quiet, detach=detach, callbacks=Callbacks(on_step, on_validation))
    return Run(train_from(call, splits, config, settings, Repeats(seeds, folds, sizes)))


def train_from(
    call: Call,
    data: dict[str, Data | None],
    config: str | os.PathLike[str] | None,
    given: dict[str, Any],
    repeats: Repeats,
) -> Path:
    settings, in_memory = sort_arguments(data, config, given, for_another_process=call.detach)
    if design := Design.parse(*repeats):
        return train_study(call, settings, in_memory, design)
    if repeats.seeds is not None:
        return train_group(call, settings, in_memory, parse_seeds(repeats.seeds, given))
    return train_one(call, settings, in_memory)


@detachable
def train_one(
    call: Call,
    settings: TrainSettings,
    in_memory: dict[str, Data],
    once_ready: Callable[[RunFolder], None] | None = None,
) -> Path:
    with open_session(call, subset(Resumable, settings)) as session:
        if not session.ranks.leads:
            return conduct(session, None)
        findings = Findings(session.reporter.notice, settings.allow)
        hardware = planned_hardware(settings, findings, session.ranks.size)
        with scratch_folder() as scratch:
            splits = read_splits(settings, in_memory, scratch, findings)
            if is_a_vote(splits, settings):
                return train_best(call, settings, splits, scratch, session.reporter)
            settings = for_one_model(settings, splits, findings)
            ready = _make_or_find(session, settings, splits, hardware, RunFolder(scratch / "run"), findings)
        if once_ready:
            once_ready(ready.run.folder)
        return conduct(session, ready)


def _make_or_find(
    session: Session,
    settings: TrainSettings,
    splits: Splits,
    hardware: Hardware,
    scratch: RunFolder,
    findings: Findings,
) -> Ready:
    """A new run in its place, or the same run already there."""
    folder = destination(settings, splits.digests)
    is_new = not folder.config_file.exists()
    prepared = prepare(scratch, settings, splits, hardware, folder.path, findings) if is_new else None
    session.own(folder)
    if prepared and not folder.config_file.exists():  # another command may have come first
        with reporting_disk_faults(folder.path, starting=True):
            move_in(prepared.folder, folder)
        return Ready(prepared.at(folder.path), hardware)
    require_same_run(folder, settings, splits.digests)
    return make_ready(session, folder, retyped=True)
