"""What a user should know about a set of predictions."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from seqsmith.data.pairs import Pair
from seqsmith.findings import Finding, commonest, counted, warning
from seqsmith.inference.predictor import Prediction, Predictor


def prediction_notices(
    predictor: Predictor, inputs: Sequence[Pair], predictions: Sequence[Prediction]
) -> Iterator[Finding]:
    if hits := sum(prediction.hit_cap for prediction in predictions):
        message = f"{hits:,} of {counted(len(predictions), 'output')} reached the length cap."
        yield warning("length-cap-hit", message, "If they are cut short rather than looping, raise --max-length.")
    if cut := sum(prediction.source_cut for prediction in predictions):
        message = (
            f"Cut {counted(cut, 'input')} short, for being over {predictor.limits.source_room(0):,} tokens or near it."
        )
        yield warning("source-cut", message, "Split long inputs into parts like those in the training data.")
    if empty := sum(
        not each.text and bool(pair.source.strip()) for pair, each in zip(inputs, predictions, strict=False)
    ):
        message = f"The model wrote nothing for {counted(empty, 'input')}."
        yield warning("empty-output", message, "It is probably undertrained: extend it with `seqsmith resume`.")
    unknown = {
        number: symbols
        for number, pair in enumerate(inputs, 1)
        if (symbols := predictor.tokenizer.unknown_in_source(pair))
    }
    if unknown:
        where = f"{counted(len(unknown), 'input')} (the first is number {min(unknown):,})"
        yield warning(
            "unknown-source-symbols", f"Training never saw some symbols of {where}: {_named(unknown.values())}."
        )


def unspellable_notice(unknown: Sequence[list[str]], what: str) -> Iterator[Finding]:
    """`unknown` holds, for each target, its symbols that the vocabulary lacks."""
    if rows := [symbols for symbols in unknown if symbols]:
        share = 100 * (1 - len(rows) / len(unknown))
        message = f"The vocabulary cannot spell {len(rows):,} of {len(unknown):,} {what}: it lacks {_named(rows)}."
        yield warning(
            "unknown-target-symbols", message, f"Accuracy over all of them can therefore be {share:.1f} at most."
        )


def _named(rows: Iterable[list[str]]) -> str:
    return commonest(Counter(symbol for row in rows for symbol in row))
