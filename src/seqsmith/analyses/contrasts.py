"""The mean attention of each group of words to each part of the input, and how the groups differ."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import Any

import numpy as np

from seqsmith.analyses.attending import AttentionTable
from seqsmith.analyses.snapshots import stimulus_of
from seqsmith.display.plots import Plot, Series
from seqsmith.metrics.association import estimate, resampled_means

_PANEL = ("run", "step", "layer", "head")


def contrasts(table: AttentionTable, by: str) -> list[dict[str, Any]]:
    """A word counts once, with its mean over its repeats, seeds and picked rows. Groups are set against the first."""
    # By panel and part, by group, and by word.
    found: Any = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for look in table.looks:
        group, word = look.given.others[by].strip(), stimulus_of(look.given)
        for row in table.weights_of(look):
            key = (*look.stage, row["layer"], row["head"]), row.get("input_part", row.get("input_position"))
            found[key][group][word].append(row["weight"])
    panels = list(dict.fromkeys(panel for panel, _ in found))
    groups = list(dict.fromkeys(look.given.others[by].strip() for look in table.looks))
    keys = sorted(found, key=lambda key: (panels.index(key[0]), *_order(key[1])))
    return [
        dict(zip(_PANEL, panel, strict=True)) | {"input_part": part} | row
        for panel, part in keys
        for row in _of_part({group: np.array(list(map(fmean, found[panel, part][group].values()))) for group in groups})
    ]


def _order(part: int | str) -> tuple[int, int]:
    return ({"features": 0, "start": 0, "end": 3}.get(part, 2), 0) if isinstance(part, str) else (1, part)


def _of_part(groups: dict[str, np.ndarray]) -> Iterator[dict[str, Any]]:
    first = next(iter(groups))
    drawn = {name: resampled_means(values, seed) for seed, (name, values) in enumerate(groups.items()) if len(values)}
    for name in drawn:
        values = groups[name]
        mean, *ends = estimate(float(values.mean()), drawn[name])
        low, high = ends if len(values) > 1 else (None, None)  # one word alone says nothing of how words vary
        row = {"group": name, "words": len(values), "weight": mean, "low": low, "high": high}
        gap: tuple[float | None, ...] = (None, None, None)
        if name != first and min(len(values), len(groups[first])) > 1:
            gap = estimate(float(values.mean() - groups[first].mean()), drawn[name] - drawn[first])
        yield row | dict(zip(("difference", "difference_low", "difference_high"), gap, strict=True))


def plots_of(rows: list[dict[str, Any]], parts: str) -> list[Plot]:
    panels: Any = defaultdict(lambda: defaultdict(list))
    for row in rows:
        numbers = [f"{name} {row[name]}" for name in _PANEL[1:] if row[name] not in (None, "mean")]
        panels[", ".join([row["run"], *numbers])][row["group"]].append(row)
    order = list(dict.fromkeys(str(row["input_part"]) for row in rows))
    return [
        Plot(title, parts, "attention", list(map(_series, groups.values())), joined=False, categories=order)
        for title, groups in panels.items()
    ]


def _series(rows: list[dict[str, Any]]) -> Series:
    parts, weights = [str(row["input_part"]) for row in rows], [row["weight"] for row in rows]
    return Series(rows[0]["group"], parts, weights, [(row["low"], row["high"]) for row in rows])
