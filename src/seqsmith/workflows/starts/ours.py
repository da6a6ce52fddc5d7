"""Our own Transformer, new or from another run."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import torch

from seqsmith.data.pairs import Pair
from seqsmith.data.spool import Spool
from seqsmith.data.symbols import SymbolTokenizer
from seqsmith.data.tokenizer import Tokenizer
from seqsmith.findings import Notify
from seqsmith.models.builder import OURS, load_tokenizer, new_transformer, read_weights
from seqsmith.models.embeddings import fresh_rows
from seqsmith.planning.size import plan_architecture, profile_of
from seqsmith.planning.units import plan_tokenizer
from seqsmith.planning.workload import Workload
from seqsmith.runs.checkpoints import WEIGHTS
from seqsmith.runs.folder import RunFolder
from seqsmith.settings.plan import Architecture, Profile
from seqsmith.settings.schema import Pretrained, TrainSettings
from seqsmith.workflows.starts.base import TextStart
from seqsmith.workflows.stored import checkpoint_identity

_ONLY_HUGGING_FACE = "it applies to Hugging Face models, and this is seqsmith's own Transformer"
_TABLES = {"embedding.weight", "source_embedding.weight", "head"}


class FromScratch(TextStart):
    def make_tokenizer(self, train: Spool, sample: Sequence[Pair], flops: float | None) -> Tokenizer:
        self.refuse(Pretrained.model_fields, _ONLY_HUGGING_FACE)
        self._tokenizer, size = plan_tokenizer(self.settings, sample, len(train), list(train.features), flops)
        sides = {"source_units": self._tokenizer.source.units, "target_units": self._tokenizer.target.units}
        if sides["source_units"] == sides["target_units"] == "word":
            self.refuse(["add_tokens"], "both sides are split at spaces alone")
        self.choices |= sides | {"vocab_size": size}
        return self._tokenizer

    def make_network(self, folder: RunFolder, workload: Workload) -> Profile:
        size, shape = plan_architecture(self.settings, workload, len(self._tokenizer))
        self.choices |= {"model": size, **asdict(shape)}
        self.facts = {"kind": OURS}
        return profile_of(shape, len(self._tokenizer))


class FromOurRun(TextStart):
    """Only the weights carry over: the schedule, the optimizer and the best score start anew."""

    def __init__(self, settings: TrainSettings, notify: Notify, folder: RunFolder, selector: str) -> None:
        super().__init__(settings, notify)
        self._folder, self._checkpoint = folder, folder.checkpoints.find(selector)
        self.parent = checkpoint_identity(folder, self._checkpoint)
        before, _ = folder.config()
        self._shape = Architecture.of(before)
        self.choices = asdict(self._shape) | before.model_dump(include={"source_units", "target_units", "vocab_size"})
        self.refuse(list(self.choices), f"the run {folder.name} fixes it")
        self.refuse(Pretrained.model_fields, _ONLY_HUGGING_FACE)
        self.choices["prefix"] = before.prefix if settings.prefix is None else settings.prefix

    def make_tokenizer(self, train: Spool, sample: Sequence[Pair], flops: float | None) -> Tokenizer:
        before = self._tokenizer = load_tokenizer(self._folder)
        self._moved_to = list(range(len(before)))
        if not isinstance(before, SymbolTokenizer):
            self.refuse(["add_tokens", "prefix", "features"], f"the dictionaries of {self._folder.name} are fixed")
            return before
        prefix = self.choices["prefix"] or ""
        self._tokenizer, self._moved_to = before.extended(train.features, self.settings.add_tokens, prefix)
        return self._tokenizer

    def make_network(self, folder: RunFolder, workload: Workload) -> Profile:
        weights = read_weights(self._checkpoint.path / WEIGHTS)
        for name in weights.keys() & _TABLES if isinstance(self._tokenizer, SymbolTokenizer) else ():
            table = fresh_rows(weights[name], len(self._tokenizer))
            table[self._moved_to] = weights[name]
            weights[name] = table
        with torch.random.fork_rng(devices=[]):
            self.network = new_transformer(self._shape, self._tokenizer)
        self.network.load_weights(weights)
        self.facts = {"kind": OURS, "pretrained": True}
        return replace(profile_of(self._shape, len(self._tokenizer)), weight_scale=self.network.weight_scale())
