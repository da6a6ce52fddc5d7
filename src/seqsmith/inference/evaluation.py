"""Score a predictor on pairs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import Any

from seqsmith.data.pairs import Pair
from seqsmith.data.tokenizers.tokenizer import Tokenizer
from seqsmith.inference.aids import NO_AIDS, Aids
from seqsmith.inference.baseline import Baseline
from seqsmith.inference.predictor import Prediction, Predictor, TargetScore
from seqsmith.metrics.calibration import calibration
from seqsmith.metrics.measures import Counted, Measure
from seqsmith.metrics.scoring import Scores, is_right, measure, scores_of
from seqsmith.metrics.table import needs_outputs
from seqsmith.settings.schema import Decoding, Scoring
from seqsmith.spilled import Spilled, in_blocks

Outputs = Sequence[tuple[Prediction | None, TargetScore]]  # one for each pair


@dataclass
class ModelScores(Scores):
    baseline: Baseline | None = None
    sets: dict[str, dict[str, Any]] = field(default_factory=dict)  # each alone, if there are several
    calibration: dict[str, float] | None = None


@dataclass(frozen=True)
class Evaluation:
    pairs: Sequence[Pair]
    predictions: Sequence[Prediction]  # empty if only the loss was asked for
    targets: Sequence[TargetScore]
    measures: dict[str, Measure]
    scores: ModelScores

    def results(self) -> Iterator[dict[str, Any]]:
        """For each pair."""
        for pair, prediction, target in zip(self.pairs, self.predictions, self.targets, strict=True):
            yield {
                "prediction": prediction.text,
                "correct": is_right(prediction.text, pair.references or [""]),
                "log_probability": sum(target.log_probabilities),
                "symbols": target.symbols,
                "symbol_log_probabilities": target.log_probabilities,
            }


def evaluate(
    predictor: Predictor,
    pairs: Sequence[Pair],
    scoring: Scoring,
    decoding: Decoding,
    aids: Aids = NO_AIDS,
    *,
    decode: bool = False,
) -> Evaluation:
    outputs = compute_outputs(predictor, pairs, scoring, decoding, aids, decode=decode)
    return score_outputs(pairs, outputs, scoring, predictor.tokenizer)


def compute_outputs(
    predictor: Predictor,
    pairs: Sequence[Pair],
    scoring: Scoring,
    decoding: Decoding,
    aids: Aids = NO_AIDS,
    *,
    decode: bool = False,
) -> Outputs:
    """`decode` asks for predictions even if no metric needs them."""
    decode = decode or any(map(needs_outputs, scoring.metric))
    predictor = predictor.counting_draws()

    def of_block(block: list[Pair]) -> Iterator[tuple[Prediction | None, TargetScore]]:
        return zip_longest(predictor.predict(block, decoding, aids) if decode else (), predictor.score_targets(block))

    return Spilled(chain.from_iterable(map(of_block, in_blocks(pairs))))


def score_outputs(pairs: Sequence[Pair], outputs: Outputs, scoring: Scoring, tokenizer: Tokenizer) -> Evaluation:
    """The loss is always measured."""
    predictions, targets = Spilled(each for each, _ in outputs if each), Spilled(each for _, each in outputs)
    measures = {}
    if any(map(needs_outputs, scoring.metric)):
        texts, sources = Spilled(each.text for each in predictions), Spilled(pair.source for pair in pairs)
        references = Spilled(pair.references for pair in pairs)
        measures = measure(texts, references, scoring.metric, scoring.rouge_units, sources)
    losses = Spilled((-sum(target.log_probabilities), len(target.log_probabilities)) for target in targets)
    signature = f"nats per token|unit:{tokenizer.units[1]}|smoothing:none"
    measures["loss"] = Counted(losses, lambda sums: sums[0] / sums[1], signature=signature, digits=6)
    scores = ModelScores(**vars(scores_of(len(pairs), measures)), sets=_by_set(pairs, measures))
    if "accuracy" in measures:
        probabilities = Spilled(
            math.exp(min(0, each.log_probabilities[0])) if math.isfinite(each.score) else 0 for each in predictions
        )
        scores.calibration = calibration(probabilities, Spilled(right > 0 for right, _ in measures["accuracy"].rows))
    return Evaluation(pairs, predictions, targets, measures, scores)


def _by_set(pairs: Sequence[Pair], measures: dict[str, Measure]) -> dict[str, dict[str, Any]]:
    if len({pair.data_set for pair in pairs}) == 1:
        return {}
    members: dict[str, list[int]] = {}
    for number, pair in enumerate(pairs):
        members.setdefault(pair.data_set, []).append(number)
    return {
        name: {
            "examples": len(rows),
            "metrics": {key: round(each.of_rows(rows), each.digits) for key, each in measures.items()},
        }
        for name, rows in sorted(members.items())
    }
