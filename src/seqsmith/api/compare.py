"""Runs side by side: their scores, the settings in which they differ, and on given data a paired test."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from seqsmith.data.pairs import Data
from seqsmith.data.readers.reader import PairReader
from seqsmith.findings import UserError
from seqsmith.metrics.measures import Measure
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import find_models, find_run, require_runs, require_same_vocabulary, spread_out
from seqsmith.runs.listing import means_and_spreads
from seqsmith.runs.record import BEST, GROUP, SCRIPT, TRAINING, LeaderRecord, TrainingRecord
from seqsmith.settings.parsing import flag, flattened, parse_groups
from seqsmith.settings.schema import Columns, Decoding, Machine, Scoring

Scores = list[dict[str, float]]  # one for each member of a group


def compare(*runs: str | os.PathLike[str], data: Data | None = None, **settings: Any) -> dict[str, Any]:
    """What `seqsmith compare --json` prints. With `data`, each run is scored on it and tested against the first."""
    references = [os.fspath(run) for run in spread_out(runs)]
    require_runs(references)
    if data is None and settings:
        raise UserError("bad-setting", f"{flag(next(iter(settings)))} has no effect here.", "Add --data.")
    rows = [_described(reference) for reference in references]
    if data is None:
        scores = [_stored_scores(reference) for reference in references]
    else:
        scores, tests = _scored_on(data, references, settings)
        rows = [row | {"against_first": test} for row, test in zip(rows, tests, strict=True)]
    differing = [name for name in {n: None for row in rows for n in row["settings"]} if _differs(name, rows)]
    for row, each in zip(rows, scores, strict=True):
        summary = means_and_spreads(each)
        row["metrics"] = {name: mean for name, (mean, _) in summary.items()}
        row["spread"] = {name: spread for name, (_, spread) in summary.items() if spread is not None}
        row["settings"] = {name: row["settings"].get(name) for name in differing}
    return {"runs": rows, "comparable": data is not None or len(set(map(_validation_rows, references))) == 1}


def _differs(name: str, rows: list[dict[str, Any]]) -> bool:
    return any(row["settings"].get(name) != rows[0]["settings"].get(name) for row in rows)


def _is_ensemble(reference: str) -> bool:
    try:
        return not find_run(reference)
    except UserError:
        return bool(find_models(reference))


def _leading(reference: str) -> tuple[RunFolder, str]:
    return (find_models(reference)[0][0], "") if _is_ensemble(reference) else find_run(reference, default="")


def _described(reference: str) -> dict[str, Any]:
    folder, selector = _leading(reference)
    settings = (folder if folder.kind() == BEST else folder.trained_runs()[0]).shown_settings()
    settings = {name: value for name, value in flattened(settings).items() if name != "fairseq"}
    # Data is the same if it says the same, wherever it lies.
    settings |= {name: digest and f"#{digest[:6]}" for name, digest in folder.record().data.items()}
    if folder.kind() == GROUP:
        settings["seed"] = [member.config()[0].seed for member in folder.members()]
    name = reference if _is_ensemble(reference) else folder.name + (f"@{selector}" if selector else "")
    return {"name": name, "status": folder.status(), "memo": folder.memo(), "settings": settings}


def _is_folded(folder: RunFolder) -> bool:
    return folder.kind() == BEST and folder.record_as(LeaderRecord).folded


def _validation_rows(reference: str) -> tuple[str | None, int] | None:
    leader = _leading(reference)[0]
    folder = leader.trained_runs()[0]
    if folder.kind() != TRAINING or _is_folded(leader):
        return None
    record = folder.record_as(TrainingRecord)
    return record.data["valid"] or record.data["data"], min(folder.config()[0].valid_rows or 0, record.rows.valid)


def _stored_scores(reference: str) -> Scores:
    if _is_ensemble(reference):
        raise UserError("bad-setting", f"The ensemble {reference} has no stored scores.", "Add --data.")
    folder, selector = find_run(reference)
    if folder.kind() == SCRIPT or (selector == "best" and folder.kind() != GROUP and not _is_folded(folder)):
        return [folder.best_metrics()]
    return [
        member.checkpoints.find(each).metrics for member, each in find_models(reference) if member.checkpoints.all()
    ]


def _scored_on(data: Data, references: Sequence[str], settings: dict[str, Any]) -> tuple[list[Scores], list[Any]]:
    from seqsmith.inference.loaded import LoadedModel
    from seqsmith.metrics.resampling import paired_test

    columns, decoding, scoring, machine = parse_groups(settings, Columns, Decoding, Scoring, Machine)
    pairs, all_scores, measures = None, list[Scores](), list[list[Measure]]()
    for reference in references:
        folder, selector = _leading(reference)
        is_group = folder.kind() == GROUP
        each = [f"{member.path}@{selector or 'best'}" for member in folder.members()] if is_group else [reference]
        all_scores.append([])
        measures.append([])
        for member in each:
            model = LoadedModel(member, Machine(**machine))
            pairs = pairs or PairReader(data, Columns(**columns), model.known, scoring=True).read_all(model.notify)
            scoring = model.scoring(pairs, scoring).model_dump()
            if scoring["metric"][0] == "loss" and len(references) > 1:
                require_same_vocabulary([find_models(references[0])[0][0], model.folder])
            result = model.evaluate_pairs(model.inputs_for(pairs, "the data"), Scoring(**scoring), decoding)
            all_scores[-1].append(result.scores.metrics)
            measures[-1].append(result.measures[scoring["metric"][0]])
    tests = [{"metric": scoring["metric"][0], **asdict(paired_test(measures[0], other))} for other in measures[1:]]
    return all_scores, [None, *tests]
