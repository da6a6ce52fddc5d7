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
    unknown = [symbols for pair in inputs if (symbols := predictor.tokenizer.unknown_in_source(pair))]
    if unknown:
        message = f"Symbols that training never saw stand in {counted(len(unknown), 'input')}: {_named(unknown)}."
        yield warning("unknown-source-symbols", message)


def unspellable_notice(unknown: Sequence[list[str]], what: str) -> Iterator[Finding]:
    """`unknown` holds, for each target, its symbols that the vocabulary lacks."""
    if rows := [symbols for symbols in unknown if symbols]:
        share = 100 * (1 - len(rows) / len(unknown))
        message = f"The vocabulary cannot spell {len(rows):,} of {len(unknown):,} {what}: it lacks {_named(rows)}."
        yield warning("unknown-target-symbols", message, f"Accuracy on them can reach {share:.1f} at most.")


def _named(rows: Iterable[list[str]]) -> str:
    return commonest(Counter(symbol for row in rows for symbol in row))
