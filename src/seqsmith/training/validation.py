"""Measure the network on the validation pairs, as `evaluate` would. The ranks share the rows out."""

import math
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from seqsmith.data.pairs import Pair
from seqsmith.findings import Finding
from seqsmith.inference.evaluation import Outputs, compute_outputs, score_outputs
from seqsmith.inference.network_predictor import NetworkPredictor
from seqsmith.inference.notices import quality_notices
from seqsmith.metrics.scoring import LOWER_IS_BETTER
from seqsmith.models.network import Network
from seqsmith.ranks import Ranks
from seqsmith.runs.stopping import Stopped, StopRequest
from seqsmith.settings.schema import Decoding, Scoring

_PROBE_ROWS = 48
_SAMPLES = 3

T = TypeVar("T")


@dataclass(frozen=True)
class Validation:
    metrics: dict[str, float]
    merit: list[float] | None  # higher is better: the first metric, then the loss to break ties, if it counts
    details: dict[str, Any]
    seconds: float
    findings: Sequence[Finding] = ()  # worth telling only of the last validation


class Validator(ABC):
    def __init__(self, predictor: NetworkPredictor[Network], rows: int, ranks: Ranks) -> None:
        self.predictor, self.rows, self.ranks = predictor, rows, ranks
        self.seconds = 0.0  # how long one validation is expected to take

    @abstractmethod
    def __call__(self, stop: StopRequest) -> Validation: ...

    def applies_at(self, step: int) -> bool:
        return self.rows > 0

    def probe(self, stop: StopRequest) -> Validation | None:
        """A few rows before the first step: a baseline, and a first idea of the time that validation takes."""
        return None

    def shared_out(
        self, rows: int, compute: Callable[[NetworkPredictor[Network], slice], list[T]], stop: StopRequest
    ) -> list[T]:
        """Row `i` is rank `i % size`'s, so each counts once. A stop is heard between two batches."""
        ranks = self.ranks
        own: list[T] | int
        try:
            predictor = replace(self.predictor, between_batches=stop.raise_if_made)
            own = compute(predictor, slice(ranks.rank, None, ranks.size))
        except Stopped as stopped:
            own = stopped.number
        shares = []
        for share in ranks.gather(own):
            if isinstance(share, int):
                raise Stopped(share)
            shares.append(share)
        return [shares[row % ranks.size][row // ranks.size] for row in range(rows)]


class TextValidator(Validator):
    def __init__(
        self,
        predictor: NetworkPredictor[Network],
        pairs: list[Pair],
        most: int,
        scoring: Scoring,
        decoding: Decoding,
        ranks: Ranks,
    ) -> None:
        self._pairs = random.Random(0).sample(pairs, min(most, len(pairs)))
        self._scoring, self._decoding = scoring, decoding
        super().__init__(predictor, len(self._pairs), ranks)

    def probe(self, stop: StopRequest) -> Validation:
        rows = min(_PROBE_ROWS, max(4, self.rows // 10))
        result = self._measure(self._pairs[:rows], stop)
        # An untrained network writes on to the length cap, and small batches are slow.
        self.seconds *= max(1.0, self.rows / rows / 3)
        return result

    def __call__(self, stop: StopRequest) -> Validation:
        return self._measure(self._pairs, stop)

    def _measure(self, pairs: list[Pair], stop: StopRequest) -> Validation:
        def compute(predictor: NetworkPredictor[Network], share: slice) -> Outputs:
            return compute_outputs(predictor, pairs[share], self._scoring, self._decoding)

        started = time.monotonic()
        result = score_outputs(
            pairs, self.shared_out(len(pairs), compute, stop), self._scoring, self.predictor.tokenizer
        )
        metrics, first = result.scores.metrics, self._scoring.metric[0]
        merit = [-metrics[first] if first in LOWER_IS_BETTER else metrics[first], -metrics["loss"]]
        shown = zip(pairs, result.predictions[:_SAMPLES], strict=False)
        details = {
            "examples": len(pairs),
            "cap_hits": sum(prediction.hit_cap for prediction in result.predictions),
            "samples": [pair.as_record() | {"prediction": prediction.text} for pair, prediction in shown],
        }
        ordered: dict[str, float] = {name: metrics[name] for name in (*self._scoring.metric, "loss")}
        self.seconds = self.ranks.gather_numbers([time.monotonic() - started])[0][0]
        return Validation(
            ordered,
            merit if all(map(math.isfinite, merit)) else None,
            details,
            self.seconds,
            list(quality_notices(pairs, result.predictions)),
        )
