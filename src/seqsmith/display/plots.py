"""Points and curves with their intervals, as a picture."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from seqsmith.findings import Notify, UserError
from seqsmith.libraries import require_extra
from seqsmith.outputs.files import File, OutputFile

PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
_PANELS_IN_A_ROW, _MOST_PANELS = 3, 30


@dataclass(frozen=True)
class Series:
    name: str
    x: Sequence[Any]  # numbers, or the names of categories
    y: Sequence[float | None]
    intervals: Sequence[Sequence[float | None]] = ()


@dataclass(frozen=True)
class Plot:
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    joined: bool = True
    log_x: bool = False
    categories: Sequence[str] = ()  # in order, if x holds their names


class PlotFile:
    def __init__(self, path: File, inputs: Iterable[File] = ()) -> None:
        self._output = OutputFile(path, inputs)
        if self._output.path.suffix.lower() not in PICTURE_SUFFIXES:
            raise UserError("bad-setting", f"Cannot draw a picture in {path}.", "End its name in .png, .svg or .pdf.")
        require_extra("plot", "matplotlib", "A picture")

    def write(self, plots: Sequence[Plot], notify: Notify) -> None:
        if len(plots) > _MOST_PANELS:
            message = f"The picture would have {len(plots)} panels."
            raise UserError("bad-setting", message, "Name fewer checkpoints, or one --layer and one --head.")
        self._output.write(plot_bytes(plots, self._output.path.suffix.lower()[1:], notify))


def plot_bytes(plots: Sequence[Plot], kind: str, notify: Notify) -> bytes:
    from seqsmith.display.figures import figure_bytes

    across = min(len(plots), _PANELS_IN_A_ROW)
    down = -(-len(plots) // across)
    texts = [
        str(text) for plot in plots for each in plot.series for text in (plot.title, plot.x_label, each.name, *each.x)
    ]

    def draw(figure: Any) -> None:
        for number, plot in enumerate(plots, 1):
            _draw(figure.add_subplot(down, across, number), plot)

    return figure_bytes(draw, (5 * across, 3.8 * down), kind, set("".join(texts)), notify)


def _draw(axes: Any, plot: Plot) -> None:
    categories, drawn = plot.categories, []
    for number, each in enumerate(plot.series):
        # Side by side, so that one interval does not hide another.
        nudge = 0.3 * (number - (len(plot.series) - 1) / 2) / len(plot.series)
        x = [categories.index(value) + nudge for value in each.x] if categories else each.x
        y = [float("nan") if value is None else value for value in each.y]
        drawn += axes.plot(x, y, marker="o", markersize=4, linestyle="-" if plot.joined else "")
        for place, (low, high) in zip(x, each.intervals, strict=False):
            if low is not None:
                axes.vlines(place, low, high, color=drawn[-1].get_color())
    if categories:
        axes.set_xticks(range(len(categories)), categories)
    elif plot.log_x:
        axes.set_xscale("log")
        axes.set_xticks(plot.series[0].x, list(map(str, plot.series[0].x)))
        axes.minorticks_off()
    axes.set(title=plot.title, xlabel=plot.x_label, ylabel=plot.y_label)
    axes.spines[["top", "right"]].set_visible(False)
    if len(plot.series) > 1:
        axes.legend(drawn, [each.name for each in plot.series])
