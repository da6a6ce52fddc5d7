"""A run's curves, thinned to what a chart can show."""

import math
from collections import defaultdict
from typing import Any

from seqsmith.runs.folder import RunFolder
from seqsmith.runs.journal import numbers_in, read_events

_MOST_POINTS, _MOST_CURVES = 600, 12
_LEFT_OUT = (
    "valid_averaged/",
    "train/objective",
    "train/skipped_steps",
    "valid/cap_hits",
    "valid/wps",
    "valid/wpb",
    "valid/bsz",
)


def curves_of(folder: RunFolder) -> dict[str, dict[str, list[Any]]]:
    """Validation first. Its first point is left out, being of a few rows and far off the scale."""
    points = defaultdict[str, list[tuple[Any, ...]]](list)
    for event in read_events(folder.metrics_file):
        for name, value in numbers_in(event).items() if event["step"] or event["event"] != "valid" else ():
            if not name.startswith(_LEFT_OUT):
                points[name].append((event["step"], event.get("seconds"), value))
    curves = {}
    for name in sorted(points, key=lambda name: not name.startswith("valid/"))[:_MOST_CURVES]:
        thinned = points[name][:: -math.ceil(len(points[name]) / _MOST_POINTS)][::-1]
        curves[name] = dict(zip(("step", "seconds", "value"), map(list, zip(*thinned, strict=True)), strict=True))
    return curves
