"""Our search, and the lines in which fairseq gives each hypothesis."""

import math
import os
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from seqsmith.data.fairseq.folder import DataFolder
from seqsmith.data.fairseq.text import join_subwords, read_sentencepiece, spelled, word_joiner
from seqsmith.data.fairseq.tokenizer import DictionaryTokenizer
from seqsmith.data.tokenizers.symbols import EOS, UNK
from seqsmith.findings import Notify
from seqsmith.inference.network_predictor import NetworkPredictor
from seqsmith.interop.fairseq.alignments import aligned_places, alignment_text, attention_of, read_replacements
from seqsmith.interop.fairseq.decoding import FairseqDecoding
from seqsmith.interop.fairseq.models import network_at
from seqsmith.models.decoding.ensemble import Ensemble
from seqsmith.models.decoding.search import Hypothesis
from seqsmith.models.decoding.tempered import Tempered
from seqsmith.models.network import Generator
from seqsmith.settings.fairseq import LengthRule
from seqsmith.settings.lengths import LengthCap, RowLimits
from seqsmith.settings.schema import Machine
from seqsmith.training.device_check import trusted_hardware


class Input(NamedTuple):
    number: int
    ids: list[int]
    cap: int
    words: Sequence[str] = ()  # as they were written, for --replace-unk
    reference: Sequence[int] = ()


class Translator:
    def __init__(
        self, options: Namespace, rule: LengthRule, decoding: FairseqDecoding, machine: Machine, notify: Notify
    ) -> None:
        self.options, self.rule, self.notify, self._decoding = options, rule, notify, decoding
        self.data = DataFolder(options.data, options.source_lang, options.target_lang)
        subwords = read_sentencepiece(options.sentencepiece_model, self.data.dictionaries[0]) if options.bpe else None
        self.tokenizer = DictionaryTokenizer(*self.data.dictionaries, subwords)
        self._replacements = read_replacements(options.replace_unk) if isinstance(options.replace_unk, str) else {}
        self._scores_references = bool(vars(options).get("score_reference"))
        hardware = trusted_hardware(machine.device, machine.precision, notify)
        self._networks = [network_at(path, self.tokenizer).to(hardware.device) for path in _paths(options.path)]
        if any(each.full_precision for each in self._networks):
            hardware = replace(hardware, precision="fp32")
        # Learned positions end where their tables do.
        of_sources, of_targets = zip(*(each.learned_positions for each in self._networks), strict=True)
        self.longest_source = min(filter(None, [options.max_source_positions, *of_sources]))
        self.longest_target = min(filter(None, [options.max_target_positions, *of_targets]))
        is_tempered = options.temperature != 1 and not self._scores_references
        members = [Tempered(each, options.temperature) if is_tempered else each for each in self._networks]
        network = members[0] if len(members) == 1 else Ensemble(members)
        cap = LengthCap(1, 0, 12)  # only sizes the batches: the caps are fairseq's
        predictor = NetworkPredictor[Generator](self.tokenizer, cap, RowLimits(1024), network, hardware)
        self._predictor, self._join = predictor.counting_draws(), word_joiner(options.tokenizer, self.data.target)

    def translate(self, inputs: Sequence[Input], *, quiet: bool = False) -> Iterator[tuple[str, list[str]]]:
        """For each input, its best output's symbols, and the H-, D-, P- and A- lines of all."""
        if self._scores_references:
            found = [[Hypothesis(list(each.reference[:-1]), math.nan)] for each in inputs]
        else:
            found = self._predictor.generate(
                [each.ids for each in inputs], [each.cap for each in inputs], self._decoding
            )
        if quiet:
            yield from ((self._spelled(each, row[0])[0], []) for each, row in zip(inputs, found, strict=True))
            return
        sources = [each.ids for each, row in zip(inputs, found, strict=True) for _ in row]
        by_token = iter(self._predictor.log_probabilities(sources, [[*each.ids, EOS] for row in found for each in row]))
        for each, hypotheses in zip(inputs, found, strict=True):
            texts, lines = zip(
                *(self._shown(each, hypothesis, next(by_token)) for hypothesis in hypotheses), strict=True
            )
            yield texts[0], [line for own in lines for line in own]

    def decoded(self, text: str) -> str:
        # Once --remove-bpe has joined the pieces, doing it again would delete the spaces.
        joined = not self.tokenizer.subwords or self.options.remove_bpe == "sentencepiece"
        return self._join(text if joined else join_subwords(text, "sentencepiece"))

    def _shown(self, source: Input, hypothesis: Hypothesis, by_token: list[float]) -> tuple[str, list[str]]:
        (text, attention), penalty = self._spelled(source, hypothesis), self.rule.unkpen * (not self._scores_references)
        ids = (*hypothesis.ids, EOS)
        bits = [(value - penalty * (index == UNK)) / math.log(2) for value, index in zip(by_token, ids, strict=True)]
        score = fmean(bits) if self._scores_references else hypothesis.score / math.log(2)
        fields = {
            "H": f"{score}\t{text}",
            "D": f"{score}\t{self.decoded(text)}",
            "P": " ".join(f"{value:.4f}" for value in bits),
        }
        if attention is not None and self.options.print_alignment:
            fields["A"] = alignment_text(attention, self.options.print_alignment)
        return text, [f"{mark}-{source.number}\t{field}" for mark, field in fields.items()]

    def _spelled(self, source: Input, hypothesis: Hypothesis) -> tuple[str, np.ndarray | None]:
        """Also its attention, if any flag needs that."""
        options, attention, unknown = self.options, None, dict[int, str]()
        if options.print_alignment or (options.replace_unk and UNK in hypothesis.ids):
            with self._predictor.inference():
                attention = attention_of(self._networks, source.ids, [*hypothesis.ids, EOS])
            words = [source.words[place] for place in aligned_places(attention)] if options.replace_unk else []
            unknown = {at: self._replacements.get(word, word) for at, word in enumerate(words)}
        return spelled(hypothesis.ids, self.tokenizer.target, options.remove_bpe, by_place=unknown), attention


def _paths(joined: str) -> list[str]:
    return [joined] if Path(joined).exists() else joined.split(os.pathsep)
