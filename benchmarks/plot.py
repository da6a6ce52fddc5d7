"""Draw the races' dev scores against time, from the figures that bench.py kept."""

import json
from collections import defaultdict
from pathlib import Path
from statistics import median

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

_RACES = {"korean": ("Korean pronunciation", "dev accuracy"), "multi30k": ("English to German, Multi30k", "dev BLEU")}
_COLOURS = {"seqsmith": "#0072b2", "fairseq": "#d55e00", "Yoyodyne": "#777777"}


def draw_races(kept: Path) -> Path | None:
    if not (races := [name for name in _RACES if (kept / f"{name}.json").exists()]):
        return None
    figure = Figure(figsize=(4.6 * len(races), 3.4), layout="constrained")
    for name, axes in zip(races, figure.subplots(1, len(races), squeeze=False)[0], strict=True):
        (title, score), points = _RACES[name], defaultdict(list)
        for program, rounds in json.loads((kept / f"{name}.json").read_text()).items():
            if score in rounds[0]:
                point = [median(each[key] for each in rounds) for key in ("seconds", score)]
                points[program.partition(",")[0]].append(point)
        for tool, line in points.items():
            axes.plot(*zip(*line, strict=True), "o-", markersize=4, label=tool, color=_COLOURS[tool])
        axes.set(title=title, xlabel="seconds since the command began", ylabel=score, xscale="log")
        axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3, 6)))
        axes.grid(which="both", alpha=0.2)
        axes.legend(loc="lower right")
    figure.savefig(file := kept / "quality-against-time.png", dpi=130)
    return file
