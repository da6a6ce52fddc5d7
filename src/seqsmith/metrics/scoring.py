"""Score outputs against references. Each score has a signature that says how it was computed."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from seqsmith.metrics.measures import Measure, Outputs, References, bleu_tokenizer
from seqsmith.metrics.own import is_own, own_measure, score_name
from seqsmith.metrics.table import METRICS
from seqsmith.spilled import Spilled


@dataclass
class Scores:
    examples: int
    metrics: dict[str, float] = field(default_factory=dict)
    signatures: dict[str, str] = field(default_factory=dict)
    symbols: str = ""  # what `ser` counts, if it is measured


def score(
    outputs: Outputs,
    references: References,
    metrics: Sequence[str],
    rouge_units: str = "word",
    sources: Outputs | None = None,
) -> Scores:
    return scores_of(len(outputs), measure(outputs, references, metrics, rouge_units, sources))


def scores_of(examples: int, measures: Mapping[str, Measure]) -> Scores:
    metrics = {name: round(each.value, each.digits) for name, each in measures.items()}
    signatures = {name: each.signature for name, each in measures.items()}
    return Scores(examples, metrics, signatures, measures["ser"].symbols if "ser" in measures else "")


def measure(
    outputs: Outputs, references: References, metrics: Sequence[str], rouge_units: str, sources: Outputs | None = None
) -> dict[str, Measure]:
    """Of the `metrics`, those that need no model, by the names of their scores. A user's own gets the text as it is."""
    if len(outputs) != len(references):
        raise ValueError(f"{len(outputs)} outputs for {len(references)} examples")
    plain_outputs = Spilled(map(comparable, outputs))
    plain_references = Spilled([comparable(text) for text in texts] or [""] for texts in references)
    measures = {}
    for metric in metrics:
        if is_own(metric):
            measures[score_name(metric)] = own_measure(metric, outputs, references, sources)
        elif compute := METRICS[metric].measure:
            measures[metric] = compute(plain_outputs, plain_references, rouge_units)
    return measures


def comparable(text: str) -> str:
    """Composed and decomposed Unicode are the same text, and spaces at the ends do not count."""
    return unicodedata.normalize("NFC", text.strip(" "))


def is_right(output: str, references: Iterable[str]) -> bool:
    return comparable(output) in map(comparable, references)


def suitable_metrics(references: References) -> list[str]:
    """BLEU and ROUGE are for sentences. On references under four words, BLEU gives perfect outputs zero."""
    texts: Sequence[str] = Spilled(text for texts in references for text in texts) or [""]
    single_symbols = fmean(sum(map(str.isalpha, text)) / (text.count(" ") + 1) for text in texts) < 1.6
    if mean_words(texts) < 4 or single_symbols:
        return ["accuracy", "ser", "chrf"]
    return ["accuracy", "ser", "bleu", "chrf", "rouge1", "rouge2", "rougeL"]


def mean_words(texts: Sequence[str]) -> float:
    """In a script with no spaces, two characters make about a word."""
    spaced = bleu_tokenizer(texts[:1000]) == "13a"
    return fmean(len(text.split()) if spaced else len(text) / 2 for text in texts)
