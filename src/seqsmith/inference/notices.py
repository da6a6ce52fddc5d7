"""What a user should know about a set of predictions."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Self

from seqsmith.data.pairs import Pair
from seqsmith.findings import Finding, commonest, counted, warning
from seqsmith.inference.predictor import Prediction, Predictor
from seqsmith.spilled import Spilled

_FEWEST_TO_JUDGE, _MOST_TO_JUDGE = 10, 10_000
_MOST_SYMBOLS = 10_000

# For each kind of oddity: what was seen, given how many inputs had it, and the cure.
_TELLINGS = {
    "missing-features": ("This run was trained with features, but there are none for {which}.", ""),
    "length-cap-hit": (
        "{count:,} of {outputs} reached the length cap.",
        "If they are cut short rather than looping, raise --max-length.",
    ),
    "source-cut": (
        "Cut {inputs} short, for being over {room:,} tokens or near it.",
        "Split long inputs into parts like those in the training data.",
    ),
    "unlike-training": (
        "Far longer than any training source: {inputs}. The outputs may leave parts out.",
        "If an input holds several sentences, add --by-sentence.",
    ),
    "scores-not-finite": (
        "The model's numbers were not finite for {inputs}, so it has no output there.",
        "On a GPU, give --precision fp32. If that does not help, these weights are damaged: try another checkpoint.",
    ),
    "empty-output": (
        "The model wrote nothing for {inputs}.",
        "If it is your own run, it is probably undertrained: give `seqsmith resume` a larger --time or --steps.",
    ),
    "term-missing": (
        "The output lacks a term of the glossary for {which}: {terms}.",
        "The model's vocabulary cannot spell such a term, or --max-length leaves no room for it.",
    ),
    "unknown-source-symbols": ("Training never saw {symbols}, so the output may be wrong for {which}.", ""),
}


class Oddities:
    """Counts what is odd about inputs and their predictions, however many there are."""

    def __init__(self, predictor: Predictor, *, needs_features: bool) -> None:
        self._predictor, self._needs_features = predictor, needs_features
        self._counts, self._firsts, self._symbols, self._outputs = Counter[str](), dict[str, int](), Counter[str](), 0
        self._terms = Counter[str]()

    def add(self, inputs: Sequence[Pair], predictions: Sequence[Prediction], first: int = 1) -> Self:
        """`first` is the number of the first of these inputs. There may be no predictions."""
        self._outputs += len(predictions)
        for number, (pair, prediction) in enumerate(zip_longest(inputs, predictions), first):
            unknown, is_filled = self._predictor.tokenizer.unknown_in_source(pair), bool(pair.source.strip())
            if unknown and len(self._symbols) < _MOST_SYMBOLS:
                self._symbols.update(unknown)
            found = {
                "unknown-source-symbols": bool(unknown),
                "missing-features": self._needs_features and is_filled and not pair.features,
            }
            if prediction:
                self._terms.update(prediction.missing_terms)
                is_finite = math.isfinite(prediction.score)
                found |= {
                    "length-cap-hit": prediction.hit_cap,
                    "term-missing": bool(prediction.missing_terms),
                    "source-cut": prediction.source_cut,
                    "unlike-training": prediction.unusually_long,
                    "scores-not-finite": not is_finite,
                    "empty-output": is_finite and is_filled and not prediction.text,
                }
            for code in filter(found.get, found):
                self._counts[code] += 1
                self._firsts.setdefault(code, number)
        return self

    def findings(self) -> Iterator[Finding]:
        for code, (message, fix) in _TELLINGS.items():
            if count := self._counts[code]:
                inputs = counted(count, "input")
                facts = {"count": count, "inputs": inputs, "outputs": counted(self._outputs, "output")}
                first = f"{self._firsts[code]:,}"
                facts["which"] = f"{inputs} ({'the first is ' * (count > 1)}number {first})"
                room, symbols = self._predictor.limits.source_room(0), commonest(self._symbols)
                yield warning(
                    code, message.format(**facts, room=room, symbols=symbols, terms=commonest(self._terms)), fix
                )


def quality_notices(pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> Iterator[Finding]:
    """Failures that a low score alone does not explain."""
    if len(predictions) < _FEWEST_TO_JUDGE:
        return
    outputs = [each.text for each in predictions[:_MOST_TO_JUDGE]]
    references = [each.target for each in pairs[:_MOST_TO_JUDGE]]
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
    if rows := Spilled(filter(None, unknown)):
        share = 100 * (1 - len(rows) / len(unknown))
        lacking = commonest(Counter(symbol for row in rows for symbol in row))
        message = f"The vocabulary cannot spell {len(rows):,} of {len(unknown):,} {what}: it lacks {lacking}."
        outcome = f"Accuracy over all of them can therefore be {share:.1f} at most."
        yield warning("unknown-target-symbols", message, outcome if scored else "Each of those counts as <unk>.")


def smoothing_caveats(smoothing: float | None) -> Iterator[Finding]:
    """What must stand wherever such a model's probabilities are shown."""
    if smoothing:
        message = (
            f"This model was trained with label smoothing of {smoothing:g}, "
            "so its probabilities are too low, the more so for long outputs."
        )
        fix = "For true ones, train with --label-smoothing 0; or, on words, with --model best."
        yield warning("smoothed-probabilities", message, fix)
