"""What a user should know about a set of predictions."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from seqsmith.data.pairs import Pair
from seqsmith.findings import Finding, counted, warning
from seqsmith.inference.predictor import Prediction, Predictor

_SHOWN_SYMBOLS = 8


def prediction_notices(
    predictor: Predictor, inputs: Sequence[Pair], predictions: Sequence[Prediction]
) -> Iterator[Finding]:
    if hits := sum(prediction.hit_cap for prediction in predictions):
        message = f"{hits:,} of {counted(len(predictions), 'output')} reached the length cap."
        yield warning("length-cap-hit", message, "If they are cut short rather than looping, raise --max-length.")
    if cut := sum(prediction.source_cut for prediction in predictions):
        message = f"Cut {counted(cut, 'input')} to the first {predictor.longest_source:,} tokens."
        yield warning("source-cut", message, "Split long inputs into parts like those in the training data.")
    unknown = [symbols for pair in inputs if (symbols := predictor.tokenizer.unknown_in_source(pair))]
    if unknown:
        message = f"Symbols that training never saw stand in {counted(len(unknown), 'input')}: {commonest(unknown)}."
        yield warning("unknown-source-symbols", message)


def unspellable_notice(unknown: Sequence[list[str]], what: str) -> Iterator[Finding]:
    """`unknown` holds, for each target, its symbols that the vocabulary lacks."""
    if rows := [symbols for symbols in unknown if symbols]:
        share = 100 * (1 - len(rows) / len(unknown))
        message = f"The vocabulary cannot spell {len(rows):,} of {len(unknown):,} {what}: it lacks {commonest(rows)}."
        yield warning("unknown-target-symbols", message, f"Accuracy on them can reach {share:.1f} at most.")


def commonest(rows: Iterable[list[str]]) -> str:
    counts = Counter(symbol for row in rows for symbol in row)
    more = f" and {len(counts) - _SHOWN_SYMBOLS:,} more" if len(counts) > _SHOWN_SYMBOLS else ""
    return ", ".join(repr(symbol) for symbol, _ in counts.most_common(_SHOWN_SYMBOLS)) + more
