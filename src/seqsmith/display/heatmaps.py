"""Attention as a picture."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from seqsmith.display.figures import figure_bytes
from seqsmith.findings import Notify
from seqsmith.settings.schema import Picture

if TYPE_CHECKING:
    from seqsmith.display.attention import AttentionMap

_CELL_INCHES, _MOST_INCHES, _LABEL_POINTS = 0.26, 60, 10
_AXES = {"cross": ("input", "output"), "encoder": ("attended to", "input"), "decoder": ("read so far", "output")}


def picture_bytes(panels: Sequence[tuple[str, AttentionMap]], picture: Picture, kind: str, notify: Notify) -> bytes:
    """Models stand side by side, with their heads; layers go downwards."""
    columns = [
        (
            labelled,
            [(f"{name}\n{layer}, {head}", weights) for layer, weights in _chosen(by_layer, picture.layer, "layer")],
        )
        for name, labelled in panels
        for head, by_layer in _chosen(labelled.weights.swapaxes(0, 1), picture.head, "head")
    ]
    rows = max(len(cells) for _, cells in columns)
    letters = {letter for name, each in panels for letter in "".join((name, *each.rows, *each.columns))}
    widths = [max(2.2, _CELL_INCHES * len(labelled.columns)) + 1 for labelled, _ in columns]
    size = sum(widths) + 0.8, rows * (_CELL_INCHES * max(len(each.rows) for _, each in panels) + 1.4)
    shrink = min(1.0, _MOST_INCHES / max(size))

    def draw(figure: Any) -> None:
        grid = figure.subplots(rows, len(columns), squeeze=False, width_ratios=widths)
        for column, (labelled, cells) in enumerate(columns):
            for row, (title, weights) in enumerate(cells):
                image = _draw(grid[row, column], title, weights, labelled, picture.kind)
            for unused in grid[len(cells) :, column]:
                unused.set_visible(False)
        figure.colorbar(image, ax=grid[0], shrink=0.7, aspect=12).outline.set_visible(False)

    return figure_bytes(draw, (size[0] * shrink, size[1] * shrink), kind, letters, notify, _LABEL_POINTS * shrink)


def _chosen(weights: np.ndarray, choice: int | str, name: str) -> list[tuple[str, np.ndarray]]:
    if choice == "mean":
        return [(f"mean of {name}s", weights.mean(0))]
    return [(f"{name} {number}", each) for number, each in enumerate(weights, 1) if choice in ("all", number)]


def _draw(axes: Any, title: str, weights: np.ndarray, labelled: AttentionMap, kind: str) -> Any:
    image = axes.imshow(weights, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(labelled.columns)), labelled.columns)
    axes.set_yticks(range(len(labelled.rows)), labelled.rows)
    for label in axes.get_xticklabels():
        label.set_rotation(90 * (len(label.get_text()) > 2))
    axes.tick_params(length=0)
    axes.spines[:].set_color("#cccccc")
    axes.set(xlabel=_AXES[kind][0], ylabel=_AXES[kind][1])
    axes.set_title(title, fontsize="medium")
    return image
