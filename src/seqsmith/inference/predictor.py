"""Generate and score text with a tokenizer, and whatever computes on its ids."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from statistics import fmean

from seqsmith.data.pairs import Pair
from seqsmith.data.roles import awaits_answer
from seqsmith.data.tokenizers.cutting import shortened
from seqsmith.data.tokenizers.tokenizer import Tokenizer
from seqsmith.inference.aids import NO_AIDS, Aids
from seqsmith.inference.glossary import missing, spelled, word_parts
from seqsmith.models.decoding.search import Hypothesis
from seqsmith.models.decoding.terms import NO_TERMS, Terms, fewest_tokens
from seqsmith.settings.lengths import LengthCap, RowLimits
from seqsmith.settings.schema import Decoding

Ids = list[list[int]]

_SENTENCE_END = re.compile(r"(?<=[.!?…])\s+|(?<=[。！？])|\n+")
CUT_CHARACTER = "\N{REPLACEMENT CHARACTER}"  # what is left where the length cap falls among a character's bytes


@dataclass(frozen=True)
class Prediction:
    nbest: list[tuple[str, float]]  # text and score, best first
    log_probabilities: list[float]  # of each of those
    hit_cap: bool = False
    source_cut: bool = False
    unusually_long: bool = False  # the source, beside those of training
    missing_terms: tuple[str, ...] = ()  # of the glossary

    @property
    def text(self) -> str:
        return self.nbest[0][0]

    @property
    def score(self) -> float:
        return self.nbest[0][1]


_BLANK = Prediction([("", 0.0)], [0.0])


@dataclass(frozen=True)
class TargetScore:
    """How likely a given target is: its symbols, the end token last, and their log-probabilities."""

    symbols: list[str]
    log_probabilities: list[float]


@dataclass(frozen=True)
class Predictor(ABC):
    tokenizer: Tokenizer
    cap: LengthCap
    limits: RowLimits

    @abstractmethod
    def generate(
        self, sources: Ids, caps: list[int], decoding: Decoding, terms: Terms = NO_TERMS
    ) -> list[list[Hypothesis]]:
        """Each source's best hypotheses, best first, none with more tokens than its cap, and all with its terms."""

    @abstractmethod
    def log_probabilities(self, sources: Ids, targets: Ids) -> list[list[float]]: ...

    @property
    def copies_unknown(self) -> bool:
        return False

    def counting_draws(self) -> "Predictor":
        """One that remembers, from call to call, how often it has sampled for each source."""
        return self

    def stoppable_by(self, may_stop: Callable[[], None]) -> "Predictor":
        """One that often calls `may_stop`, which raises to end the work. CTranslate2 cannot, and always finishes."""
        return self

    def tokenizer_for(self, pair: Pair) -> Tokenizer:
        return self.tokenizer.covering(pair) if self.copies_unknown else self.tokenizer

    def predict(self, inputs: Sequence[Pair], decoding: Decoding, aids: Aids = NO_AIDS) -> list[Prediction]:
        """One prediction for each input. A blank input gives a blank output."""
        return (self._by_sentence if decoding.by_sentence else self._whole)(inputs, decoding, aids)

    def _by_sentence(self, inputs: Sequence[Pair], decoding: Decoding, aids: Aids) -> list[Prediction]:
        sentences = [
            [pair._replace(source=text, turns=()) for text in _SENTENCE_END.split(pair.source)] for pair in inputs
        ]
        answers = iter(self._whole([each for row in sentences for each in row], decoding, Aids(aids.glossary)))
        predictions = []
        for pair, row in zip(inputs, sentences, strict=True):
            parts = [each for each in islice(answers, len(row)) if each.text] or [_BLANK]
            text = aids.postprocess(" ".join(each.text for each in parts), pair.source)
            flags = zip(*((each.hit_cap, each.source_cut, each.unusually_long) for each in parts), strict=True)
            best, total = (text, fmean(each.score for each in parts)), sum(each.log_probabilities[0] for each in parts)
            lacking = tuple(term for each in parts for term in each.missing_terms)
            hit_cap, source_cut, unusually_long = map(any, flags)
            predictions.append(Prediction([best], [total], hit_cap, source_cut, unusually_long, lacking))
        return predictions

    def _whole(self, inputs: Sequence[Pair], decoding: Decoding, aids: Aids) -> list[Prediction]:
        predictions = [_BLANK] * len(inputs)
        filled = [index for index, pair in enumerate(inputs) if pair.source.strip()]
        tokenizers = {index: self.tokenizer_for(inputs[index]) for index in filled}
        whole = [tokenizers[index].encode_source(inputs[index]) for index in filled]
        wanted = [aids.glossary.find(_question(inputs[index])) if aids.glossary else [] for index in filled]
        terms = [spelled(each, tokenizers[index]) for index, each in zip(filled, wanted, strict=True)]
        caps = [self.cap_for(len(ids), decoding, fewest_tokens(each)) for ids, each in zip(whole, terms, strict=True)]
        sources = [self._cut(inputs[at], ids, cap + 1) for at, ids, cap in zip(filled, whole, caps, strict=True)]
        found = self.generate(sources, caps, decoding, Terms(terms, self._word_parts if any(terms) else ()))
        for row, (index, hypotheses) in enumerate(zip(filled, found, strict=True)):
            written = [tokenizers[index].decode(each.ids) for each in hypotheses]
            if hit_cap := len(hypotheses[0].ids) >= caps[row]:
                written = [text.rstrip(CUT_CHARACTER) for text in written]
            texts = [aids.postprocess(text, inputs[index].source) for text in written]
            # One text can be cut into subwords in several ways; its best way stands for it.
            kept = [
                (text, hypotheses[at]) for at, text in enumerate(texts) if decoding.sample or text not in texts[:at]
            ]
            predictions[index] = Prediction(
                [(text, each.score) for text, each in kept],
                [each.log_probability(decoding) for _, each in kept],
                hit_cap,
                sources[row] != whole[row],
                self.cap.is_unusual(len(whole[row])),
                missing(wanted[row], written[0]),
            )
        return predictions

    @cached_property
    def _word_parts(self) -> list[int]:
        return word_parts(self.tokenizer)

    def score_targets(self, pairs: Sequence[Pair]) -> list[TargetScore]:
        encoded = list(map(self.encode, pairs))
        sources, targets = [source for source, _ in encoded], [target for _, target in encoded]
        values = self.log_probabilities(sources, targets)
        rows = zip(pairs, targets, values, strict=True)
        return [TargetScore(self.tokenizer_for(pair).names(ids), each) for pair, ids, each in rows]

    def encode(self, pair: Pair) -> tuple[list[int], list[int]]:
        """A target that outruns the network's positions is taken as far as they go."""
        tokenizer = self.tokenizer_for(pair)
        source = tokenizer.encode_source(pair)
        target = tokenizer.encode_target(pair.target)[: self.limits.target_room(len(source))]
        return self._cut(pair, source, len(target)), target

    def cap_for(self, source_length: int, decoding: Decoding, term_tokens: int = 0) -> int:
        wanted = decoding.max_length or max(self.cap.for_source(source_length) + term_tokens, 2 * decoding.min_length)
        if self.limits.decoder_only and self.limits.positions:
            # The cap gives way before the source does, down to the longest training target.
            wanted = min(wanted, max(self.limits.positions - source_length, self.cap.longest) - 1)
        return min(wanted, self.limits.target_room(source_length) - 1)

    def _cut(self, pair: Pair, ids: list[int], target_length: int) -> list[int]:
        room = self.limits.source_room(target_length)
        return ids if len(ids) <= room else shortened(self.tokenizer_for(pair), pair, ids, room, self.limits.truncate)


def _question(pair: Pair) -> str:
    """Of a chat, only what is now to be answered."""
    return pair.turns[-1][1] if awaits_answer(pair.turns) else pair.source
