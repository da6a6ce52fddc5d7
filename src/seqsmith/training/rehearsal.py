"""Do once, in seconds, everything that training will do for hours. It works on a network that is then thrown away."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from seqsmith.data.corpus import Corpus
from seqsmith.data.joining import choose_examples
from seqsmith.data.pairs import Pair
from seqsmith.findings import Notify, UserError
from seqsmith.inference.evaluation import evaluate
from seqsmith.inference.network_predictor import NetworkPredictor
from seqsmith.models.network import Network
from seqsmith.ranks import Ranks
from seqsmith.settings.plan import Costs, Recipe
from seqsmith.settings.schema import Decoding, Scoring
from seqsmith.training.gradients import Gradients
from seqsmith.training.optimizer import Optimizer, Rule
from seqsmith.training.tensor_files import write_tensors
from seqsmith.training.update import Updater

_GENERATED_TOKENS = 6


@dataclass(frozen=True)
class Rehearsed:
    plain: list[str]  # fast paths that this network must do without
    memory_settings: dict[str, Any]  # what had to change for the largest batch to fit
    costs: Costs


@dataclass(frozen=True)
class Rehearsal:
    predictor: NetworkPredictor[Network]
    corpus: Corpus
    recipe: Recipe
    rebuild: Callable[[Path], Network]  # a network on the CPU, from a file of weights, as `load` makes it
    notify: Notify

    def run(self, pairs: Sequence[Pair], scoring: Scoring, decoding: Decoding, scratch: Path) -> Rehearsed:
        network, hardware, recipe = self.predictor.network, self.predictor.hardware, self.recipe
        with stage("the comparison of fast and plain computation"):
            plain = network.turn_off_unequal_paths(self.corpus.probe())

        with stage("a training step"):
            optimizer = Optimizer(network, Rule.of(recipe), hardware.precision)
            updater = Updater(network, optimizer, hardware, recipe.label_smoothing, recipe.clip_norm)
            gradients = Gradients(updater, self.corpus, recipe.micro_batch_tokens, Ranks(), self.notify)
            longest = choose_examples(self._rows_from(0), bool(recipe.join_rows), [0])
            if not math.isfinite(gradients.compute(longest, [0])[1]):
                fix = "Try --precision fp32." if hardware.precision != "fp32" else "The model's weights are damaged."
                raise UserError("loss-not-finite", f"The first loss is not finite in {hardware.precision}.", fix)
            # The longest rows show whether memory will do, and middling ones how fast it will go.
            rows, started = self._rows_from(len(self.corpus) // 2), time.monotonic()
            sums = gradients.compute(rows[:, None], [0])
            computed = time.monotonic()
            updater.apply(*sums, tokens=1, lr=min(recipe.lr, 1e-4))
            updated, memory_bytes = time.monotonic(), hardware.peak_memory()

        with stage("generating and scoring"):
            unequal = [min(pairs, key=lambda pair: len(pair.source)), max(pairs, key=lambda pair: len(pair.source))]
            evaluate(self.predictor, unequal, scoring, decoding.model_copy(update={"max_length": _GENERATED_TOKENS}))
        with stage("saving and loading again"):
            weight_bytes = self._save_and_reload(scratch / "rehearsal.safetensors")

        trained = [*optimizer.tensors().values(), *(optimizer.parameters.values() if recipe.average else ())]
        costs = Costs(
            seconds_a_token=(computed - started) / int(self.corpus.costs[rows].sum()) / hardware.count,
            seconds_an_update=updated - computed,
            checkpoint_bytes=weight_bytes + sum(tensor.nbytes for tensor in trained),
            memory_bytes=memory_bytes,
        )
        return Rehearsed(plain, gradients.changed_settings, costs)

    def require_same_as(self, original: Network) -> None:
        """The network was rebuilt from the run's folder. It must still be the one that was fetched."""
        with stage("the first forward pass"):
            self._require_ids_in_table()
            _require_same_outputs(original, self.predictor.network, self.corpus)

    def _require_ids_in_table(self) -> None:
        """On a GPU, such an id would only show as a device-side assert."""
        largest, rows = self.corpus.largest_id(), self.predictor.network.vocabulary_size
        rows += max(0, self.predictor.tokenizer.source_size - len(self.predictor.tokenizer))
        if largest >= rows:
            message = f"The data holds token id {largest:,}, but the model has embeddings for only {rows:,}."
            raise UserError("id-out-of-range", message, "Give the --tokenizer that the model was trained with.")

    def _rows_from(self, rank: int) -> np.ndarray:
        """As many rows as are ever computed at once, from this rank on when sorted longest first."""
        longest_first, recipe = np.argsort(-self.corpus.costs, kind="stable")[rank:], self.recipe
        longest = int(self.corpus.costs[longest_first[0]])
        in_batch = math.ceil(recipe.batch_tokens / longest) if recipe.batch_tokens else recipe.batch_size or 1
        return longest_first[: max(1, min(in_batch, recipe.micro_batch_tokens // longest))]

    def _save_and_reload(self, file: Path) -> int:
        network = self.predictor.network
        write_tensors(file, network.weights())
        size = file.stat().st_size
        _require_same_outputs(network, self.rebuild(file), self.corpus)
        file.unlink()
        return size


@torch.no_grad()
def _require_same_outputs(saved: Network, loaded: Network, corpus: Corpus) -> None:
    before, after = (network.eval().plain_log_probabilities(corpus.probe()).cpu() for network in (saved, loaded))
    loaded.train()
    if not torch.allclose(before, after, atol=1e-2, rtol=1e-3, equal_nan=True):
        message = "The model computes something else once it is saved and loaded again."
        raise UserError("reload-differs", message, "Its checkpoints would be useless: choose another model.")


@contextmanager
def stage(name: str) -> Iterator[None]:
    try:
        yield
    except (UserError, OSError):
        raise
    except Exception as error:
        reason = f"{type(error).__name__}: {next(iter(str(error).splitlines()), '').rstrip('.')}"
        fix = "Check the model's config.json; if it is sound, this architecture is not supported."
        if "memory" in reason.lower():
            fix = "Lower --micro-batch-tokens or --max-row-tokens, or add --activation-checkpointing or --lora 8."
        raise UserError("rehearsal-failed", f"The rehearsal failed at {name}. {reason}.", fix) from error
