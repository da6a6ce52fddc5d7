"""What a study found: a prediction for every row, a score with its interval for each size, and a learning curve."""

import json
import math
from importlib.util import find_spec
from typing import Any, NamedTuple

from seqsmith.data.pairs import Pair
from seqsmith.display.plots import Plot, Series, plot_bytes
from seqsmith.display.reporter import Reporter
from seqsmith.display.text import metric_title
from seqsmith.experiments.studies.design import Part, Study
from seqsmith.findings import counted
from seqsmith.inference.loaded import LoadedModel
from seqsmith.inference.notices import smoothing_caveats
from seqsmith.metrics.resampling import confidence_interval
from seqsmith.metrics.scoring import is_right, measure, scores_of, suitable_metrics
from seqsmith.outcomes.scores import study_rows, symbols_scored
from seqsmith.outputs.cells import beside
from seqsmith.outputs.files import OutputFile
from seqsmith.outputs.tables import TableFile
from seqsmith.runs.files import replace_text
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.record import LeaderRecord
from seqsmith.settings.schema import Machine

_HELD_OUT = "held_out.json"


class _Predicted(NamedTuple):
    row: int
    fold: int | None
    text: str
    probability: float


def predict_held_out(member: RunFolder, machine: Machine) -> None:
    study, pairs = Study.stored(RunFolder(member.path.parent))
    (part,) = (each for each in study.parts if each.name == member.path.name)
    predictions = LoadedModel(member.path, machine, lambda _: None).predict([pairs[row] for row in part.scored], {})
    found = [(each.text, float(f"{math.exp(each.log_probabilities[0]):.6g}")) for each in predictions]
    replace_text(member.path / _HELD_OUT, json.dumps(found))


def conclude(leader: RunFolder, reporter: Reporter) -> None:
    (study, pairs), settings = Study.stored(leader), leader.members()[-1].trained_runs()[0].config()[0]
    references = [each.references for each in pairs]
    names = [name for name in settings.metric if name != "loss"] or suitable_metrics(references)
    table, curve = list[dict[str, Any]](), list[dict[str, Any]]()
    for size in dict.fromkeys(part.size for part in study.parts):
        found = sorted(each for part in study.parts if part.size == size for each in _held_out(leader, part))
        table += [_row(study.cells[each.row], pairs[each.row], size, each) for each in found]
        texts, keys = [each.text for each in found], [study.keys[each.row] for each in found]
        sources = [pairs[each.row].source for each in found]
        measures = measure(texts, [references[each.row] for each in found], names, settings.rouge_units, sources)
        scores = scores_of(len(found), measures)
        intervals = {name: confidence_interval(each, keys) for name, each in measures.items()}
        curve.append({"size": size, "examples": len(found), "metrics": scores.metrics, "intervals": intervals})
    for finding in smoothing_caveats(settings.label_smoothing):
        reporter.notice(finding)
    with leader.editing(LeaderRecord) as record:
        record.study, record.best = curve, curve[-1]["metrics"]
    reporter.table(
        f"On {counted(len(pairs), 'row')} that the models did not train on, with 95% intervals",
        study_rows(leader) | _write_files(leader, table, curve, reporter),
    )


def _held_out(leader: RunFolder, part: Part) -> list[_Predicted]:
    found = zip(part.scored, json.loads((leader.path / part.name / _HELD_OUT).read_bytes()), strict=True)
    return [_Predicted(row, part.fold, text, probability) for row, (text, probability) in found]


def _row(cells: dict[str, Any], pair: Pair, size: int | None, found: _Predicted) -> dict[str, Any]:
    place = {name: number for name, number in (("size", size), ("fold", found.fold)) if number}
    correct = is_right(found.text, pair.references)
    return beside(cells, place | {"prediction": found.text, "correct": correct, "probability": found.probability})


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
    written = {label: str(file) for label, file in files.items()}
    return written | {"curve": _draw_curve(leader, curve, reporter)} if len(curve) > 1 else written


def _draw_curve(leader: RunFolder, curve: list[dict[str, Any]], reporter: Reporter) -> str:
    if not find_spec("matplotlib"):
        return 'not drawn: install the extra "plot", and type the command again'
    name, file = next(iter(curve[0]["metrics"])), leader.path / "curve.png"
    values, intervals = ([each[part][name] for each in curve] for part in ("metrics", "intervals"))
    line = Series(name, [each["size"] for each in curve], values, intervals)
    plot = Plot(leader.name, "pairs to learn from", metric_title(name, symbols_scored(leader)), [line], log_x=True)
    OutputFile(file, is_the_runs_own=True).write(plot_bytes([plot], "png", reporter.notice))
    return str(file)
