"""Do once, in seconds, everything that training will do for hours. It works on a network that is then thrown away."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from seqsmith.data.batches.corpus import Corpus
from seqsmith.data.batches.joining import choose_examples
from seqsmith.data.stored import stored_pairs
from seqsmith.findings import Finding, Notify, UserError
from seqsmith.hardware import Hardware
from seqsmith.inference.evaluation import evaluate
from seqsmith.inference.network_predictor import NetworkPredictor, predictor_for
from seqsmith.metrics.own import try_own_metrics
from seqsmith.models.family import StoredRun
from seqsmith.models.network import Network
from seqsmith.models.start import Start
from seqsmith.models.tensor_files import write_tensors
from seqsmith.planning.estimates import Costs, estimate_run
from seqsmith.ranks import Ranks
from seqsmith.runs.record import Estimate
from seqsmith.settings.parsing import subset
from seqsmith.settings.plan import Recipe
from seqsmith.settings.schema import Scoring
from seqsmith.training.cores import CoreShare
from seqsmith.training.gradients import Gradients
from seqsmith.training.update import Updater

_GENERATED_TOKENS = 6
_STEPS_TO_WARM_A_GPU = 2  # it loads its kernels in the first


def rehearse(run: StoredRun, start: Start, hardware: Hardware, notify: Notify) -> tuple[StoredRun, Estimate]:
    """Gives the run with what was learned: the paths that it must avoid, and any settings that memory forced."""
    recipe, corpus, facts = Recipe.of(run.settings), run.corpus(), run.record.network
    with hardware.own_randomness(), CoreShare(hardware, lambda _: None, timed=bool(recipe.time)):
        with stage("building the model"):
            predictor = predictor_for(run, hardware, None)
        rehearsal = _Rehearsal(run, predictor, corpus, recipe, notify)
        if start.network:
            rehearsal.require_same_as(start.network)
            start.network = None  # its memory is needed
        with stage("the comparison of fast and plain computation"):
            facts.plain = predictor.network.turn_off_unequal_paths(corpus.probe())
            facts.weights = predictor.network.count_weights()
        memory_settings, costs = rehearsal.train_predict_and_save()
    if facts.plain:
        message = f"This model does not agree with our {' and '.join(facts.plain)}, so the slower plain way is used."
        notify(Finding("fast-path-off", "repaired", message))
    estimate = run.training.estimate = estimate_run(recipe, corpus, costs, run.folder.path)
    return replace(run, settings=run.settings.model_copy(update=memory_settings)), estimate


@dataclass(frozen=True)
class _Rehearsal:
    run: StoredRun
    predictor: NetworkPredictor[Network]
    corpus: Corpus
    recipe: Recipe
    notify: Notify

    def train_predict_and_save(self) -> tuple[dict[str, Any], Costs]:
        network, hardware, recipe = self.predictor.network, self.predictor.hardware, self.recipe
        with stage("a training step"):
            updater = Updater.of(network, recipe, hardware)
            gradients = Gradients(updater, self.corpus, recipe, Ranks(), self.notify)
            longest = choose_examples(self._rows_from(0), bool(recipe.join_rows), [0])
            if not math.isfinite(gradients.compute(longest, [0])[1]):
                fix = "Try --precision fp32." if hardware.precision != "fp32" else "The model's weights are damaged."
                raise UserError("loss-not-finite", f"The first loss is not finite in {hardware.precision}.", fix)
            # The longest rows show whether memory will do, and middling ones how fast it will go.
            rows = self._rows_from(len(self.corpus) // 2)
            for _ in range(1 if hardware.device.type == "cpu" else _STEPS_TO_WARM_A_GPU):
                started = time.perf_counter()
                sums = gradients.compute(rows[:, None], [0])
                sums.tolist()  # waits for the device
                computed = time.perf_counter()
                updater.apply(sums, tokens=1, lr=min(recipe.lr, 1e-4))
            updated, memory_bytes = time.perf_counter(), hardware.peak_memory()

        pairs = stored_pairs(self.run.folder.valid_file)
        with stage("generating and scoring"):
            for finding in try_own_metrics(self.run.settings.metric, pairs):
                self.notify(finding)
            unequal = [min(pairs, key=lambda pair: len(pair.source)), max(pairs, key=lambda pair: len(pair.source))]
            decoding = self.run.decoding({"max_length": _GENERATED_TOKENS, "min_length": 0})
            evaluate(self.predictor, unequal, subset(Scoring, self.run.settings), decoding)
        with stage("saving and loading again"):
            weight_bytes = self._save_and_reload(self.run.folder.path.parent / "rehearsal.safetensors")

        optimizer = updater.optimizer
        trained = [*optimizer.tensors().values(), *(optimizer.parameters.values() if recipe.average else ())]
        costs = Costs(
            seconds_a_token=(computed - started) / int(self.corpus.costs[rows].sum()) / hardware.count,
            seconds_an_update=updated - computed,
            checkpoint_bytes=weight_bytes + sum(tensor.nbytes for tensor in trained),
            memory_bytes=memory_bytes,
        )
        return gradients.changed_settings, costs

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
        write_tensors(network.weights(), file)
        size = file.stat().st_size
        _require_same_outputs(network, self.run.network(file), self.corpus)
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
