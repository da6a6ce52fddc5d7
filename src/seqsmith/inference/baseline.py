"""What a model must beat to have learned anything: copying its input, or always giving the commonest target."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from seqsmith.data.pairs import Pair
from seqsmith.display.text import metric_value
from seqsmith.findings import Finding, warning
from seqsmith.metrics.scoring import score
from seqsmith.metrics.table import metric_named, needs_outputs
from seqsmith.settings.schema import Scoring
from seqsmith.spilled import Spilled

Baseline = dict[str, Any]  # its `name` and its `metrics`


def trivial_baseline(pairs: Sequence[Pair], scoring: Scoring, commonest: str | None) -> Baseline | None:
    """The better of the two. None if only the loss is measured."""
    names, references = list(filter(needs_outputs, scoring.metric)), Spilled(pair.references for pair in pairs)
    sources = Spilled(pair.source for pair in pairs)
    outputs = {"copying the input": sources}
    if commonest is not None:
        outputs["the commonest target"] = Spilled(commonest for _ in range(len(pairs)))
    scores = {
        name: score(each, references, names, scoring.rouge_units, sources).metrics for name, each in outputs.items()
    }
    better = max(scores, key=lambda name: [metric_named(key).merit(value) for key, value in scores[name].items()])
    return {"name": better, "metrics": scores[better]} if names else None


def baseline_notice(metrics: Mapping[str, Any], baseline: Baseline | None) -> Iterator[Finding]:
    if not baseline:
        return
    name, value = next(iter(baseline["metrics"].items()))
    if metrics.get(name) is not None and metric_named(name).merit(metrics[name]) <= metric_named(name).merit(value):
        scores = f"{name} {metric_value(name, metrics[name])} against {metric_value(name, value)}"
        message = f"The model is no better than {baseline['name']}: {scores}."
        cure = "Check the columns with `seqsmith pairs`; then train for longer, or on more pairs."
        yield warning("no-better-than-baseline", message, cure)
