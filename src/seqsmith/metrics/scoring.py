"""The metrics, each on a scale of 100 and with a signature that says how it was computed."""

import re
import unicodedata
from collections.abc import Callable, Sequence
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


def score(outputs: Outputs, references: References, names: Sequence[str], rouge_units: str = "word") -> Scores:
    if len(outputs) != len(references):
        raise ValueError(f"{len(outputs)} outputs for {len(references)} examples")
    outputs = [comparable(output) for output in outputs]
    references = [[comparable(text) for text in texts] or [""] for texts in references]
    scores = Scores(len(outputs))
    for name in names:
        if name.startswith("rouge"):
            value = rouge(name[-1], outputs, references, rouge_units)
            scores.signatures[name] = f"nrefs:{_count(references)}|case:lc|unit:{rouge_units}|mean-f1"
        else:
            value, scores.signatures[name] = _METRICS[name](outputs, references)
        scores.metrics[name] = round(value, 4)
    return scores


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


def _accuracy(outputs: Outputs, references: References) -> tuple[float, str]:
    right = sum(output in texts for output, texts in zip(outputs, references, strict=True))
    return 100 * right / len(outputs), f"nrefs:{_count(references)}|case:mixed|norm:nfc"


def _symbol_error_rate(outputs: Outputs, references: References) -> tuple[float, str]:
    """Edits over reference symbols, summed over the corpus; each output meets its nearest reference."""
    spaced = fmean(texts[0].count(" ") for texts in references) >= 1
    split: Callable[[str], list[str]] = (lambda text: list(filter(None, text.split(" ")))) if spaced else list
    edits = length = 0
    for output, texts in zip(outputs, references, strict=True):
        symbols = split(output)
        distance, size = min((Levenshtein.distance(symbols, gold), len(gold)) for gold in map(split, texts))
        edits, length = edits + distance, length + size
    signature = f"nrefs:{_count(references)}|case:mixed|norm:nfc|unit:{'word' if spaced else 'char'}"
    return 100 * edits / max(1, length), signature


def _bleu(outputs: Outputs, references: References) -> tuple[float, str]:
    from sacrebleu.metrics.bleu import BLEU

    tokenizer = _bleu_tokenizer([texts[0] for texts in references])
    return _sacrebleu(BLEU(tokenize=tokenizer, force=True), outputs, references)


def _chrf(outputs: Outputs, references: References) -> tuple[float, str]:
    from sacrebleu.metrics.chrf import CHRF

    return _sacrebleu(CHRF(), outputs, references)


def _sacrebleu(metric: Any, outputs: Outputs, references: References) -> tuple[float, str]:
    most = max(map(len, references))
    streams = [[texts[index] if index < len(texts) else None for texts in references] for index in range(most)]
    return metric.corpus_score(list(outputs), streams).score, str(metric.get_signature())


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
