"""The metrics by name. A line here gives `--metric` a new one, for validation, searches and boards alike."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from seqsmith.metrics.measures import Measure, Outputs, References, accuracy, bleu, chrf, rouge, symbol_error_rate


@dataclass(frozen=True)
class Metric:
    # It is given the outputs, the references and --rouge-units. None: it needs a model, and not its outputs.
    measure: Callable[[Outputs, References, str], Measure] | None
    lower_is_better: bool = False
    shown_digits: int = 2

    def merit(self, value: float) -> float:
        """Higher is better."""
        return -value if self.lower_is_better else value

    def best_of(self, values: Iterable[float]) -> float:
        return max(values, key=self.merit)


METRICS = {
    "accuracy": Metric(accuracy),
    "ser": Metric(symbol_error_rate, lower_is_better=True),
    "bleu": Metric(bleu),
    "chrf": Metric(chrf),
    "rouge1": Metric(partial(rouge, "1")),
    "rouge2": Metric(partial(rouge, "2")),
    "rougeL": Metric(partial(rouge, "L")),
    "loss": Metric(None, lower_is_better=True, shown_digits=3),
}
