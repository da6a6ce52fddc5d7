"""Attention as a picture, in whichever installed fonts have its letters."""

from __future__ import annotations

import io
import unicodedata
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font

from seqsmith.findings import Notify, warning
from seqsmith.settings.schema import Picture

if TYPE_CHECKING:
    from seqsmith.display.attention import AttentionMap

_CELL_INCHES, _MOST_INCHES, _LABEL_POINTS = 0.26, 60, 10
_PREFERRED = ("DejaVu Sans", "Noto Sans CJK KR", "Apple SD Gothic Neo", "Malgun Gothic", "NanumGothic", "Noto Sans")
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
    rows, letters = (
        max(len(cells) for _, cells in columns),
        {letter for name, each in panels for letter in "".join((name, *each.rows, *each.columns))},
    )
    widths = [max(2.2, _CELL_INCHES * len(labelled.columns)) + 1 for labelled, _ in columns]
    size = sum(widths) + 0.8, rows * (_CELL_INCHES * max(len(each.rows) for _, each in panels) + 1.4)
    shrink = min(1.0, _MOST_INCHES / max(size))
    fonts, points = _fonts_for(letters, notify), _LABEL_POINTS * shrink
    with rc_context({"font.family": fonts, "font.size": points, "text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(size[0] * shrink, size[1] * shrink), layout="constrained")
        grid = figure.subplots(rows, len(columns), squeeze=False, width_ratios=widths)
        for column, (labelled, cells) in enumerate(columns):
            for row, (title, weights) in enumerate(cells):
                image = _draw(grid[row, column], title, weights, labelled, picture.kind)
            for unused in grid[len(cells) :, column]:
                unused.set_visible(False)
        figure.colorbar(image, ax=grid[0], shrink=0.7, aspect=12).outline.set_visible(False)
        file = io.BytesIO()
        figure.savefig(file, format=kind, dpi=150)
    return file.getvalue()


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


def _fonts_for(letters: set[str], notify: Notify) -> list[str]:
    manager, families = font_manager.fontManager, list[str]()
    # matplotlib's list is cached, and lacks any font that was installed since.
    for file in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with suppress(OSError, RuntimeError, NotImplementedError, ValueError):
            manager.addfont(file)
    usable = (
        font
        for font in manager.ttflist
        if font.style == "normal" and "lastresort" not in font.name.lower().replace(" ", "")
    )
    for font in sorted(
        usable, key=lambda font: ([*_PREFERRED, font.name].index(font.name), font.weight != 400, font.name)
    ):
        if not letters:
            break
        with suppress(OSError, RuntimeError):
            has = FT2Font(font.fname).get_char_index
            if found := {letter for letter in letters if has(ord(letter))}:
                families, letters = [*families, font.name], letters - found
    if letters:
        is_korean = any(unicodedata.name(letter, "").startswith(("HANGUL", "CJK")) for letter in letters)
        name, package = ("Noto Sans CJK", "fonts-noto-cjk") if is_korean else ("Noto Sans", "fonts-noto-core")
        message = f"No installed font has {' '.join(sorted(letters)[:8])}, so the picture shows boxes for them."
        notify(
            warning("missing-font", message, f"Install {name} (on Debian, Ubuntu and Colab: apt install {package}).")
        )
    return families
