"""Attention weights with their labels, and the files that show them."""

import html
import json
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from seqsmith.display.html import render
from seqsmith.display.plots import PICTURE_SUFFIXES
from seqsmith.display.reporter import Reporter
from seqsmith.display.text import visible
from seqsmith.findings import UserError
from seqsmith.libraries import require_extra
from seqsmith.outputs.files import OutputFile
from seqsmith.settings.parsing import flag, parse
from seqsmith.settings.schema import Picture

KINDS = ("cross", "encoder", "decoder")
_MOST_LIVE_WEIGHTS = 1_000_000


@dataclass(frozen=True, eq=False)
class AttentionMap:
    """`weights[layer, head, row, column]` is how much that row attends to that column."""

    weights: np.ndarray
    rows: list[str]
    columns: list[str]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is None:  # which NumPy 1 does not take
            return np.asarray(self.weights, dtype=dtype)
        return np.array(self.weights, dtype=dtype, copy=copy)


@dataclass(frozen=True, eq=False, repr=False)
class Attention:
    """What `Model.attention` returns. In a notebook it shows itself."""

    model: str
    text: str
    output: str
    encoder: AttentionMap
    decoder: AttentionMap
    cross: AttentionMap

    def __repr__(self) -> str:
        return f"<Attention of {self.model}: {self.text} → {self.output}>"

    def _repr_html_(self) -> str:
        # In a frame, so that its styles and the notebook's leave each other alone.
        height = min(900, 300 + 26 * len(self.cross.rows))
        page = html.escape(_page([within_budget(self)], Picture()))
        return (
            f'<iframe sandbox="allow-scripts" srcdoc="{page}" style="width:100%;height:{height}px;border:0"></iframe>'
        )

    def save(self, file: str | os.PathLike[str], **picture: Any) -> None:
        """As .html, .png, .svg, .pdf or .json. Keywords are `kind`, `layer` and `head`."""
        AttentionFile(Path(file), parse(Picture, picture)).write([self])


class AttentionFile:
    def __init__(self, path: Path, picture: Picture) -> None:
        self._suffix, self._picture = path.suffix.lower(), picture
        if self._suffix not in (".html", ".json", *PICTURE_SUFFIXES):
            raise UserError(
                "bad-setting", f"Cannot write attention to {path}.", "End its name in .html, .png, .svg, .pdf or .json."
            )
        if self._suffix in PICTURE_SUFFIXES:
            require_extra("plot", "matplotlib", f"A {self._suffix} picture")
        for name in sorted(picture.model_fields_set) if self._suffix == ".json" else ():
            raise UserError(
                "bad-setting", f"{flag(name)} has no effect here: JSON holds every weight.", "Leave it out."
            )
        self._file = OutputFile(path)

    def write(self, attentions: Sequence[Attention]) -> None:
        for each in attentions:
            require_present(each, self._picture)
        if self._suffix == ".json":
            self._file.write(json.dumps([record_of(each, digits=6) for each in attentions], ensure_ascii=False) + "\n")
        elif self._suffix == ".html":
            self._file.write(_page(attentions, self._picture))
        else:
            from seqsmith.display.heatmaps import picture_bytes

            panels = [(each.model, shown(getattr(each, self._picture.kind))) for each in attentions]
            self._file.write(picture_bytes(panels, self._picture, self._suffix[1:], Reporter().notice))


def chosen_weights(labelled: AttentionMap, picture: Picture) -> Iterator[tuple[int | str, int | str, np.ndarray]]:
    """Each layer and head that is asked for, by its number or as "mean"."""

    def chosen(weights: np.ndarray, choice: int | str) -> list[tuple[int | str, np.ndarray]]:
        return (
            [("mean", weights.mean(0))]
            if choice == "mean"
            else [each for each in enumerate(weights, 1) if choice in ("all", each[0])]
        )

    for layer, heads in chosen(labelled.weights, picture.layer):
        yield from ((layer, head, weights) for head, weights in chosen(heads, picture.head))


def within_budget(attention: Attention) -> Attention:
    """For the dashboard and notebooks: where there would be millions of numbers, means stand in."""
    for axis, what in ((1, "heads"), (0, "layers")):
        maps = {kind: getattr(attention, kind) for kind in KINDS}
        if sum(each.weights.size for each in maps.values()) > _MOST_LIVE_WEIGHTS:
            means = {kind: replace(each, weights=each.weights.mean(axis, keepdims=True)) for kind, each in maps.items()}
            attention = replace(attention, model=f"{attention.model}, mean of {what}", **means)
    return attention


def record_of(attention: Attention, digits: int, *, for_reading: bool = False) -> dict[str, Any]:
    record: dict[str, Any] = {"model": attention.model, "text": attention.text, "output": attention.output}
    for kind in KINDS:
        each = shown(getattr(attention, kind)) if for_reading else getattr(attention, kind)
        record[kind] = {
            "rows": each.rows,
            "columns": each.columns,
            "weights": np.nan_to_num(each.weights).astype(float).round(digits).tolist(),
        }
    return record


def shown(labelled: AttentionMap) -> AttentionMap:
    return AttentionMap(labelled.weights, list(map(readable, labelled.rows)), list(map(readable, labelled.columns)))


def readable(label: str) -> str:
    """A jamo or a combining mark does not stand well alone, and a space would not show."""
    if len(label) == 1 and (name := re.match(r"HANGUL (?:CHO|JUNG|JONG)SEONG (.+)", unicodedata.name(label, ""))):
        with suppress(KeyError):
            return unicodedata.lookup(f"HANGUL LETTER {name[1]}")
    marked = f"◌{label}" if label and unicodedata.category(label[0]).startswith("M") else label
    return visible(marked.replace(" ", "␣").replace("\n", "↵"))


def require_present(attention: Attention, picture: Picture) -> None:
    layers, heads = getattr(attention, picture.kind).weights.shape[:2]
    if not layers:
        fix = "Leave --kind out, to see which part of the input each output symbol comes from."
        raise UserError("bad-setting", f"{attention.model} has no {picture.kind} attention.", fix)
    for name, wanted, count in (("layer", picture.layer, layers), ("head", picture.head, heads)):
        if isinstance(wanted, int) and wanted > count:
            message = f"{attention.model} has no {name} {wanted} in its {picture.kind} attention."
            raise UserError("bad-setting", message, f"Give --{name} a number from 1 to {count}, mean or all.")


def _page(attentions: Sequence[Attention], picture: Picture) -> str:
    records = [record_of(each, digits=3, for_reading=True) for each in attentions]
    return render(
        "attention.html", text=attentions[0].text, records=records, start=picture.model_dump(exclude_unset=True)
    )
