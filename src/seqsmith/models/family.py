"""A family of models, and a run of one as it is stored. `registry.py` lists the families."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch

from seqsmith.data.batches.corpus import Corpus
from seqsmith.data.pairs import Pair
from seqsmith.data.readers.known import KnownColumns
from seqsmith.data.tokenizers.tokenizer import Tokenizer
from seqsmith.findings import Notify, UserError, damaged
from seqsmith.models.network import Network
from seqsmith.models.start import TextStart
from seqsmith.planning.recipe import Outlook, plan_recipe, usual_batch_tokens
from seqsmith.planning.workload import Workload
from seqsmith.runs.checkpoints import Checkpoint
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.integrity import require_intact
from seqsmith.runs.record import ModelRecord, Profile, TrainingRecord
from seqsmith.settings.parsing import parse
from seqsmith.settings.schema import Beam, Decoding, TrainSettings

Prompt = str | list[dict[str, str]]  # a text, or the messages of a chat


class HuggingFaceForm(NamedTuple):
    model: Any  # with its generation_config
    tokenizer: Any
    prompt: Callable[[Pair], Prompt]  # what a user must give that tokenizer for an input
    bare_answer: Callable[[str], str] = str  # an output, without what a chat template puts round it


class Family(ABC):
    """All that the rest of seqsmith knows of a kind of model."""

    name: str  # stored in its runs, so it never changes
    title: str
    full_precision = False  # as its network says

    @abstractmethod
    def start(self, settings: TrainSettings, notify: Notify) -> TextStart:
        """For a run that begins with what --model names."""

    @abstractmethod
    def start_from(
        self, parent: "StoredRun", checkpoint: Checkpoint, settings: TrainSettings, notify: Notify
    ) -> TextStart:
        """For a run that begins with another's weights."""

    @abstractmethod
    def tune(self, outlook: Outlook) -> dict[str, Any]:
        """The automatic settings in which it departs from `plan_recipe`."""

    @abstractmethod
    def load_tokenizer(self, folder: Path) -> Tokenizer: ...

    @abstractmethod
    def build(self, run: "StoredRun", weights: Path | None) -> Network:
        """On the CPU, with a checkpoint's `weights`, or else with those that the run starts from."""

    @abstractmethod
    def describe(self, run: "StoredRun") -> str:
        """The network's shape, in a few words."""

    @abstractmethod
    def network_in_words(self, run: "StoredRun") -> str:
        """What follows "The model was" in a paper. `[@key]` cites a work of `describing/references.bib`."""

    @abstractmethod
    def units_in_words(self, run: "StoredRun") -> str:
        """A sentence for a paper on what the text was cut into, which cites likewise."""

    def batch_tokens(self, workload: Workload, seen: float) -> int:
        """For a run that will see this many tokens in all."""
        return usual_batch_tokens(workload, seen)

    def plan(self, workload: Workload, profile: Profile) -> dict[str, Any]:
        outlook = Outlook.of(workload, profile, self.batch_tokens)
        return plan_recipe(outlook, self.tune(outlook))

    def base_model(self, settings: TrainSettings) -> str | None:
        """The name of the published model that a run began with."""
        return None

    def as_huggingface(self, run: "StoredRun", network: Network, longest_source: int) -> HuggingFaceForm:
        raise not_exportable("transformers", self.title)

    def as_peft(self, run: "StoredRun", network: Network, longest_source: int) -> HuggingFaceForm:
        """Its model is the adapters alone."""
        raise UserError("not-exportable", f"peft takes LoRA adapters, and this is {self.title}.", "Give another --to.")

    def load_export(self, run: "StoredRun", folder: Path) -> Network:
        """What `as_huggingface` or `as_peft` wrote there."""
        raise damaged(folder)

    def ctranslate2_converter(self, run: "StoredRun", network: Network, as_huggingface: Callable[[], Path]) -> Any:
        """`as_huggingface` writes that form of the model, and gives its folder."""
        raise not_exportable("CTranslate2", self.title)


def not_exportable(library: str, what: str) -> UserError:
    fix = (
        "Use the run with `seqsmith predict` or `seqsmith serve`. For a model to export, train the default Transformer."
    )
    return UserError("not-exportable", f"{library} has nothing like {what}.", fix)


@dataclass(frozen=True)
class StoredRun:
    """What training and predicting both build from a run's folder."""

    folder: RunFolder
    record: ModelRecord
    settings: TrainSettings
    family: Family

    @cached_property
    def tokenizer(self) -> Tokenizer:
        self.require_intact(self.folder.tokenizer)
        try:
            return self.family.load_tokenizer(self.folder.tokenizer)
        except UserError:
            raise
        except Exception as error:  # the tokenizers library raises nothing narrower
            raise damaged(self.folder.tokenizer) from error

    @property
    def known(self) -> KnownColumns:
        return KnownColumns(**self.record.columns)

    @property
    def training(self) -> TrainingRecord:
        if not isinstance(self.record, TrainingRecord):
            raise damaged(self.folder.record_file)
        return self.record

    def require_intact(self, *parts: Path) -> None:
        require_intact(self.folder, self.record, *parts)

    def network(self, weights: Path | None) -> Network:
        self.require_intact(self.folder.model)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self.settings.seed)
            network = self.family.build(self, weights)
        if self.settings.activation_checkpointing:
            network.recompute_activations()
        return network

    @property
    def shortlist(self) -> int | None:
        """One that is as large as the vocabulary is none."""
        size = self.settings.shortlist
        return size if size and size < len(self.tokenizer) else None

    def corpus(self) -> Corpus:
        with suppress(OSError, ValueError):
            corpus = Corpus(self.folder.data, decoder_only=self.record.row_limits.decoder_only)
            if len(corpus) == self.training.rows.train:
                return corpus
        raise damaged(self.folder.data)

    def at(self, path: Path) -> Self:
        return replace(self, folder=RunFolder(path))

    def recovered(self) -> Self:
        """With the settings that any rollback changed."""
        recovery = self.record.recovery if isinstance(self.record, TrainingRecord) else None
        return replace(self, settings=self.settings.model_copy(update=recovery.settings)) if recovery else self

    def decoding(self, given: Mapping[str, Any] = {}) -> Decoding:
        """The run's own, which validation used, with whatever is given on top."""
        given = {name: value for name, value in given.items() if value is not None}
        if given.get("by_sentence") and self.known.speakers:
            raise UserError("bad-setting", "--by-sentence would take a conversation apart.", "Leave it out.")
        return parse(Decoding, self.settings.model_dump(include=set(Beam.model_fields)) | given)
