"""Go on with a run, from its folder alone."""

import os
from pathlib import Path
from typing import Any

from seqsmith.api.run import Run
from seqsmith.experiments.best.leading import resume_best
from seqsmith.experiments.groups import resume_group
from seqsmith.experiments.studies.leading import resume_study
from seqsmith.findings import UserError
from seqsmith.jobs.call import Call, detachable
from seqsmith.jobs.job import resume_run
from seqsmith.metrics.own import require_at_hand, with_own_metrics
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import find_run
from seqsmith.runs.record import BEST, GROUP, SEARCH, TRAINING, LeaderRecord
from seqsmith.runs.trackers.tracking import require_trackers
from seqsmith.settings.parsing import flag, parse
from seqsmith.settings.schema import Budget, Resumable, Scoring, TrainSettings
from seqsmith.training.callbacks import Callback, Callbacks


def resume(
    run: str | os.PathLike[str],
    *,
    detach: bool = False,
    quiet: bool = False,
    on_step: Callback | None = None,
    on_validation: Callback | None = None,
    **settings: Any,
) -> Run:
    """Go on from the last checkpoint. A new budget, which counts from the run's start, extends it."""
    call = Call(quiet=quiet, detach=detach, callbacks=Callbacks(on_step, on_validation))
    return Run(resume_from(call, os.fspath(run), settings))


def resume_from(call: Call, run: str, given: dict[str, Any]) -> Path:
    return _resume(call, run, with_own_metrics(given))


@detachable
def _resume(call: Call, run: str, given: dict[str, Any]) -> Path:
    metrics = parse(Scoring, {"metric": given.pop("metric", None)}).metric
    for name in given.keys() & TrainSettings.model_fields.keys() - Resumable.model_fields.keys():
        raise _cannot_change(name, run)
    settings = parse(Resumable, given)
    require_trackers(settings.track)
    folder, selector = find_run(run, default="last")
    if selector != "last":
        fix = f"To start a new run from those weights, train with --model {run}."
        raise UserError("bad-setting", f"A run goes on from its last checkpoint, not from @{selector}.", fix)
    if folder.kind() != GROUP:
        _require_resumable(folder)
    _require_its_metrics(folder, metrics, settings, run)
    if folder.kind() == GROUP:
        return (resume_study if folder.is_study() else resume_group)(call, folder, settings)
    return (resume_best if folder.kind() == BEST else resume_run)(call, folder, settings)


def _cannot_change(name: str, run: str) -> UserError:
    message = f"{flag(name)} cannot change in the middle of a run."
    return UserError("bad-setting", message, f"Start a new run from this one's weights, with --model {run}.")


def _require_its_metrics(folder: RunFolder, given: list[str], budget: Budget, run: str) -> None:
    """The user's own must be handed over again, unless nothing is left to score."""
    configured = (each for each in (folder, *folder.members()) if each.config_file.exists())
    stored = next((each.config()[0].metric for each in configured), [])
    if folder.record().status != "finished" or budget.time or budget.epochs or budget.steps or folder.is_study():
        require_at_hand(stored, folder.name, f"Or start a new run from its weights, with --model {run}@last.")
    if not set(given) <= set(stored):
        raise _cannot_change("metric", run)


def _require_resumable(folder: RunFolder) -> None:
    if (kind := folder.kind()) not in (TRAINING, BEST):
        winner = folder.winner()
        typed = folder.record_as(LeaderRecord).typed if kind == SEARCH else ""
        fix = f"To train its winner further, resume {winner.path}. " if winner else ""
        fix += "Type its command again" if kind == SEARCH else "Run it again, as a new run"
        fix += f": {typed}" if typed else "."
        raise UserError("bad-setting", f"{folder.name} is a {kind}, which `resume` cannot go on with.", fix)
    if not folder.config_file.exists():
        message = f"{folder.path} was cut short before it was set up."
        raise UserError("damaged-run", message, "Type its `seqsmith train` command again.")
    if origin := folder.record().made_by:
        message = f"{folder.name} was made by `{origin}`, and has no training to go on with."
        raise UserError("bad-setting", message, f"Start a new run from its weights, with --model {folder.path}.")
