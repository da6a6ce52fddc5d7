"""Generate and score text with a network and its tokenizer."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
import torch

from seqsmith.data.batch import Batch, Rows
from seqsmith.data.batching import group_by_length
from seqsmith.data.length_cap import LengthCap
from seqsmith.data.pairs import Pair
from seqsmith.data.row_limits import RowLimits
from seqsmith.data.tokenizer import Tokenizer
from seqsmith.findings import UserError
from seqsmith.hardware import Hardware, is_out_of_memory
from seqsmith.inference.postprocess import load_postprocess
from seqsmith.models.network import Generator
from seqsmith.models.sampling import sample
from seqsmith.models.search import Hypothesis, beam_search
from seqsmith.settings.schema import Decoding

# Bounds on one batch: its source tokens times the beam, and the logits of one decoding step.
_CPU_TOKENS, _GPU_TOKENS = 1 << 14, 1 << 16
_MOST_LOGITS = 1 << 25

T = TypeVar("T")
N = TypeVar("N", bound=Generator, covariant=True)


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


@dataclass(frozen=True)
class Predictor(Generic[N]):
    network: N
    tokenizer: Tokenizer
    hardware: Hardware
    cap: LengthCap
    limits: RowLimits
    between_batches: Callable[[], None] = lambda: None

    def predict(self, inputs: Sequence[Pair], decoding: Decoding) -> list[Prediction]:
        """One prediction for each input. A blank input gives a blank output."""
        postprocess = load_postprocess(decoding.postprocess)
        predictions = [Prediction([("", 0.0)])] * len(inputs)
        filled = [index for index, pair in enumerate(inputs) if pair.source.strip()]
        whole = [self.tokenizer.encode_source(inputs[index]) for index in filled]
        caps = [self._cap(len(ids), decoding) for ids in whole]
        sources = [self._cut(ids, cap + 1) for ids, cap in zip(whole, caps, strict=True)]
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

        def compute(rows: list[int]) -> list[TargetScore]:
            batch = Batch(Rows.of([sources[row] for row in rows]), Rows.of([targets[row] for row in rows]))
            values = batch.targets.split(self.network.log_probabilities(batch).cpu().numpy())
            return [
                TargetScore(self.tokenizer.names(targets[row]), each.tolist())
                for row, each in zip(rows, values, strict=True)
            ]

        return self._in_batches(costs, self._batch_tokens // 8, compute)

    def _search(self, sources: list[list[int]], caps: list[int], decoding: Decoding) -> list[list[Hypothesis]]:
        def compute(rows: list[int]) -> list[list[Hypothesis]]:
            return beam_search(
                self.network, Rows.of([sources[row] for row in rows]), [caps[row] for row in rows], decoding
            )

        return self._in_batches(
            self._costs(sources, caps), self._batch_tokens // max(decoding.beam, decoding.nbest), compute
        )

    def _sample(self, sources: list[list[int]], caps: list[int], decoding: Decoding) -> list[list[Hypothesis]]:
        seed, count = random.SystemRandom().getrandbits(63) if decoding.seed is None else decoding.seed, decoding.nbest
        # Seeded by the source, not by its place, and anew for each repeat of it.
        seen, seeds = Counter[str](), []
        for source in map(str, sources):
            seen[source] += 1
            seeds.append(f"{seed} {source} {seen[source]}")

        def compute(rows: list[int]) -> list[list[Hypothesis]]:
            draws = [(row, random.Random(f"{seeds[row]} {draw}")) for row in rows for draw in range(count)]
            batch, generators = Rows.of([sources[row] for row, _ in draws]), [generator for _, generator in draws]
            drawn = sample(self.network, batch, [caps[row] for row, _ in draws], decoding, generators)
            return [sorted(drawn[at : at + count], key=lambda each: -each.score) for at in range(0, len(drawn), count)]

        return self._in_batches(self._costs(sources, caps), self._batch_tokens // count, compute)

    def _costs(self, sources: list[list[int]], caps: list[int]) -> np.ndarray:
        least = self._batch_tokens * len(self.tokenizer) // _MOST_LOGITS
        return np.array(
            [max(len(ids), min(cap, self.cap.most) // 2, least) for ids, cap in zip(sources, caps, strict=True)]
        )

    def _in_batches(self, costs: np.ndarray, most_tokens: int, compute: Callable[[list[int]], list[T]]) -> list[T]:
        """One result for each row, in order. A batch that runs out of memory is halved."""
        waiting, results = [group.tolist() for group in reversed(group_by_length(costs, most_tokens))], dict[int, T]()
        with self._inference():
            while waiting:
                self.between_batches()
                rows = waiting.pop()
                try:
                    results.update(zip(rows, compute(rows), strict=True))
                except (RuntimeError, MemoryError) as error:
                    if not is_out_of_memory(error):
                        raise
                    if len(rows) == 1:
                        message = "Decoding a single row does not fit in memory."
                        raise UserError("out-of-memory", message, "Lower --beam or --max-length.") from None
                    waiting += [rows[len(rows) // 2 :], rows[: len(rows) // 2]]
        return [results[row] for row in range(len(costs))]

    @property
    def _batch_tokens(self) -> int:
        return _CPU_TOKENS if self.hardware.device.type == "cpu" else _GPU_TOKENS

    def _cap(self, source_length: int, decoding: Decoding) -> int:
        wanted = decoding.max_length or self.cap.for_source(source_length)
        if self.limits.joined and self.limits.positions:
            # The cap gives way before the source does, down to the longest training target.
            wanted = min(wanted, max(self.limits.positions - source_length, self.cap.longest) - 1)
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
            if self.network.few_shapes:
                self.hardware.release_memory()  # decoding makes many shapes
