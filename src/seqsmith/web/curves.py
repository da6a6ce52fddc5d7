"""Runs' curves, thinned to what a chart can show."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from seqsmith.display.text import metric_title, told_apart
from seqsmith.outcomes.scores import symbols_scored
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.journal import numbers_in, read_events
from seqsmith.runs.record import GROUP

_MOST_POINTS, _MOST_CHARTS, _MOST_MEMBERS = 600, 12, 12
_LEFT_OUT = ("train/objective", "train/skipped_steps", "valid/cap_hits", "valid/wps", "valid/wpb", "valid/bsz")


def curves_of(folders: Sequence[RunFolder]) -> list[dict[str, Any]]:
    """For each run, and by the title of each chart: its `own` line, and any line of its `averaged` weights."""
    shown = [each for folder in folders for each in _with_curves(folder, is_alone=len(folders) == 1)]
    names = told_apart([each.name for each in shown], [each.path for each in shown])
    symbols = symbols_scored(shown[0]) if shown else ""
    return [{"name": name, "curves": _charts(each, symbols)} for name, each in zip(names, shown, strict=True)]


def learning_curve(study: Sequence[dict[str, Any]], symbols: str) -> dict[str, Any] | None:
    """The first metric against the number of pairs."""
    if len(study) < 2:
        return None
    name = next(iter(study[0]["metrics"]))
    points = [(each["size"], each["metrics"][name], *each["intervals"][name]) for each in study]
    return {"title": metric_title(name, symbols)} | _columns(("size", "value", "low", "high"), points)


def _with_curves(folder: RunFolder, *, is_alone: bool) -> list[RunFolder]:
    """Beside other runs, a search or a vote is its best member. Alone, it is that and its latest members."""
    members = folder.members()
    if not members or folder.kind() == GROUP:
        return folder.trained_runs()
    paths = [each.path for each in (*filter(None, [folder.winner()]), *reversed(members))]
    return list(map(RunFolder, sorted(list(dict.fromkeys(paths))[: _MOST_MEMBERS if is_alone else 1])))


def _charts(folder: RunFolder, symbols: str) -> dict[str, dict[str, Any]]:
    """Validation first. Its first point is left out, being of a few rows and far off the scale."""
    charts = defaultdict[str, defaultdict[str, list[tuple[Any, ...]]]](lambda: defaultdict(list))
    for event in read_events(folder.metrics_file):
        for name, value in numbers_in(event).items() if event["step"] or event["event"] != "valid" else ():
            if (chart := name.replace("valid_averaged/", "valid/")) not in _LEFT_OUT:
                line = "own" if chart == name else "averaged"
                charts[chart][line].append((event["step"], event.get("seconds"), value))
    return {
        _title(name, symbols): {line: _thinned(points) for line, points in charts[name].items()}
        for name in sorted(charts, key=lambda name: not name.startswith("valid/"))[:_MOST_CHARTS]
    }


def _title(name: str, symbols: str) -> str:
    kind, slash, metric = name.rpartition("/")
    return kind + slash + metric_title(metric, symbols)


def _thinned(points: list[tuple[Any, ...]]) -> dict[str, list[Any]]:
    return _columns(("step", "seconds", "value"), points[:: -math.ceil(len(points) / _MOST_POINTS)][::-1])


def _columns(names: Sequence[str], points: Sequence[tuple[Any, ...]]) -> dict[str, Any]:
    return dict(zip(names, map(list, zip(*points, strict=True)), strict=True))
