"""Choose what validation measures."""

from collections.abc import Sequence
from statistics import fmean

from seqsmith.data.pairs import Pair
from seqsmith.metrics.scoring import mean_words
from seqsmith.planning.units import choose_units


def choose_metrics(sample: Sequence[Pair]) -> list[str]:
    """Words and strings of phones are right or wrong as a whole; sentences are judged by overlap."""
    targets = [pair.target for pair in sample]
    words, characters = mean_words(targets), fmean(map(len, targets))
    units = choose_units(targets)
    if units == "word":
        return ["accuracy", "ser"] if words <= 25 else ["ser", "accuracy"]
    if units == "char" and words <= 4 and characters <= 40:
        return ["accuracy", "ser"]
    if words >= 5 and characters < 0.4 * fmean(len(pair.source) for pair in sample):
        return ["rougeL", "rouge1", "rouge2"]
    return ["bleu", "chrf"] if words >= 8 else ["chrf"]
