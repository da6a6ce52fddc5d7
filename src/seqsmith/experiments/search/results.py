"""What a search has found, kept in its folder so that it can be read without Optuna or a database."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from optuna.trial import FrozenTrial, TrialState

from seqsmith.experiments.search.space import describe
from seqsmith.experiments.search.study import Study
from seqsmith.experiments.search.trials import trial_folder
from seqsmith.findings import Notify, UserError, warning
from seqsmith.runs.files import PARTIAL_SUFFIX, follow_umask, json_text, replace_text
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.held_files import move
from seqsmith.runs.owner import LOCK_FILE, OWNER_FILE
from seqsmith.runs.record import LeaderRecord, Limits


def publish(folder: RunFolder, study: Study, most: int) -> None:
    """The folder loads as the best trial that it holds."""
    trials = study.trials()
    ranked = _ranked(trials)
    results = {
        "metric": study.metric,
        "unit": study.unit or None,
        "space": {name: describe(each) for name, each in study.space.items()},
        "best": _row(folder, ranked[0]) if ranked else None,
        "trials": [_row(folder, trial) for trial in trials],
        "importances": study.importances(),
    }
    replace_text(folder.search_file, json_text(results, indent=2) + "\n")
    with folder.editing(LeaderRecord) as record:
        record.budget, record.done = Limits(done=most), sum(trial.state.is_finished() for trial in trials)
        if winner := next(filter(None, (_held_by(folder, trial) for trial in ranked)), None):
            replace_text(folder.config_file, winner.config_file.read_text(encoding="utf-8"))
            record.winner, record.best, record.test = winner.path.name, winner.best_metrics(), winner.record().test


def fetch_winner(folder: RunFolder, study: Study, notify: Notify) -> None:
    """Another worker may have trained it, in a folder of its own."""
    trials = study.trials()
    if not (ranked := _ranked(trials)):
        cause = next(filter(None, (trial.user_attrs.get("error") for trial in trials)), "")
        raise UserError("no-trial-finished", f"No trial finished. {cause}", "Correct that, and raise --trials.")
    best, where = ranked[0], ranked[0].user_attrs["run"]
    if _held_by(folder, best):
        return
    theirs, ours = RunFolder(Path(where["path"])), trial_folder(folder, best.number)
    if _is_run(theirs, where["id"]):
        aside = ours.path.with_suffix(PARTIAL_SUFFIX)
        shutil.copytree(theirs.path, aside, ignore=shutil.ignore_patterns(LOCK_FILE, OWNER_FILE), dirs_exist_ok=True)
        follow_umask(aside)
        shutil.rmtree(ours.path, ignore_errors=True)
        move(aside, ours.path)
        return
    message = f"The winner is {where['path']} on {where['host']}."
    if not any(_held_by(folder, trial) for trial in ranked):
        fix = "To search anew, give another --study and --out."
        raise UserError("winner-elsewhere", f"The study is finished, but none of its trials is here. {message}", fix)
    fix = f"Here, {folder.path} loads the best trial that it holds. Copy the winner into it, and type the search again."
    notify(warning("winner-elsewhere", message, fix))


def _ranked(trials: list[FrozenTrial]) -> list[FrozenTrial]:
    complete = [trial for trial in trials if trial.state == TrialState.COMPLETE]
    return sorted(complete, key=lambda trial: trial.user_attrs["merit"], reverse=True)


def _held_by(search: RunFolder, trial: FrozenTrial) -> RunFolder | None:
    folder = trial_folder(search, trial.number)
    return folder if _is_run(folder, trial.user_attrs.get("run", {}).get("id")) else None


def _is_run(folder: RunFolder, identity: str | None) -> bool:
    with suppress(UserError):
        return folder.record().id == identity
    return False


def _row(search: RunFolder, trial: FrozenTrial) -> dict[str, Any]:
    facts, held = trial.user_attrs, _held_by(search, trial)
    return {
        "number": trial.number,
        "state": trial.state.name,
        "params": facts.get("settings", trial.params),
        "value": facts.get("value"),
        "run": str(held.path.absolute()) if held else facts.get("run", {}).get("path"),
        "error": facts.get("error"),
    }
