"""The user's own metrics. Settings hold only a function's name and hash; the function is handed over with each call.

Nothing that a run or a board has stored is therefore ever loaded as code.
"""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import repeat
from typing import TYPE_CHECKING, Any, NamedTuple

from seqsmith.caller import current_caller
from seqsmith.findings import Finding, UserError, counted, warning
from seqsmith.metrics.measures import Measure, Outputs, Recomputed, References
from seqsmith.metrics.table import METRICS
from seqsmith.user_code.functions import Role, UserFunction

if TYPE_CHECKING:
    from seqsmith.data.pairs import Pair

_FIX = (
    "Give a function(predictions, references) of two lists that returns one number, even if the outputs are empty. "
    "It may also take `sources`."
)
_ROLE = Role("--metric", "bad-metric", _FIX)
# scikit-learn's functions, and those written like them, take the references first.
_REFERENCES = ("references", "refs", "y_true", "labels", "targets")
_TYPED = re.compile(r".+:\w+")
_STORED = re.compile(r"(?P<file>[^/\\]+):(?P<function>\w+)@(?P<sha256>[0-9a-f]{64})")
_IN_PYTHON = "python"  # stands for the file
# A score is stored under its function's name, beside these.
_TAKEN = {
    *METRICS,
    *("event", "step", "epoch", "seconds", "best", "averaged", "examples", "cap_hits", "samples", "sets"),
    *("baseline", "objective", "own_metrics", "run"),
}
_TRIED_ROWS = 8


class _Example(NamedTuple):
    output: str
    references: Sequence[str]
    source: str | None


def is_own(metric: str) -> bool:
    return metric not in METRICS


def require_form(text: str) -> None:
    if not _TYPED.fullmatch(text) and not _STORED.fullmatch(text):
        raise ValueError("give FILE:FUNCTION for a metric of your own")


def score_name(metric: str) -> str:
    """The key of its scores, given a metric as the settings have it."""
    if not is_own(metric):
        return metric
    function = metric.rpartition(":")[2].partition("@")[0]
    return f"own_{function}" if function in _TAKEN else function


def units_of(metrics: Iterable[str], references: References, rouge_units: str) -> dict[str, str]:
    """Of those that have one. Each version of a user's function is a unit of its own."""
    units = {
        score_name(each): shortened(each) if is_own(each) else METRICS[each].unit(references, rouge_units)
        for each in metrics
    }
    return {name: unit for name, unit in units.items() if unit}


def shortened(metric: str) -> str:
    return metric[: stored.start("sha256") + 8] if (stored := _STORED.fullmatch(metric)) else metric


def with_own_metrics(given: Mapping[str, Any]) -> dict[str, Any]:
    """For settings that the user gave just now. Their functions are at hand for the rest of this call."""
    if (metrics := given.get("metric")) is None:
        return dict(given)
    stored = [_take(each) for each in (metrics if isinstance(metrics, list | tuple) else [metrics])]
    names = [score_name(each) for each in _at_hand() if each in stored]
    for name in (name for name in names if names.count(name) > 1):
        raise UserError("bad-metric", f"Two metrics are both named {name}.", "Give each function its own name.")
    return {**given, "metric": stored}


def _take(metric: Any) -> Any:
    if callable(metric):
        function = UserFunction.from_python(metric, _ROLE)
    elif isinstance(metric, str) and _TYPED.fullmatch(metric):
        function = UserFunction.from_file(metric, _ROLE)
    else:
        return metric
    name = re.sub(r"\W", "_", function.name)
    stored = f"{function.file.name if function.file else _IN_PYTHON}:{name}@{function.sha256}"
    _at_hand()[stored] = function
    return stored


def _at_hand() -> dict[str, UserFunction]:
    return caller.metrics if (caller := current_caller()) else {}


def _is_missing(metric: str) -> bool:
    return is_own(metric) and metric not in _at_hand()


def measurable(metrics: Iterable[str]) -> list[str]:
    return [each for each in metrics if not _is_missing(each)]


def left_out(metrics: Iterable[str]) -> Iterator[Finding]:
    for metric in filter(_is_missing, metrics):
        message = f"The run's own metric {score_name(metric)} is left out, since a run holds no code."
        yield warning("metric-not-given", message, f"To measure it, {_how_to_give(metric)}.")


def require_at_hand(metrics: Sequence[str], holder: str, otherwise: str = "") -> None:
    """`holder` is what stored the metrics, and `otherwise` the cure if a function has changed for good."""
    for metric in filter(_is_missing, metrics):
        for other in (each for each in _at_hand() if each not in metrics and score_name(each) == score_name(metric)):
            message = f"{holder} is scored by {shortened(metric)}, but this is {shortened(other)}."
            raise UserError("metric-changed", message, f"Give the function as it was. {otherwise}".strip())
        message = f"{holder} is scored by {shortened(metric)}, and code is run only if you name it yourself."
        raise UserError("metric-not-given", message, f"To go on, {_how_to_give(metric)}.")


def _how_to_give(metric: str) -> str:
    file, _, function = metric.partition("@")[0].rpartition(":") if _STORED.fullmatch(metric) else ("FILE", "", "NAME")
    if file == _IN_PYTHON:
        return f"pass the function {function} as `metric` in Python"
    return f"add --metric {file}:{function}"


def own_measure(metric: str, outputs: Outputs, references: References, sources: Outputs | None) -> Measure:
    require_at_hand([metric], "This")
    rows = list(map(_Example, outputs, references, sources or repeat(None)))
    return Recomputed(rows, partial(_value, _at_hand()[metric]), signature=f"own:{metric}", digits=6)


def try_own_metrics(metrics: Iterable[str], pairs: Sequence["Pair"]) -> Iterator[Finding]:
    """On the best outputs and on the worst, since a young model may write nothing at all."""
    tried = pairs[:_TRIED_ROWS]
    references, sources = [pair.references for pair in tried], [pair.source for pair in tried]
    for metric in filter(is_own, metrics):
        perfect, empty = (
            own_measure(metric, outputs, references, sources).value
            for outputs in ([pair.target for pair in tried], [""] * len(tried))
        )
        if perfect < empty:
            message = f"{score_name(metric)} gives perfect outputs {perfect:.4g}, and empty ones {empty:.4g}."
            yield warning("metric-upside-down", message, "Higher must be better: return an error rate negated.")


def _value(function: UserFunction, rows: Sequence[_Example]) -> float:
    outputs, first = [row.output for row in rows], [next(iter(row.references), "") for row in rows]
    more = {"sources": [row.source for row in rows], "all_references": [list(row.references) for row in rows]}
    parameters = function.parameters
    if set(parameters[:2]) == {"prediction", "reference"}:
        raise function.problem("seems to score one row, since its parameters are `prediction` and `reference`")
    lists = (first, outputs) if parameters and parameters[0] in _REFERENCES else (outputs, first)
    if "sources" in parameters and rows[0].source is None:
        raise UserError("bad-metric", f"--metric {function} takes the sources.", "Give their file with --sources.")
    occasion = f"on {counted(len(rows), 'output' if any(outputs) else 'empty output')}"
    value = function.call(occasion, *lists, **{name: more[name] for name in more if name in parameters})
    try:
        if not isinstance(value, str | bytes) and math.isfinite(value):
            return float(value)
    except (TypeError, ValueError, OverflowError, RuntimeError):
        pass
    raise function.problem(f"returned {value!r:.60} {occasion}")
