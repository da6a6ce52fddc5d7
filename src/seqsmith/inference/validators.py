"""Measure the network on the validation pairs, as `evaluate` would. The ranks share the rows out."""

import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from seqsmith.data.pairs import Pair
from seqsmith.data.stored import stored_pairs
from seqsmith.inference.baseline import trivial_baseline
from seqsmith.inference.evaluation import Outputs, compute_outputs, score_outputs
from seqsmith.inference.network_predictor import NetworkPredictor
from seqsmith.inference.notices import quality_notices
from seqsmith.metrics.measures import name_of_symbols
from seqsmith.metrics.own import is_own, score_name
from seqsmith.metrics.table import metric_named
from seqsmith.models.family import StoredRun
from seqsmith.models.network import Network
from seqsmith.processes.stopping import Stopped, StopRequest
from seqsmith.ranks import Ranks
from seqsmith.settings.parsing import subset
from seqsmith.settings.schema import Scoring
from seqsmith.training.validation import Validation, Validator

_PROBE_ROWS = 48
_SAMPLES = 3

T = TypeVar("T")


class SharedValidator(Validator):
    def __init__(self, predictor: NetworkPredictor[Network], rows: int, ranks: Ranks) -> None:
        self.predictor, self.rows, self.ranks, self.seconds = predictor, rows, ranks, 0.0

    def shared_out(
        self, rows: int, compute: Callable[[NetworkPredictor[Network], slice], Sequence[T]], stop: StopRequest
    ) -> list[T]:
        """Row `i` is rank `i % size`'s, so each counts once. A stop is heard between two steps of decoding."""
        ranks = self.ranks
        own: list[T] | int
        try:
            predictor = self.predictor.stoppable_by(stop.raise_if_made)
            own = list(compute(predictor, slice(ranks.rank, None, ranks.size)))
        except Stopped as stopped:
            own = stopped.number
        shares = []
        for share in ranks.gather(own):
            if isinstance(share, int):
                raise Stopped(share)
            shares.append(share)
        return [shares[row % ranks.size][row // ranks.size] for row in range(rows)]


def validation_sample(pairs: list[Pair], most: int | None) -> list[Pair]:
    return random.Random(0).sample(pairs, min(most or len(pairs), len(pairs)))


class TextValidator(SharedValidator):
    def __init__(self, run: StoredRun, predictor: NetworkPredictor[Network], ranks: Ranks) -> None:
        pairs = list(map(run.known.folded, stored_pairs(run.folder.valid_file)))
        self._pairs = validation_sample(pairs, run.settings.valid_rows)
        self._few = self._pairs[: min(_PROBE_ROWS, max(4, len(self._pairs) // 10))]
        self._scoring, self._decoding = subset(Scoring, run.settings), run.decoding()
        self._baseline = trivial_baseline(self._pairs, self._scoring, run.record.commonest_target)
        super().__init__(predictor, len(self._pairs), ranks)

    @cached_property
    def _symbols(self) -> str:
        """Named from all the rows, since a probe's few may not show what they are."""
        return name_of_symbols([pair.references for pair in self._pairs])

    def probe(self, stop: StopRequest) -> Validation:
        result = self._measure(self._few, stop)
        # An untrained network writes on to the length cap, and small batches are slow.
        self.seconds *= max(1.0, self.rows / len(self._few) / 3)
        return result

    def time_again(self, stop: StopRequest) -> None:
        before = self.seconds
        self._measure(self._few, stop)
        self.seconds = min(before, self.seconds * self.rows / len(self._few))

    def __call__(self, stop: StopRequest) -> Validation:
        result = self._measure(self._pairs, stop)
        return replace(result, details=result.details | {"baseline": self._baseline})

    def _measure(self, pairs: list[Pair], stop: StopRequest) -> Validation:
        def compute(predictor: NetworkPredictor[Network], share: slice) -> Outputs:
            return compute_outputs(predictor, pairs[share], self._scoring, self._decoding)

        started = time.monotonic()
        outputs, tokenizer = self.shared_out(len(pairs), compute, stop), self.predictor.tokenizer
        # A user's own metric need not give every rank the same number.
        scores = self.ranks.from_leader(lambda: score_outputs(pairs, outputs, self._scoring, tokenizer).scores)
        metrics, names = scores.metrics, list(map(score_name, self._scoring.metric))
        merit = [metric_named(names[0]).merit(metrics[names[0]]), -metrics["loss"]]
        predictions = [each for each, _ in outputs if each]
        shown = zip(pairs, predictions[:_SAMPLES], strict=False)
        details = {
            "examples": len(pairs),
            "cap_hits": sum(prediction.hit_cap for prediction in predictions),
            "samples": [pair.as_record() | {"prediction": prediction.text} for pair, prediction in shown],
        }
        if scores.sets:
            details["sets"] = scores.sets
        if scores.symbols:
            details["symbols"] = self._symbols
        if own := list(filter(is_own, names)):
            details["own_metrics"] = own
        ordered: dict[str, float] = {name: metrics[name] for name in (*names, "loss")}
        self.seconds = self.ranks.gather_numbers([time.monotonic() - started])[0][0]
        return Validation(
            ordered,
            merit if all(map(math.isfinite, merit)) else None,
            details,
            self.seconds,
            list(quality_notices(pairs, predictions)),
        )
