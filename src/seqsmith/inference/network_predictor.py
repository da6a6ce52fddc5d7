"""A predictor that runs one of our networks, in batches that fit in memory."""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
import torch

from seqsmith.data.batches.batch import Batch, Rows
from seqsmith.data.batches.order import group_by_length
from seqsmith.findings import UserError
from seqsmith.hardware import Hardware, is_out_of_memory
from seqsmith.inference.predictor import Ids, Predictor
from seqsmith.lanes import in_lanes, lane_count
from seqsmith.models.decoding.sampling import sample
from seqsmith.models.decoding.search import Hypothesis, beam_search, beam_width
from seqsmith.models.decoding.terms import NO_TERMS, Terms
from seqsmith.models.family import StoredRun
from seqsmith.models.network import Generator, Network
from seqsmith.settings.schema import Decoding

# Bounds on one batch: its source tokens times the beam, and the logits of one decoding step.
_CPU_TOKENS, _GPU_TOKENS = 1 << 14, 1 << 16
_MOST_LOGITS = 1 << 25

T = TypeVar("T")
N = TypeVar("N", bound=Generator, covariant=True)


@dataclass(frozen=True)
class NetworkPredictor(Predictor, Generic[N]):
    network: N
    hardware: Hardware
    may_stop: Callable[[], None] = lambda: None  # called between batches and steps, to raise if the work is unwanted
    draws: Counter[int] | None = None  # by a hash of the source

    @property
    def copies_unknown(self) -> bool:
        return self.network.copies_unknown

    def counting_draws(self) -> "NetworkPredictor[N]":
        return replace(self, draws=Counter())

    def stoppable_by(self, may_stop: Callable[[], None]) -> "NetworkPredictor[N]":
        return replace(self, may_stop=may_stop)

    def generate(
        self, sources: Ids, caps: list[int], decoding: Decoding, terms: Terms = NO_TERMS
    ) -> list[list[Hypothesis]]:
        terms = terms.backwards() if self.network.backwards else terms
        found = (
            self._sample(sources, caps, decoding) if decoding.sample else self._search(sources, caps, decoding, terms)
        )
        if self.network.backwards:
            return [[Hypothesis(each.ids[::-1], each.score) for each in row] for row in found]
        return found

    def log_probabilities(self, sources: Ids, targets: Ids) -> list[list[float]]:
        def compute(batch: Batch) -> list[list[float]]:
            return [each.tolist() for each in batch.targets.split(self.network.log_probabilities(batch).cpu().numpy())]

        return self.over_pairs(sources, targets, compute)

    def over_pairs(self, sources: Ids, targets: Ids, compute: Callable[[Batch], list[T]]) -> list[T]:
        """`compute` gives one result for each row of a batch."""

        def of_rows(rows: list[int]) -> list[T]:
            return compute(Batch(Rows.of([sources[row] for row in rows]), Rows.of([targets[row] for row in rows])))

        costs = np.array([max(len(source), len(target)) for source, target in zip(sources, targets, strict=True)])
        return self._in_batches(costs, self._batch_tokens // 8, of_rows)

    def _search(self, sources: Ids, caps: list[int], decoding: Decoding, terms: Terms) -> list[list[Hypothesis]]:
        def compute(rows: list[int]) -> list[list[Hypothesis]]:
            batch, its_caps = Rows.of([sources[row] for row in rows]), [caps[row] for row in rows]
            return beam_search(self.network, batch, its_caps, decoding, terms.of_rows(rows), self.may_stop)

        return self._in_batches(self._costs(sources, caps), self._batch_tokens // beam_width(decoding), compute)

    def _sample(self, sources: Ids, caps: list[int], decoding: Decoding) -> list[list[Hypothesis]]:
        seed, count = random.SystemRandom().getrandbits(63) if decoding.seed is None else decoding.seed, decoding.nbest
        # Seeded by the source, not by its place, and anew for each repeat of it.
        seen, seeds = Counter[int]() if self.draws is None else self.draws, []
        for source in map(str, sources):
            seen[hash(source)] += 1
            seeds.append(f"{seed} {source} {seen[hash(source)]}")

        def compute(rows: list[int]) -> list[list[Hypothesis]]:
            draws = [(row, random.Random(f"{seeds[row]} {draw}")) for row in rows for draw in range(count)]
            batch, generators = Rows.of([sources[row] for row, _ in draws]), [generator for _, generator in draws]
            drawn = sample(self.network, batch, [caps[row] for row, _ in draws], decoding, generators)
            return [sorted(drawn[at : at + count], key=lambda each: -each.score) for at in range(0, len(drawn), count)]

        return self._in_batches(self._costs(sources, caps), self._batch_tokens // count, compute)

    def _costs(self, sources: Ids, caps: list[int]) -> np.ndarray:
        least = self._batch_tokens * len(self.tokenizer) // _MOST_LOGITS
        return np.array(
            [max(len(ids), min(cap, self.cap.most) // 2, least) for ids, cap in zip(sources, caps, strict=True)]
        )

    def _in_batches(self, costs: np.ndarray, most_tokens: int, compute: Callable[[list[int]], list[T]]) -> list[T]:
        """One result for each row, in order."""
        uses_lanes = self.network.suits_lanes and self.hardware.device.type == "cpu"
        lanes = lane_count(1 + int(costs.sum()) // most_tokens) if uses_lanes else 1
        batches = [group.tolist() for group in group_by_length(costs, most_tokens // lanes)]
        with self.inference():
            found = in_lanes(partial(self._of_batch, compute), batches, lanes)
        results = dict(zip(chain(*batches), chain(*found), strict=True))
        return [results[row] for row in range(len(costs))]

    def _of_batch(self, compute: Callable[[list[int]], list[T]], rows: list[int]) -> list[T]:
        """A batch that runs out of memory is halved."""
        self.may_stop()
        try:
            with self._computing():
                return compute(rows)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
        if len(rows) == 1:
            message = "Decoding a single row does not fit in memory."
            raise UserError("out-of-memory", message, "Lower --beam or --max-length.")
        half = len(rows) // 2
        return self._of_batch(compute, rows[:half]) + self._of_batch(compute, rows[half:])

    @property
    def _batch_tokens(self) -> int:
        return _CPU_TOKENS if self.hardware.device.type == "cpu" else _GPU_TOKENS

    @contextmanager
    def inference(self) -> Iterator[None]:
        was_training = self.network.training
        self.network.eval()
        try:
            with self._computing():
                yield
        finally:
            self.network.train(was_training)
            if self.hardware.device.type == "mps":
                torch.mps.empty_cache()  # it keeps buffers for each shape, and decoding makes many

    @contextmanager
    def _computing(self) -> Iterator[None]:
        """What each thread must enter for itself."""
        with torch.no_grad(), self.hardware.for_predicting().autocast():
            yield


def predictor_for(run: StoredRun, hardware: Hardware, weights: Path | None) -> NetworkPredictor[Network]:
    network = run.network(weights).to(hardware.device)
    return NetworkPredictor(run.tokenizer, run.record.length_cap, run.record.row_limits, network, hardware)
