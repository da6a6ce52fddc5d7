"""`fairseq generate` and `interactive`: our search, and fairseq's lines."""

import math
import os
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
from rapidfuzz.distance import Levenshtein
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from seqsmith.data.batches.fixed import form_batches
from seqsmith.data.fairseq.folder import DataFolder
from seqsmith.data.fairseq.text import join_subwords, read_sentencepiece, spelled, word_joiner, word_splitter
from seqsmith.data.fairseq.tokenizer import DictionaryTokenizer
from seqsmith.data.pairs import Pair
from seqsmith.data.readers.lines import STDIN, read_lines
from seqsmith.data.tokenizers.symbols import EOS, UNK
from seqsmith.findings import Finding, Notify, UserError, counted
from seqsmith.inference.network_predictor import NetworkPredictor
from seqsmith.inference.predictor import Ids
from seqsmith.interop.fairseq.decoding import FairseqDecoding, length_caps
from seqsmith.interop.fairseq.log import log_line
from seqsmith.interop.fairseq.models import network_at
from seqsmith.models.decoding.ensemble import Ensemble
from seqsmith.models.network import Generator
from seqsmith.settings.fairseq import LengthRule
from seqsmith.settings.lengths import LengthCap, RowLimits
from seqsmith.settings.schema import Machine
from seqsmith.training.device_check import trusted_hardware

_ROWS_AT_ONCE = 2000


class Translator:
    def __init__(
        self, options: Namespace, rule: LengthRule, decoding: FairseqDecoding, machine: Machine, notify: Notify
    ) -> None:
        self._options, self._rule, self._decoding, self._notify = options, rule, decoding, notify
        self.data = DataFolder(options.data, options.source_lang, options.target_lang)
        subwords = (
            read_sentencepiece(options.sentencepiece_model, self.data.dictionaries[0])
            if options.bpe == "sentencepiece"
            else None
        )
        self._tokenizer = DictionaryTokenizer(*self.data.dictionaries, subwords)
        hardware = trusted_hardware(machine.device, machine.precision, notify)
        networks = [network_at(path, self._tokenizer).to(hardware.device) for path in _paths(options.path)]
        network = networks[0] if len(networks) == 1 else Ensemble(networks)
        cap = LengthCap(1, 0, 12)  # only sizes the batches: the caps are fairseq's
        self._predictor = NetworkPredictor[Generator](self._tokenizer, cap, RowLimits(1024), network, hardware)
        self._split, self._join = (
            word_splitter(options.tokenizer, self.data.source),
            word_joiner(options.tokenizer, self.data.target),
        )

    def generate(self, out: TextIO) -> None:
        options, data, started = self._options, self.data, time.perf_counter()
        sources = data.side(options.gen_subset, data.source).lists()
        targets = data.split(options.gen_subset).targets.lists() if data.has(options.gen_subset) else None
        order, caps = self._plan(sources, targets)
        # fairseq's own BLEU counts symbols, unless it is told to join them.
        scored = self._decoded if options.remove_bpe or options.scoring != "bleu" else str
        outputs, references = [], []
        for start in range(0, len(order), _ROWS_AT_ONCE):
            rows = order[start : start + _ROWS_AT_ONCE]
            found = self._translate(
                rows, [sources[row] for row in rows], [caps[row] for row in rows], quiet=options.quiet
            )
            for row, (best, lines) in zip(rows, found, strict=True):
                shown = [f"S-{row}\t{self._decoded(spelled(sources[row], self._tokenizer.source, options.remove_bpe))}"]
                outputs.append(scored(best))
                if targets:
                    reference = spelled(targets[row], self._tokenizer.target, options.remove_bpe, "<<unk>>")
                    references.append(scored(reference))
                    shown.append(f"T-{row}\t{self._decoded(reference)}")
                if not options.quiet:
                    print(*shown, *lines, sep="\n", file=out)
        seconds = time.perf_counter() - started
        log_line("fairseq_cli.generate", "NOTE: hypothesis and token scores are output in base 2")
        log_line(
            "fairseq_cli.generate",
            f"Translated {len(order):,} sentences in {seconds:.1f}s ({len(order) / seconds:.2f} sentences/s)",
        )
        if targets:
            result = score_line(options.scoring, outputs, references)
            print(f"Generate {options.gen_subset} with beam={options.beam}: {result}", file=out)

    def interactive(self) -> None:
        options, first = self._options, 0
        log_line("fairseq_cli.interactive", "NOTE: hypothesis and token scores are output in base 2")
        log_line("fairseq_cli.interactive", "Type the input sentence and press return:")
        lines = read_lines(Path(options.input)) if Path(options.input) != STDIN else _typed_lines()
        while texts := list(islice(lines, max(1, options.buffer_size))):
            started = time.perf_counter()
            sources = [self._tokenizer.encode_source(Pair(self._split(text.strip()))) for text in texts]
            lengths, numbers = np.array(list(map(len, sources))), list(range(first, first + len(texts)))
            if lengths.max() > options.max_source_positions:
                message = f"Input {first + lengths.argmax()} has {lengths.max():,} tokens."
                raise UserError("rows-too-long", message, "Split it, or raise --max-source-positions.")
            rows = options.batch_size or (None if options.max_tokens else 1)
            batches = form_batches(lengths, None, seed=None, tokens=options.max_tokens, rows=rows, multiple=1)
            found = list(
                self._translate(
                    numbers, sources, length_caps(lengths, batches, self._rule, options.max_target_positions)
                )
            )
            for number, source, (_, shown) in zip(numbers, sources, found, strict=True):
                print(f"S-{number}\t{spelled(source, self._tokenizer.source, options.remove_bpe)}")
                print(f"W-{number}\t{time.perf_counter() - started:.3f}\tseconds", *shown, sep="\n", flush=True)
            first += len(texts)

    def _plan(self, sources: Ids, targets: Ids | None) -> tuple[list[int], dict[int, int]]:
        """The rows in the order in which fairseq prints them, and each one's cap."""
        options = self._options
        lengths, target_lengths = (np.array(list(map(len, side))) for side in (sources, targets or sources))
        fits = (lengths <= options.max_source_positions) & (
            (target_lengths <= options.max_target_positions) | (not targets)
        )
        if not fits.all():
            message = f"{counted(int((~fits).sum()), 'row')} too long (the first is number {fits.argmin()})."
            if not options.skip_invalid_size_inputs_valid_test or not fits.any():
                raise UserError("rows-too-long", f"There are {message}", "Add --skip-invalid-size-inputs-valid-test.")
            self._notify(Finding("rows-too-long", "repaired", f"Skipped {message}"))
        kept = np.flatnonzero(fits)
        batches = form_batches(
            lengths[kept],
            target_lengths[kept] if targets else None,
            seed=None if options.gen_subset == "test" else options.seed,
            tokens=options.max_tokens or (None if options.batch_size else 12000),
            rows=options.batch_size,
            multiple=options.required_batch_size_multiple,
        )
        caps = length_caps(lengths[kept], batches, self._rule, options.max_target_positions)
        order = np.concatenate([rows[np.argsort(-lengths[kept][rows], kind="stable")] for rows in batches])
        return kept[order].tolist(), dict(zip(kept.tolist(), caps, strict=True))

    def _translate(
        self, numbers: list[int], sources: Ids, caps: list[int], *, quiet: bool = False
    ) -> Iterator[tuple[str, list[str]]]:
        """For each source, its best output's symbols, and the H-, D- and P- lines of all."""
        options = self._options
        found = self._predictor.generate(sources, caps, self._decoding)
        shown = (
            []
            if quiet
            else [(source, [*each.ids, EOS]) for source, row in zip(sources, found, strict=True) for each in row]
        )
        by_token = iter(self._predictor.log_probabilities([source for source, _ in shown], [ids for _, ids in shown]))
        for number, hypotheses in zip(numbers, found, strict=True):
            texts, lines = [spelled(each.ids, self._tokenizer.target, options.remove_bpe) for each in hypotheses], []
            for hypothesis, text in () if quiet else zip(hypotheses, texts, strict=True):
                penalties = [self._rule.unkpen * (index == UNK) for index in (*hypothesis.ids, EOS)]
                bits = [
                    (value - penalty) / math.log(2) for value, penalty in zip(next(by_token), penalties, strict=True)
                ]
                score = hypothesis.score / math.log(2)
                lines += [f"H-{number}\t{score}\t{text}", f"D-{number}\t{score}\t{self._decoded(text)}"]
                lines.append(f"P-{number}\t{' '.join(f'{value:.4f}' for value in bits)}")
            yield texts[0], lines

    def _decoded(self, text: str) -> str:
        # Once --remove-bpe has joined the pieces, doing it again would delete the spaces.
        joined = not self._tokenizer.subwords or self._options.remove_bpe == "sentencepiece"
        return self._join(text if joined else join_subwords(text, "sentencepiece"))


def score_line(scoring: str, outputs: list[str], references: list[str]) -> str:
    if scoring == "wer":
        edits = sum(Levenshtein.distance(a.split(), b.split()) for a, b in zip(outputs, references, strict=True))
        return f"WER: {100 * edits / max(1, sum(len(each.split()) for each in references)):.2f}"
    if scoring != "bleu":
        return (CHRF() if scoring == "chrf" else BLEU(force=True)).corpus_score(outputs, [references]).format()
    bleu = BLEU(tokenize="none", smooth_method="none", force=True).corpus_score(outputs, [references])
    precisions, sizes = (
        "/".join(f"{each:.1f}" for each in bleu.precisions),
        f"syslen={bleu.sys_len}, reflen={bleu.ref_len}",
    )
    return f"BLEU4 = {bleu.score:.2f}, {precisions} (BP={bleu.bp:.3f}, ratio={bleu.ratio:.3f}, {sizes})"


def _paths(joined: str) -> list[str]:
    return [joined] if Path(joined).exists() else joined.split(os.pathsep)


def _typed_lines() -> Iterator[str]:
    """Each line as it comes, without waiting for more."""
    try:
        yield from (line.decode(errors="replace") for line in iter(sys.stdin.buffer.readline, b""))
    except OSError as error:
        message = f"Cannot read standard input: {error.strerror}."
        raise UserError("unreadable-file", message, "Name a file with --input.") from None
