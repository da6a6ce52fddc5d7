"""The metrics, each on a scale of 100 and with a signature that says how it was computed."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from rapidfuzz.distance import Levenshtein

from seqsmith.metrics.rouge import rouge

Outputs = Sequence[str]
References = Sequence[Sequence[str]]  # for each example, one or more

LOWER_IS_BETTER = frozenset({"ser", "loss"})

_HAN = re.compile("[\u3400-\u9fff]")
_OTHER_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff]")  # Thai to Khmer, kana


@dataclass
class Scores:
    examples: int
    metrics: dict[str, float] = field(default_factory=dict)
    signatures: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Measure:
    """A metric as counts for each example, whose sums give the score of any set of them."""

    rows: Sequence[Sequence[float]]
    of_sums: Callable[[list[float]], float]
    signature: str
    digits: int = 4

    @property
    def value(self) -> float:
        return self.of_rows(range(len(self.rows)))

    def of_rows(self, numbers: Iterable[int]) -> float:
        return self.of_sums([sum(column) for column in zip(*(self.rows[at] for at in numbers), strict=True)])


def score(outputs: Outputs, references: References, names: Sequence[str], rouge_units: str = "word") -> Scores:
    return scores_of(len(outputs), measure(outputs, references, names, rouge_units))


def scores_of(examples: int, measures: Mapping[str, Measure]) -> Scores:
    metrics = {name: round(each.value, each.digits) for name, each in measures.items()}
    return Scores(examples, metrics, {name: each.signature for name, each in measures.items()})


def measure(outputs: Outputs, references: References, names: Sequence[str], rouge_units: str) -> dict[str, Measure]:
    if len(outputs) != len(references):
        raise ValueError(f"{len(outputs)} outputs for {len(references)} examples")
    outputs = [comparable(output) for output in outputs]
    references = [[comparable(text) for text in texts] or [""] for texts in references]
    return {
        name: _METRICS[name](outputs, references)
        if name in _METRICS
        else _rouge(name, outputs, references, rouge_units)
        for name in names
    }


def comparable(text: str) -> str:
    """Composed and decomposed Unicode are the same text, and spaces at the ends do not count."""
    return unicodedata.normalize("NFC", text.strip(" "))


def suitable_metrics(references: References) -> list[str]:
    """BLEU and ROUGE are for sentences. On references under four words, BLEU gives perfect outputs zero."""
    texts = [text for texts in references for text in texts] or [""]
    single_symbols = fmean(sum(map(str.isalpha, text)) / (text.count(" ") + 1) for text in texts) < 1.6
    if mean_words(texts) < 4 or single_symbols:
        return ["accuracy", "ser", "chrf"]
    return ["accuracy", "ser", "bleu", "chrf", "rouge1", "rouge2", "rougeL"]


def mean_words(texts: Sequence[str]) -> float:
    """In a script with no spaces, two characters make about a word."""
    spaced = _bleu_tokenizer(texts[:1000]) == "13a"
    return fmean(len(text.split()) if spaced else len(text) / 2 for text in texts)


def symbol_splitter(references: References) -> tuple[str, Callable[[str], list[str]]]:
    """Symbols are words where the references have spaces, and else characters."""
    if fmean(texts[0].count(" ") if texts else 0 for texts in references) >= 1:
        return "word", lambda text: list(filter(None, text.split(" ")))
    return "char", list


def _percentage(sums: list[float]) -> float:
    return 100 * sums[0] / max(1, sums[1])


def _accuracy(outputs: Outputs, references: References) -> Measure:
    rows = [(int(output in texts), 1) for output, texts in zip(outputs, references, strict=True)]
    return Measure(rows, _percentage, f"nrefs:{_count(references)}|case:mixed|norm:nfc")


def _symbol_error_rate(outputs: Outputs, references: References) -> Measure:
    """Edits over reference symbols, summed over the corpus; each output meets its nearest reference."""
    unit, split = symbol_splitter(references)
    rows = [
        min((Levenshtein.distance(symbols, gold), len(gold)) for gold in map(split, texts))
        for symbols, texts in zip(map(split, outputs), references, strict=True)
    ]
    return Measure(rows, _percentage, f"nrefs:{_count(references)}|case:mixed|norm:nfc|unit:{unit}")


def _rouge(name: str, outputs: Outputs, references: References, units: str) -> Measure:
    rows = [(value, 1) for value in rouge(name[-1], outputs, references, units)]
    return Measure(rows, _percentage, f"nrefs:{_count(references)}|case:lc|unit:{units}|mean-f1")


def _bleu(outputs: Outputs, references: References) -> Measure:
    from sacrebleu.metrics.bleu import BLEU

    tokenizer = _bleu_tokenizer([texts[0] for texts in references])
    return _sacrebleu(BLEU(tokenize=tokenizer, force=True), outputs, references)


def _chrf(outputs: Outputs, references: References) -> Measure:
    from sacrebleu.metrics.chrf import CHRF

    return _sacrebleu(CHRF(), outputs, references)


def _sacrebleu(metric: Any, outputs: Outputs, references: References) -> Measure:
    most = max(map(len, references))
    streams = [[texts[index] if index < len(texts) else None for texts in references] for index in range(most)]
    # The two halves of `corpus_score`, which sacreBLEU's own significance tests also call apart.
    rows = metric._extract_corpus_statistics(list(outputs), streams)
    return Measure(rows, lambda sums: metric._compute_score_from_stats(sums).score, str(metric.get_signature()))


def _bleu_tokenizer(texts: Sequence[str]) -> str:
    text = "".join(texts)
    han, other = len(_HAN.findall(text)), len(_OTHER_UNSPACED.findall(text))
    if han + other <= len(text) / 3:
        return "13a"
    return "char" if other > han / 10 else "zh"


def _count(references: References) -> str:
    counts = set(map(len, references))
    return str(counts.pop()) if len(counts) == 1 else "var"


_METRICS = {"accuracy": _accuracy, "ser": _symbol_error_rate, "bleu": _bleu, "chrf": _chrf}
