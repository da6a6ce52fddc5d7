"""The scores that a run stored as it trained."""

from pathlib import Path
from typing import Any

from seqsmith.api.comparing.entrants import Entrant, Scored
from seqsmith.data.stored import stored_pairs
from seqsmith.findings import UserError
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import find_models
from seqsmith.runs.record import BEST, GROUP, SCRIPT, TRAINING, LeaderRecord, TrainingRecord


def validation_scores(entrant: Entrant) -> Scored:
    if entrant.folder.is_study():
        return _study_scores(entrant.folder)
    each, first = _validation_metrics(entrant), entrant.first
    if first.kind() != TRAINING:
        return Scored(each)
    if entrant.is_folded:
        return _scored(each, sum(map(_validation_rows, entrant.folder.trained_runs())), None, first, first.valid_file)
    data, examples = first.record().data, _validation_rows(first)
    return _scored(each, examples, (data["valid"] or data["data"], examples), first, first.valid_file)


def scores_on_test_rows(entrant: Entrant) -> Scored | None:
    """Only the best checkpoint was tested."""
    folder = entrant.folder
    tested = folder.members() if folder.kind() == GROUP else [folder.chosen() if folder.kind() != BEST else folder]
    tests = [test for each in tested if (test := each.record().test)]
    if not tests or entrant.selector not in ("", "best"):
        return None
    metrics, rows = [test.metrics for test in tests], folder.record().data["test"]
    return _scored(metrics, tests[0].examples, rows, tested[0], tested[0].test_file)


def _study_scores(study: RunFolder) -> Scored:
    """Those of its largest size, once it has finished."""
    record = study.record_as(LeaderRecord)
    if not record.study:
        return Scored([])
    rows = (*record.data.values(), record.given.get("folds"))
    return _scored([record.best], record.study[-1]["examples"], rows, study, study.test_file)


def _scored(each: list[dict[str, Any]], examples: int, rows: object, holder: RunFolder, file: Path) -> Scored:
    first, pairs = holder.trained_runs()[0], stored_pairs(file) if holder.data.exists() else []
    settings = first.config()[0]
    return Scored(each, examples, rows, pairs, settings.rouge_units, first.vocabulary_digest(), settings.metric)


def _validation_rows(run: RunFolder) -> int:
    return run.record_as(TrainingRecord).rows.validated(run.config()[0].valid_rows)


def _validation_metrics(entrant: Entrant) -> list[dict[str, Any]]:
    folder = entrant.folder
    if entrant.is_ensemble:
        raise UserError("bad-setting", f"The ensemble {entrant.name} has no stored scores.", "Add --data.")
    is_its_own = entrant.selector in ("", "best") and folder.kind() != GROUP and not entrant.is_folded
    if folder.kind() == SCRIPT or is_its_own:
        return [folder.best_metrics()]
    if not any(each.checkpoints.all() or each.checkpoints.unreadable() for each in folder.trained_runs()):
        return []
    found = [(member.checkpoints, selector) for member, selector in find_models(entrant.reference)]
    return [each.find(selector).metrics for each, selector in found if each.all() or each.unreadable()]
