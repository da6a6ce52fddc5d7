"""Measure the network on the validation pairs, as `evaluate` would."""

import math
import random
import time
from dataclasses import dataclass
from typing import Any

from seqsmith.data.pairs import Pair
from seqsmith.inference.evaluation import evaluate
from seqsmith.inference.predictor import Predictor
from seqsmith.metrics.scoring import LOWER_IS_BETTER
from seqsmith.settings.schema import Decoding, Scoring

_PROBE_ROWS = 48
_SAMPLES = 3


@dataclass(frozen=True)
class Validation:
    metrics: dict[str, float]
    merit: list[float] | None  # higher is better: the first metric, then the loss to break ties
    details: dict[str, Any]


class Validator:
    def __init__(
        self,
        predictor: Predictor,
        pairs: list[Pair],
        most: int,
        scoring: Scoring,
        decoding: Decoding,
        later_rows: int = 0,
    ) -> None:
        """`later_rows` are scored after training, within the same budget of time."""
        self.predictor, self._scoring, self._decoding = predictor, scoring, decoding
        self.pairs = random.Random(0).sample(pairs, min(most, len(pairs)))
        self.later_validations = later_rows / len(self.pairs)
        self.seconds = 0.0  # how long one validation is expected to take

    def probe(self) -> Validation:
        """A few rows before the first step: a baseline, and a first idea of the time that validation takes."""
        rows = min(_PROBE_ROWS, max(4, len(self.pairs) // 10))
        result = self._measure(self.pairs[:rows])
        # An untrained network writes on to the length cap, and small batches are slow.
        self.seconds *= max(1.0, len(self.pairs) / rows / 3)
        return result

    def __call__(self) -> Validation:
        return self._measure(self.pairs)

    def _measure(self, pairs: list[Pair]) -> Validation:
        started = time.monotonic()
        result = evaluate(self.predictor, pairs, self._scoring, self._decoding)
        self.seconds = time.monotonic() - started
        metrics, first = result.scores.metrics, self._scoring.metric[0]
        merit = [-metrics[first] if first in LOWER_IS_BETTER else metrics[first], -metrics["loss"]]
        shown = zip(pairs, result.predictions[:_SAMPLES], strict=False)
        details = {
            "examples": len(pairs),
            "cap_hits": sum(prediction.hit_cap for prediction in result.predictions),
            "samples": [pair.as_record() | {"prediction": prediction.text} for pair, prediction in shown],
        }
        ordered: dict[str, float] = {name: metrics[name] for name in (*self._scoring.metric, "loss")}
        return Validation(ordered, merit if all(map(math.isfinite, merit)) else None, details)
