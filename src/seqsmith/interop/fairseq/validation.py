"""Validation as fairseq does it: on the ids themselves, with the smoothed loss, and BLEU on joined subwords."""

import math
import time
from typing import Any

import numpy as np
from sacrebleu.metrics.bleu import BLEU

from seqsmith.data.batches.batch import Batch
from seqsmith.data.batches.corpus import Corpus
from seqsmith.data.batches.fixed import form_batches
from seqsmith.data.fairseq.text import spelled, word_joiner
from seqsmith.data.fairseq.tokenizer import DictionaryTokenizer
from seqsmith.inference.network_predictor import NetworkPredictor
from seqsmith.inference.validators import SharedValidator
from seqsmith.interop.fairseq.decoding import fairseq_decoding, length_caps
from seqsmith.models.family import StoredRun
from seqsmith.models.network import Network
from seqsmith.processes.stopping import StopRequest
from seqsmith.ranks import Ranks
from seqsmith.settings.schema import Beam
from seqsmith.training.validation import Validation

Row = tuple[float, float, list[int]]  # the objective, the plain loss, and the best output


class FairseqValidator(SharedValidator):
    def __init__(self, run: StoredRun, predictor: NetworkPredictor[Network], ranks: Ranks) -> None:
        folder, settings = run.folder, run.settings
        assert settings.fairseq is not None
        ways = self._ways = settings.fairseq
        self._settings, corpus = settings, Corpus(folder.data, "valid")
        super().__init__(predictor, len(corpus), ranks)
        everything = corpus.batch(np.arange(len(corpus)))
        self._sources, self._targets = everything.sources.lists(), everything.targets.lists()
        limits: dict[str, Any] = {"tokens": ways.valid_tokens, "rows": ways.valid_size, "multiple": ways.batch_multiple}
        self._batches = form_batches(corpus.source_lengths, corpus.target_lengths, seed=settings.seed, **limits)
        self._caps = length_caps(corpus.source_lengths, self._batches, ways, ways.max_target_positions)
        self._decoding = fairseq_decoding(ways, **settings.model_dump(include=set(Beam.model_fields)))
        self._join = word_joiner(ways.bleu_detok, ways.bleu_language)

    def applies_at(self, step: int) -> bool:
        return self._ways.valid_subset is not None and step >= self._ways.validate_after

    def __call__(self, stop: StopRequest) -> Validation:
        started, tokens = time.perf_counter(), sum(map(len, self._targets))
        objectives, losses, outputs = zip(*self.shared_out(self.rows, self._compute, stop), strict=True)
        metrics = {"objective": round(sum(objectives) / tokens, 6), "loss": round(sum(losses) / tokens, 6)}
        details: dict[str, Any] = {"examples": self.rows, "cap_hits": 0, "samples": []}
        if "bleu" in self._settings.metric:
            # Spelled so that sacreBLEU neither splits an unknown word nor lets two of them match.
            texts = [self._text(ids, "UNKNOWNTOKENINHYP") for ids in outputs]
            references = [self._text(ids, "UNKNOWNTOKENINREF") for ids in self._targets]
            bleu = BLEU(tokenize="none" if self._ways.bleu_tokenized else "13a", force=True)
            metrics["bleu"] = round(bleu.corpus_score(texts, [references]).score, 4)
            details["cap_hits"] = sum(len(ids) >= cap for ids, cap in zip(outputs, self._caps, strict=True))
            source = " ".join(self.predictor.tokenizer.source_names(self._sources[0][:-1]))
            details["samples"] = [{"source": source, "target": references[0], "prediction": texts[0]}]
        self.seconds = self.ranks.gather_numbers([time.perf_counter() - started])[0][0]
        count = len(self._batches)
        details |= {"wps": tokens / self.seconds, "wpb": tokens / count, "bsz": self.rows / count}
        first = self._ways.selecting_score(self._settings.metric[0])
        # As fairseq rounds them, so that a smaller gain is none.
        score = round(metrics[first], 2) if first == "bleu" else -round(metrics[first] / math.log(2), 3)
        merit = [score] if math.isfinite(metrics["objective"]) else None
        return Validation({first: metrics[first]} | metrics, merit, details, self.seconds)

    def _compute(self, predictor: NetworkPredictor[Network], share: slice) -> list[Row]:
        def losses_of(batch: Batch) -> list[tuple[float, float]]:
            loss, rows = predictor.network(batch, self._settings.label_smoothing or 0.0), len(batch.targets)
            return [(loss.objective.item() / rows, loss.nll.item() / rows)] * rows

        sources = self._sources[share]
        losses, outputs = predictor.over_pairs(sources, self._targets[share], losses_of), [list[int]()] * len(sources)
        if "bleu" in self._settings.metric:
            outputs = [found[0].ids for found in predictor.generate(sources, self._caps[share], self._decoding)]
        return [(*loss, output) for loss, output in zip(losses, outputs, strict=True)]

    def _text(self, ids: list[int], unknown: str) -> str:
        assert isinstance(self.predictor.tokenizer, DictionaryTokenizer)
        return self._join(spelled(ids, self.predictor.tokenizer.target, self._ways.bleu_remove_bpe, unknown))
