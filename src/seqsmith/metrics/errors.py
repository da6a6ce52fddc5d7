"""Where a system goes wrong: scores by group, confused symbols, and the worst examples."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from rapidfuzz.distance import Levenshtein

from seqsmith.metrics.measures import Measure, Outputs, References, symbol_splitter
from seqsmith.metrics.resampling import confidence_interval
from seqsmith.metrics.scoring import comparable

_MOST_GROUPS, _FEWEST_FOR_AN_INTERVAL, _LENGTH_GROUPS = 20, 10, 5
_MOST_CONFUSIONS, _MOST_WORST = 12, 30

Marked = list[tuple[str, bool]]  # symbols, and whether each differs from the other side


@dataclass(frozen=True)
class Group:
    label: str
    examples: int
    value: float
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Mistake:
    number: int
    reference: Marked
    output: Marked
    edits: int


@dataclass(frozen=True)
class ErrorReport:
    examples: int
    metric: str
    scores: dict[str, tuple[float, float, float]]  # each with its interval
    breakdowns: dict[str, list[Group]]
    confusions: list[tuple[tuple[str, str], int]]
    worst: list[Mistake]
    joiner: str


def analyse(
    sources: Sequence[str],
    outputs: Outputs,
    references: References,
    measures: Mapping[str, Measure],
    labels: Mapping[str, Sequence[str]],
) -> ErrorReport:
    """The first of the `measures` is broken down by length, and by each of `labels` (one for each example)."""
    metric, first = next(iter(measures.items()))
    groupings = {"length of the input": _by_length(sources)} | {
        title: _by_label(each) for title, each in labels.items()
    }
    unit, split = symbol_splitter(references)
    confusions, mistakes = Counter[tuple[str, str]](), []
    for number, (output, texts) in enumerate(zip(outputs, references, strict=True), 1):
        written = split(comparable(output))
        wanted = min(
            (split(comparable(text)) for text in texts or [""]), key=lambda each: Levenshtein.distance(each, written)
        )
        edits = [(edit.tag, edit.src_pos, edit.dest_pos) for edit in Levenshtein.editops(wanted, written)]
        confusions.update(
            ("" if kind == "insert" else wanted[at], "" if kind == "delete" else written[to]) for kind, at, to in edits
        )
        if edits:
            missed = {at for kind, at, _ in edits if kind != "insert"}
            wrong = {to for kind, _, to in edits if kind != "delete"}
            mistakes.append(Mistake(number, _marked(wanted, missed), _marked(written, wrong), len(edits)))
    mistakes.sort(key=lambda each: (-each.edits / max(1, len(each.reference)), -each.edits))
    return ErrorReport(
        len(outputs),
        metric,
        {name: (each.value, *confidence_interval(each)) for name, each in measures.items()},
        {title: [_group(label, rows, first) for label, rows in groups.items()] for title, groups in groupings.items()},
        confusions.most_common(_MOST_CONFUSIONS),
        mistakes[:_MOST_WORST],
        " " if unit == "word" else "",
    )


def _marked(symbols: list[str], differing: set[int]) -> Marked:
    return [(symbol, at in differing) for at, symbol in enumerate(symbols)]


def _group(label: str, rows: list[int], measure: Measure) -> Group:
    part = replace(measure, rows=[measure.rows[row] for row in rows])
    return Group(
        label, len(rows), part.value, confidence_interval(part) if len(rows) >= _FEWEST_FOR_AN_INTERVAL else None
    )


def _by_length(sources: Sequence[str]) -> dict[str, list[int]]:
    unit, split = symbol_splitter([[source] for source in sources])
    lengths = np.array([len(split(comparable(source))) for source in sources])
    bounds = np.unique(np.quantile(lengths, np.linspace(0, 1, _LENGTH_GROUPS + 1)[1:], method="lower"))
    groups, name = {}, "words" if unit == "word" else "characters"
    for number in range(len(bounds)):
        rows = np.flatnonzero(np.searchsorted(bounds, lengths) == number)
        span = " to ".join(dict.fromkeys(map(str, (lengths[rows].min(), lengths[rows].max()))))
        groups[f"{span} {name}"] = rows.tolist()
    return groups


def _by_label(labels: Sequence[str]) -> dict[str, list[int]]:
    groups = defaultdict[str, list[int]](list)
    for row, label in enumerate(labels):
        groups[comparable(label.strip()) or "(empty)"].append(row)
    largest = sorted(groups.items(), key=lambda item: (-len(item[1]), item[0]))
    rest = sorted(row for _, rows in largest[_MOST_GROUPS:] for row in rows)
    return dict(largest[:_MOST_GROUPS]) | ({f"({len(largest) - _MOST_GROUPS:,} others)": rest} if rest else {})
