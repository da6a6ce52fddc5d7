"""Score a predictor on pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from seqsmith.data.pairs import Pair
from seqsmith.inference.predictor import Prediction, Predictor, TargetScore
from seqsmith.metrics.scoring import Scores, comparable, score
from seqsmith.settings.schema import Decoding, Scoring


@dataclass(frozen=True)
class Evaluation:
    pairs: Sequence[Pair]
    predictions: list[Prediction]  # empty if only the loss was asked for
    targets: list[TargetScore]
    scores: Scores

    def examples(self) -> Iterator[dict[str, Any]]:
        for pair, prediction, target in zip(self.pairs, self.predictions, self.targets, strict=True):
            yield pair.as_record() | {
                "prediction": prediction.text,
                "correct": comparable(prediction.text) in map(comparable, pair.references or [""]),
                "log_probability": sum(target.log_probabilities),
                "symbols": target.symbols,
                "symbol_log_probabilities": target.log_probabilities,
            }


def evaluate(
    predictor: Predictor, pairs: Sequence[Pair], scoring: Scoring, decoding: Decoding, *, decode: bool = False
) -> Evaluation:
    """The loss is always measured. `decode` asks for predictions even if no metric needs them."""
    of_text = [name for name in dict.fromkeys(scoring.metric) if name != "loss"]
    predictions = predictor.predict(pairs, decoding) if of_text or decode else []
    scores = Scores(len(pairs))
    if of_text:
        scores = score(
            [prediction.text for prediction in predictions],
            [pair.references for pair in pairs],
            of_text,
            scoring.rouge_units,
        )
    targets = predictor.score_targets(pairs)
    values = [value for target in targets for value in target.log_probabilities]
    scores.metrics["loss"] = round(-sum(values) / len(values), 6)
    scores.signatures["loss"] = f"nats per token|unit:{predictor.tokenizer.units[1]}|smoothing:none"
    return Evaluation(pairs, predictions, targets, scores)
