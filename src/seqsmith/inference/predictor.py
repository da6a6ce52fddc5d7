"""Generate and score text with a network and its tokenizer."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch

from seqsmith.data.batch import Batch, Rows
from seqsmith.data.batching import group_by_length
from seqsmith.data.length_cap import LengthCap
from seqsmith.data.pairs import Pair
from seqsmith.data.row_limits import RowLimits
from seqsmith.data.tokenizer import Tokenizer
from seqsmith.hardware import Hardware
from seqsmith.inference.postprocess import load_postprocess
from seqsmith.models.network import Network
from seqsmith.models.sampling import sample
from seqsmith.models.search import Hypothesis, beam_search
from seqsmith.settings.schema import Decoding

# Bounds on one batch: its source tokens times the beam, and the logits of one decoding step.
_CPU_TOKENS, _GPU_TOKENS = 1 << 14, 1 << 16
_MOST_LOGITS = 1 << 25


@dataclass(frozen=True)
class Prediction:
    nbest: list[tuple[str, float]]  # text and score, best first
    hit_cap: bool = False
    source_cut: bool = False

    @property
    def text(self) -> str:
        return self.nbest[0][0]


@dataclass(frozen=True)
class TargetScore:
    """How likely a given target is: its symbols, the end token last, and their log-probabilities."""

    symbols: list[str]
    log_probabilities: list[float]


@dataclass
class Predictor:
    network: Network
    tokenizer: Tokenizer
    hardware: Hardware
    cap: LengthCap
    limits: RowLimits

    def predict(self, inputs: Sequence[Pair], decoding: Decoding) -> list[Prediction]:
        """One prediction for each input. A blank input gives a blank output."""
        postprocess = load_postprocess(decoding.postprocess)
        predictions = [Prediction([("", 0.0)])] * len(inputs)
        filled = [index for index, pair in enumerate(inputs) if pair.source.strip()]
        whole = [self.tokenizer.encode_source(inputs[index]) for index in filled]
        caps = [self._cap(len(ids), decoding) for ids in whole]
        sources = [self._cut(ids, cap + 1) for ids, cap in zip(whole, caps, strict=True)]
        with self._inference():
            found = (self._sample if decoding.sample else self._search)(sources, caps, decoding)
        for row, (index, hypotheses) in enumerate(zip(filled, found, strict=True)):
            nbest = [(postprocess(self.tokenizer.decode(each.ids)), each.score) for each in hypotheses]
            if not decoding.sample:
                # One text can be cut into subwords in several ways; its best way stands for it.
                nbest = [(text, score) for at, (text, score) in enumerate(nbest) if text not in dict(nbest[:at])]
            predictions[index] = Prediction(nbest, len(hypotheses[0].ids) >= caps[row], sources[row] != whole[row])
        return predictions

    def score_targets(self, pairs: Sequence[Pair]) -> list[TargetScore]:
        """A target that outruns the network's positions is scored as far as they go."""
        sources, targets = [], []
        for pair in pairs:
            source = self.tokenizer.encode_source(pair)
            targets.append(self.tokenizer.encode_target(pair.target)[: self.limits.target_room(len(source))])
            sources.append(self._cut(source, len(targets[-1])))
        costs = np.array([max(len(source), len(target)) for source, target in zip(sources, targets, strict=True)])
        scores = {}
        with self._inference():
            for group in group_by_length(costs, self._batch_tokens // 8):
                batch = Batch(Rows.of([sources[row] for row in group]), Rows.of([targets[row] for row in group]))
                values = batch.targets.split(self.network.log_probabilities(batch).cpu().numpy())
                for row, row_values in zip(group.tolist(), values, strict=True):
                    scores[row] = TargetScore(self.tokenizer.names(targets[row]), row_values.tolist())
        return [scores[row] for row in range(len(pairs))]

    def _search(self, sources: list[list[int]], caps: list[int], decoding: Decoding) -> list[list[Hypothesis]]:
        found: dict[int, list[Hypothesis]] = {}
        for group in self._groups(sources, caps, max(decoding.beam, decoding.nbest)):
            rows = Rows.of([sources[row] for row in group])
            results = beam_search(self.network, rows, [caps[row] for row in group], decoding)
            found.update(zip(group, results, strict=True))
        return [found[row] for row in range(len(sources))]

    def _sample(self, sources: list[list[int]], caps: list[int], decoding: Decoding) -> list[list[Hypothesis]]:
        found: list[list[Hypothesis]] = [[] for _ in sources]
        seed = random.SystemRandom().getrandbits(63) if decoding.seed is None else decoding.seed
        draws: Counter[str] = Counter()

        def generator(source: list[int]) -> random.Random:
            # Seeded by the source, not by its place, and anew for each repeat of it.
            draws[str(source)] += 1
            return random.Random(f"{seed} {source} {draws[str(source)]}")

        for group in self._groups(sources, caps, decoding.nbest):
            rows = [row for row in group for _ in range(decoding.nbest)]
            batch, generators = (Rows.of([sources[row] for row in rows]), [generator(sources[row]) for row in rows])
            drawn = sample(self.network, batch, [caps[row] for row in rows], decoding, generators)
            for row, hypothesis in zip(rows, drawn, strict=True):
                found[row].append(hypothesis)
        return [sorted(hypotheses, key=lambda hypothesis: -hypothesis.score) for hypotheses in found]

    def _groups(self, sources: list[list[int]], caps: list[int], hypotheses: int) -> list[list[int]]:
        least = self._batch_tokens * len(self.tokenizer) // _MOST_LOGITS
        costs = [max(len(ids), min(cap, self.cap.most) // 2, least) for ids, cap in zip(sources, caps, strict=True)]
        return [group.tolist() for group in group_by_length(np.array(costs), self._batch_tokens // hypotheses)]

    @property
    def _batch_tokens(self) -> int:
        return _CPU_TOKENS if self.hardware.device.type == "cpu" else _GPU_TOKENS

    def _cap(self, source_length: int, decoding: Decoding) -> int:
        wanted = decoding.max_length or self.cap.for_source(source_length)
        return min(wanted, self.limits.target_room(source_length) - 1)

    def _cut(self, source: list[int], target_length: int) -> list[int]:
        return self.tokenizer.cut_source(source, self.limits.source_room(target_length))

    @contextmanager
    def _inference(self) -> Iterator[None]:
        was_training = self.network.training
        self.network.eval()
        try:
            with torch.no_grad(), self.hardware.autocast():
                yield
        finally:
            self.network.train(was_training)
