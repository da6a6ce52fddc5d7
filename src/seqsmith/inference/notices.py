"""What a user should know about a set of predictions."""

import math
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from seqsmith.data.pairs import Pair
from seqsmith.findings import Finding, commonest, counted, warning
from seqsmith.inference.predictor import Prediction, Predictor

_FEWEST_TO_JUDGE = 10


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
    if long := sum(prediction.unusually_long for prediction in predictions):
        message = f"Far longer than any training source: {counted(long, 'input')}. The outputs may leave parts out."
        yield warning("unlike-training", message, "If an input holds several sentences, add --by-sentence.")
    if broken := sum(not math.isfinite(each.score) for each in predictions):
        message = f"The model's numbers were not finite for {counted(broken, 'input')}, so it has no output there."
        cure = (
            "On a GPU, give --precision fp32. If that does not help, these weights are damaged: try another checkpoint."
        )
        yield warning("scores-not-finite", message, cure)
    answers = zip(inputs, predictions, strict=False)
    if empty := sum(
        not each.text and math.isfinite(each.score) and bool(pair.source.strip()) for pair, each in answers
    ):
        message = f"The model wrote nothing for {counted(empty, 'input')}."
        cure = "It is probably undertrained: give `seqsmith resume` a larger --time, --epochs or --steps."
        yield warning("empty-output", message, cure)
    unknown = {
        number: symbols
        for number, pair in enumerate(inputs, 1)
        if (symbols := predictor.tokenizer.unknown_in_source(pair))
    }
    if unknown:
        message = f"Training never saw some symbols of {_which_inputs(unknown)}: {_named(unknown.values())}."
        yield warning("unknown-source-symbols", message)


def untagged_notice(inputs: Sequence[Pair]) -> Iterator[Finding]:
    """For a model that was trained with features."""
    if numbers := [number for number, pair in enumerate(inputs, 1) if pair.source.strip() and not pair.features]:
        message = f"This run was trained with features, but there are none for {_which_inputs(numbers)}."
        yield warning("missing-features", message)


def quality_notices(pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> Iterator[Finding]:
    """Failures that a low score alone does not explain."""
    if len(predictions) < _FEWEST_TO_JUDGE:
        return
    outputs, references = [each.text for each in predictions], [pair.target for pair in pairs]
    (text, count), (_, usual) = (Counter(texts).most_common(1)[0] for texts in (outputs, references))
    if count > max(0.8 * len(outputs), 2 * usual):
        message = f"{count:,} of {len(outputs):,} outputs are the same, whatever the input: {text[:40]!r}."
        yield warning(
            "collapsed-output", message, "Train for longer; if that does not help, lower --lr or raise --warmup."
        )
    written, wanted = _scripts(outputs), _scripts(references)
    if written and wanted and wanted[script := written.most_common(1)[0][0]] < 0.05 * wanted.total():
        message = f"The outputs are mostly in {script} script, and the references in {wanted.most_common(1)[0][0]}."
        cure = "Check that the columns are not swapped, and any --target-language; or train for longer."
        yield warning("wrong-script", message, cure)


def _scripts(texts: Sequence[str]) -> Counter[str]:
    letters = (
        letter for text in texts[:200] for letter in text[:200] if unicodedata.category(letter) in ("Ll", "Lu", "Lo")
    )
    return Counter(unicodedata.name(letter, "other").split()[0].title() for letter in letters)


def unspellable_notice(unknown: Sequence[list[str]], what: str, *, scored: bool = True) -> Iterator[Finding]:
    """`unknown` holds, for each target, its symbols that the vocabulary lacks."""
    if rows := [symbols for symbols in unknown if symbols]:
        share = 100 * (1 - len(rows) / len(unknown))
        message = f"The vocabulary cannot spell {len(rows):,} of {len(unknown):,} {what}: it lacks {_named(rows)}."
        outcome = f"Accuracy over all of them can therefore be {share:.1f} at most."
        yield warning("unknown-target-symbols", message, outcome if scored else "Each of those counts as <unk>.")


def _which_inputs(numbers: Collection[int]) -> str:
    return f"{counted(len(numbers), 'input')} (the first is number {min(numbers):,})"


def _named(rows: Iterable[list[str]]) -> str:
    return commonest(Counter(symbol for row in rows for symbol in row))
