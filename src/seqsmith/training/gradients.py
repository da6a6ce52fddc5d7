"""A batch's gradients: shared out among the ranks, and cut into parts that fit in memory."""

import gc
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from seqsmith.data.batch import Batch
from seqsmith.data.batching import group_by_length
from seqsmith.data.corpus import Corpus
from seqsmith.data.joining import batch_of
from seqsmith.findings import Finding, Notify, UserError
from seqsmith.hardware import is_out_of_memory
from seqsmith.ranks import Ranks
from seqsmith.training.update import Updater


class Gradients:
    def __init__(self, updater: Updater, corpus: Corpus, part_tokens: int, ranks: Ranks, notify: Notify) -> None:
        self._updater, self._corpus, self._ranks, self._notify = updater, corpus, ranks, notify
        self._part_tokens = part_tokens
        self.changed_settings: dict[str, Any] = {}
        self._synchronizer = None
        if ranks.size > 1:
            with ranks.talking():
                self._synchronizer = DistributedDataParallel(_EveryWeight(list(updater.optimizer.parameters.values())))

    def compute(self, examples: np.ndarray, seed: Sequence[int]) -> tuple[float, float]:
        """This rank's share. Dropout follows from `seed` alone, so there is no random state to save."""
        # DDP takes the mean over the ranks.
        tokens = int(self._corpus.target_lengths[examples].sum()) / self._ranks.size
        own = examples[np.argsort(-self._costs(examples), kind="stable")][self._ranks.rank :: self._ranks.size]
        while True:
            begun: list[np.ndarray] = []
            self._updater.hardware.seed(int(np.random.SeedSequence([*seed, self._ranks.rank]).generate_state(1)[0]))
            try:
                return self._updater.accumulate(self._parts(own, begun), tokens)
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
            # Out here, where the exception no longer holds the failed pass's tensors.
            self._use_less_memory(len(begun[-1]), int(self._costs(begun[-1])[0]))

    def synchronize(self) -> None:
        """Average the ranks' gradients, in a backward pass of its own.

        DDP cannot recover from an error within a synchronised pass, so none that could run out of memory is one.
        """
        if self._synchronizer:
            with self._ranks.talking():
                self._synchronizer(0.0).backward()

    def _costs(self, examples: np.ndarray) -> np.ndarray:
        return self._corpus.costs[examples].sum(axis=1)

    def _parts(self, examples: np.ndarray, begun: list[np.ndarray]) -> Iterator[Batch]:
        for group in group_by_length(self._costs(examples), self._part_tokens):
            begun.append(examples[group])
            yield batch_of(self._corpus, begun[-1])

    def _use_less_memory(self, rows: int, longest: int) -> None:
        """A part of this many rows, and this long, did not fit."""
        self._updater.network.zero_grad()
        gc.collect()
        self._updater.hardware.release_memory()
        if rows > 1:
            self._part_tokens = self.changed_settings["micro_batch_tokens"] = rows * longest // 2
            cure = f"each update is now computed in parts of {self._part_tokens:,} tokens"
        elif "activation_checkpointing" not in self.changed_settings:
            self._updater.network.recompute_activations()
            self.changed_settings["activation_checkpointing"] = True
            cure = "activations are now computed twice instead of kept"
        else:
            fix = "Lower --max-row-tokens, or choose --lora, a smaller model or a larger device."
            raise UserError("out-of-memory", f"A single row of {longest:,} tokens does not fit in memory.", fix)
        self._notify(Finding("out-of-memory", "repaired", f"Memory ran out, so {cure}. The batch stays the same."))


class _EveryWeight(nn.Module):
    """Its backward pass adds nothing to any gradient, but shows DDP all of them, used in this step or not."""

    def __init__(self, parameters: list[Tensor]) -> None:
        super().__init__()
        self.weights = nn.ParameterList(parameters)

    def forward(self, zero: float) -> Tensor:
        return torch.stack([weight.sum() for weight in self.weights]).sum() * zero
