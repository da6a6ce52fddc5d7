"""The metrics by name. A line here gives `--metric` a new one, for validation, searches and boards alike."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from seqsmith.metrics.measures import (
    Measure,
    Outputs,
    References,
    accuracy,
    bleu,
    bleu_tokenizer,
    chrf,
    korean_bleu,
    rouge,
    symbol_error_rate,
    symbol_splitter,
)


@dataclass(frozen=True)
class Metric:
    # It is given the outputs, the references and --rouge-units. None: it needs a model, and not its outputs.
    measure: Callable[[Outputs, References, str], Measure] | None
    lower_is_better: bool = False
    shown_digits: int = 2
    # What it counts, given the references and --rouge-units. Scores in different units cannot be compared.
    unit: Callable[[References, str], str] = lambda _references, _units: ""

    def merit(self, value: float) -> float:
        """Higher is better."""
        return -value if self.lower_is_better else value

    def best_of(self, values: Iterable[float]) -> float:
        return max(values, key=self.merit)


METRICS = {
    "accuracy": Metric(accuracy),
    "ser": Metric(symbol_error_rate, lower_is_better=True, unit=lambda rows, _: symbol_splitter(rows)[0]),
    "bleu": Metric(bleu, unit=lambda rows, _: bleu_tokenizer(texts[0] for texts in rows if texts)),
    "bleu-ko": Metric(korean_bleu, unit=lambda _rows, _: "ko-mecab"),
    "chrf": Metric(chrf),
    **{f"rouge{kind}": Metric(partial(rouge, kind), unit=lambda _, units: units) for kind in "12L"},
    "loss": Metric(None, lower_is_better=True, shown_digits=3),
}


def metric_named(name: str) -> Metric:
    """For its direction and its digits. Any other name is a user's own, whose scale may be 0 to 1."""
    return METRICS.get(name, Metric(None, shown_digits=4))


def needs_outputs(metric: str) -> bool:
    return metric not in METRICS or METRICS[metric].measure is not None
