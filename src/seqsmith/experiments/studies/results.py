"""What a study found: a prediction for every row, a score with its interval for each size, and a learning curve."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from seqsmith.data.pairs import Pair
from seqsmith.display.plots import Plot, Series, plot_bytes
from seqsmith.display.reporter import Reporter
from seqsmith.display.text import metric_value
from seqsmith.experiments.studies.design import Study
from seqsmith.findings import counted
from seqsmith.inference.loaded import LoadedModel
from seqsmith.metrics.measures import Measure
from seqsmith.metrics.resampling import confidence_interval
from seqsmith.metrics.scoring import comparable, measure, scores_of, suitable_metrics
from seqsmith.outputs.cells import beside
from seqsmith.outputs.files import OutputFile
from seqsmith.outputs.tables import TableFile
from seqsmith.runs.files import replace_text
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.record import FinalScores, LeaderRecord
from seqsmith.settings.schema import Machine

_HELD_OUT = "held_out.json"


def predict_held_out(member: RunFolder, machine: Machine) -> None:
    study, pairs = Study.stored(RunFolder(member.path.parent))
    (part,) = (each for each in study.parts if each.name == member.path.name)
    predictions = LoadedModel(member.path, machine, lambda _: None).predict([pairs[row] for row in part.scored], {})
    found = [(each.text, float(f"{math.exp(each.log_probabilities[0]):.6g}")) for each in predictions]
    replace_text(member.path / _HELD_OUT, json.dumps(found))


def conclude(leader: RunFolder, reporter: Reporter) -> None:
    (study, pairs), settings = Study.stored(leader), leader.members()[-1].trained_runs()[0].config()[0]
    names = [name for name in settings.metric if name != "loss"] or suitable_metrics(
        [each.references for each in pairs]
    )
    table, curve, shown = list[dict[str, Any]](), list[dict[str, Any]](), dict[str, str]()
    for size in dict.fromkeys(part.size for part in study.parts):
        found = sorted(
            (row, part.fold, text, probability)
            for part in study.parts
            if part.size == size
            for row, (text, probability) in zip(
                part.scored, json.loads((leader.path / part.name / _HELD_OUT).read_bytes()), strict=True
            )
        )
        table += [_row(study.cells[row], pairs[row], size, *rest) for row, *rest in found]
        rows = [row for row, *_ in found]
        measures = measure(
            [each[2] for each in found], [pairs[row].references for row in rows], names, settings.rouge_units
        )
        scores = scores_of(len(rows), measures)
        intervals = {
            name: confidence_interval(_by_group(each, [study.keys[row] for row in rows]))
            for name, each in measures.items()
        }
        curve.append({"size": size, "examples": len(rows), "metrics": scores.metrics, "intervals": intervals})
        shown[counted(size, "pair") if size else "all folds"] = "  ".join(
            f"{name} {metric_value(name, value)} ({' to '.join(metric_value(name, end) for end in intervals[name])})"
            for name, value in scores.metrics.items()
        )
    with leader.editing(LeaderRecord) as record:
        record.study, record.test = curve, FinalScores(scores.examples, dict(scores.metrics), scores.signatures)
    reporter.table(
        f"On {counted(len(pairs), 'row')} that the models did not train on, with 95% intervals",
        shown | _write_files(leader, table, curve, reporter),
    )


def _row(cells: dict[str, Any], pair: Pair, size: int | None, fold: Any, text: Any, probability: Any) -> dict[str, Any]:
    place = {name: number for name, number in (("size", size), ("fold", fold)) if number}
    is_right = comparable(text) in map(comparable, pair.references)
    return beside(cells, place | {"prediction": text, "correct": is_right, "probability": probability})


def _by_group(rows: Measure, keys: Sequence[int]) -> Measure:
    """The forms of one lemma are right or wrong together, so they are drawn together."""
    groups, group_of = np.unique(keys, return_inverse=True)
    sums = np.zeros((len(groups), len(rows.rows[0])))
    np.add.at(sums, group_of, np.array(rows.rows))
    return replace(rows, rows=sums.tolist())


def _write_files(
    leader: RunFolder, table: list[dict[str, Any]], curve: list[dict[str, Any]], reporter: Reporter
) -> dict[str, str]:
    files = {"predictions": leader.path / "predictions.csv", "scores": leader.path / "scores.csv"}
    scores = [
        {"size": each["size"], "metric": name, "value": value}
        | dict(zip(("low", "high"), each["intervals"][name], strict=True))
        for each in curve
        for name, value in each["metrics"].items()
    ]
    for file, rows in zip(files.values(), (table, scores), strict=True):
        TableFile(OutputFile(file, is_the_runs_own=True)).write(rows, reporter.notice)
    if len(curve) > 1 and find_spec("matplotlib"):
        name, files["curve"] = next(iter(curve[0]["metrics"])), leader.path / "curve.png"
        line = Series(
            name, *zip(*((each["size"], each["metrics"][name], each["intervals"][name]) for each in curve), strict=True)
        )
        picture = plot_bytes(
            [Plot(leader.name, "pairs to learn from", name, [line], log_x=True)], "png", reporter.notice
        )
        OutputFile(files["curve"], is_the_runs_own=True).write(picture)
    lacking = {"curve": 'not drawn: install the extra "plot", and type the command again'} if len(curve) > 1 else {}
    return {label: str(file) for label, file in files.items()} | {k: v for k, v in lacking.items() if k not in files}
