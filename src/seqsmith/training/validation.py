"""Measure the network on the validation pairs, as `evaluate` would. The ranks share the rows out."""

import math
import random
import time
from dataclasses import dataclass, replace
from typing import Any

from seqsmith.data.pairs import Pair
from seqsmith.inference.evaluation import Outputs, compute_outputs, score_outputs
from seqsmith.inference.predictor import Predictor
from seqsmith.metrics.scoring import LOWER_IS_BETTER
from seqsmith.models.network import Network
from seqsmith.ranks import Ranks
from seqsmith.runs.stopping import Stopped, StopRequest
from seqsmith.settings.schema import Decoding, Scoring

_PROBE_ROWS = 48
_SAMPLES = 3


@dataclass(frozen=True)
class Validation:
    metrics: dict[str, float]
    merit: list[float] | None  # higher is better: the first metric, then the loss to break ties
    details: dict[str, Any]
    seconds: float


class Validator:
    def __init__(
        self,
        predictor: Predictor[Network],
        pairs: list[Pair],
        most: int,
        scoring: Scoring,
        decoding: Decoding,
        ranks: Ranks,
    ) -> None:
        self.predictor, self._scoring, self._decoding, self._ranks = predictor, scoring, decoding, ranks
        self.pairs = random.Random(0).sample(pairs, min(most, len(pairs)))
        self.seconds = 0.0  # how long one validation is expected to take

    def probe(self, stop: StopRequest) -> Validation:
        """A few rows before the first step: a baseline, and a first idea of the time that validation takes."""
        rows = min(_PROBE_ROWS, max(4, len(self.pairs) // 10))
        result = self._measure(self.pairs[:rows], stop)
        # An untrained network writes on to the length cap, and small batches are slow.
        self.seconds *= max(1.0, len(self.pairs) / rows / 3)
        return result

    def __call__(self, stop: StopRequest) -> Validation:
        return self._measure(self.pairs, stop)

    def _measure(self, pairs: list[Pair], stop: StopRequest) -> Validation:
        started = time.monotonic()
        result = score_outputs(pairs, self._outputs(pairs, stop), self._scoring, self.predictor.tokenizer)
        metrics, first = result.scores.metrics, self._scoring.metric[0]
        merit = [-metrics[first] if first in LOWER_IS_BETTER else metrics[first], -metrics["loss"]]
        shown = zip(pairs, result.predictions[:_SAMPLES], strict=False)
        details = {
            "examples": len(pairs),
            "cap_hits": sum(prediction.hit_cap for prediction in result.predictions),
            "samples": [pair.as_record() | {"prediction": prediction.text} for pair, prediction in shown],
        }
        ordered: dict[str, float] = {name: metrics[name] for name in (*self._scoring.metric, "loss")}
        self.seconds = self._ranks.gather_numbers([time.monotonic() - started])[0][0]
        return Validation(ordered, merit if all(map(math.isfinite, merit)) else None, details, self.seconds)

    def _outputs(self, pairs: list[Pair], stop: StopRequest) -> Outputs:
        """Row `i` is rank `i % size`'s, so each counts once. A stop is heard between two batches."""
        ranks = self._ranks
        own: Outputs | int
        try:
            predictor = replace(self.predictor, between_batches=stop.raise_if_made)
            own = compute_outputs(predictor, pairs[ranks.rank :: ranks.size], self._scoring, self._decoding)
        except Stopped as stopped:
            own = stopped.number
        shares = []
        for share in ranks.gather(own):
            if isinstance(share, int):
                raise Stopped(share)
            shares.append(share)
        return [shares[row % ranks.size][row // ranks.size] for row in range(len(pairs))]
