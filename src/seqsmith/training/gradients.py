"""A batch's gradients: shared out among the ranks, and cut into parts that fit in memory."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from seqsmith.data.batches.batch import Batch
from seqsmith.data.batches.corpus import Corpus
from seqsmith.data.batches.joining import joined_in_twos
from seqsmith.data.batches.order import group_by_length
from seqsmith.data.batches.shortlists import Shortlister
from seqsmith.data.batches.stems import StemMaker
from seqsmith.findings import Finding, Notify, UserError
from seqsmith.hardware import is_out_of_memory
from seqsmith.ranks import Ranks
from seqsmith.settings.plan import Recipe
from seqsmith.training.update import Updater


class Gradients:
    def __init__(self, updater: Updater, corpus: Corpus, recipe: Recipe, ranks: Ranks, notify: Notify) -> None:
        self._updater, self._corpus, self._ranks, self._notify = updater, corpus, ranks, notify
        self._part_tokens = recipe.micro_batch_tokens
        self._stems = StemMaker(corpus, recipe.made_up_stems) if recipe.made_up_stems else None
        vocabulary = updater.network.vocabulary_size
        self._shortlister = Shortlister(corpus, vocabulary, recipe.shortlist) if recipe.shortlist else None
        self.changed_settings: dict[str, Any] = {}
        self._weights = list(updater.optimizer.parameters.values())
        # Set aside now, since a rank cannot recover from running out of memory while the others wait for it.
        self._sizes = [2, *(weight.numel() for weight in self._weights)]
        self._shared = torch.empty(sum(self._sizes) if ranks.size > 1 else 0, device=updater.hardware.device)
        if ranks.size > 1:
            with ranks.talking():
                for weight in self._weights:  # two kinds of CPU may draw different first weights from one seed
                    dist.broadcast(weight.detach(), src=0)

    def compute(self, examples: np.ndarray, seed: Sequence[int]) -> Tensor:
        """This rank's share. Dropout follows from `seed` alone, so there is no random state to save."""
        tokens = int(self._corpus.target_lengths[examples].sum())
        own = examples[np.argsort(-self._costs(examples), kind="stable")][self._ranks.rank :: self._ranks.size]
        while True:
            begun: list[np.ndarray] = []
            self._updater.hardware.seed(int(np.random.SeedSequence([*seed, self._ranks.rank]).generate_state(1)[0]))
            try:
                return self._updater.accumulate(self._parts(own, seed, begun), tokens)
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
            # Out here, where the exception no longer holds the failed pass's tensors.
            self._use_less_memory(len(begun[-1]), int(self._costs(begun[-1])[0]))

    def add_up(self, sums: Tensor) -> None:
        """Replace this rank's `sums` and gradients by those of all the ranks together."""
        if self._ranks.size == 1:
            return
        for weight in self._weights:
            weight.grad = torch.zeros_like(weight) if weight.grad is None else weight.grad
        own = [sums, *(weight.grad for weight in self._weights if weight.grad is not None)]
        shared = [part.view_as(each) for part, each in zip(self._shared.split(self._sizes), own, strict=True)]
        torch._foreach_copy_(shared, own)
        with self._ranks.talking():
            dist.all_reduce(self._shared)
        torch._foreach_copy_(own, shared)

    def _costs(self, examples: np.ndarray) -> np.ndarray:
        return self._corpus.costs[examples].sum(axis=1)

    def _parts(self, examples: np.ndarray, seed: Sequence[int], begun: list[np.ndarray]) -> Iterator[Batch]:
        for group in group_by_length(self._costs(examples), self._part_tokens):
            begun.append(examples[group])
            batch = self._corpus.batch(rows := examples[group].ravel())
            batch = self._stems.applied(batch, rows, seed) if self._stems else batch
            batch = joined_in_twos(batch) if examples.shape[1] == 2 else batch
            yield self._shortlister.applied(batch, [*seed, 2, int(rows[0])]) if self._shortlister else batch

    def _use_less_memory(self, rows: int, longest: int) -> None:
        """A part of this many rows, and this long, did not fit."""
        self._updater.clear_gradients()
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
