"""How each metric is computed, on a scale of 100. Libraries are imported on use, since every command loads this."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

Outputs = Sequence[str]
References = Sequence[Sequence[str]]  # for each example, one or more


_HAN = re.compile("[\u3400-\u9fff]")
_OTHER_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff]")  # Thai to Khmer, kana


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


def symbol_splitter(references: References) -> tuple[str, Callable[[str], list[str]]]:
    """Symbols are words where the references have spaces, and else characters."""
    if fmean(texts[0].count(" ") if texts else 0 for texts in references) >= 1:
        return "word", lambda text: list(filter(None, text.split(" ")))
    return "char", list


def _percentage(sums: list[float]) -> float:
    return 100 * sums[0] / max(1, sums[1])


def accuracy(outputs: Outputs, references: References, _units: str) -> Measure:
    rows = [(int(output in texts), 1) for output, texts in zip(outputs, references, strict=True)]
    return Measure(rows, _percentage, f"nrefs:{_count(references)}|case:mixed|norm:nfc")


def symbol_error_rate(outputs: Outputs, references: References, _units: str) -> Measure:
    """Edits over reference symbols, summed over the corpus; each output meets its nearest reference."""
    from rapidfuzz.distance import Levenshtein

    unit, split = symbol_splitter(references)
    rows = [
        min((Levenshtein.distance(symbols, gold), len(gold)) for gold in map(split, texts))
        for symbols, texts in zip(map(split, outputs), references, strict=True)
    ]
    return Measure(rows, _percentage, f"nrefs:{_count(references)}|case:mixed|norm:nfc|unit:{unit}")


def rouge(kind: str, outputs: Outputs, references: References, units: str) -> Measure:
    from seqsmith.metrics.rouge import rouge_f1s

    rows = [(value, 1) for value in rouge_f1s(kind, outputs, references, units)]
    return Measure(rows, _percentage, f"nrefs:{_count(references)}|case:lc|unit:{units}|mean-f1")


def bleu(outputs: Outputs, references: References, _units: str) -> Measure:
    from sacrebleu.metrics.bleu import BLEU

    tokenizer = bleu_tokenizer([texts[0] for texts in references])
    return _by_sacrebleu(BLEU(tokenize=tokenizer, force=True), outputs, references)


def chrf(outputs: Outputs, references: References, _units: str) -> Measure:
    from sacrebleu.metrics.chrf import CHRF

    return _by_sacrebleu(CHRF(), outputs, references)


def _by_sacrebleu(metric: Any, outputs: Outputs, references: References) -> Measure:
    most = max(map(len, references))
    streams = [[texts[index] if index < len(texts) else None for texts in references] for index in range(most)]
    # The two halves of `corpus_score`, which sacreBLEU's own significance tests also call apart.
    rows = metric._extract_corpus_statistics(list(outputs), streams)
    return Measure(rows, lambda sums: metric._compute_score_from_stats(sums).score, str(metric.get_signature()))


def bleu_tokenizer(texts: Sequence[str]) -> str:
    text = "".join(texts)
    han, other = len(_HAN.findall(text)), len(_OTHER_UNSPACED.findall(text))
    if han + other <= len(text) / 3:
        return "13a"
    return "char" if other > han / 10 else "zh"


def _count(references: References) -> str:
    counts = set(map(len, references))
    return str(counts.pop()) if len(counts) == 1 else "var"
