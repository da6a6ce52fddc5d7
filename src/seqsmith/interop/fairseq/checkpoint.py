"""A checkpoint in fairseq's format, read and written. fairseq need not be installed."""

import io
import re
from argparse import Namespace
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from seqsmith.data.fairseq.tokenizer import DictionaryTokenizer
from seqsmith.findings import UserError
from seqsmith.interop.fairseq.architectures import FAMILY_OF, model_options, model_settings
from seqsmith.interop.fairseq.options.common import unsupported
from seqsmith.interop.fairseq.unpickling import load_safely, without_omegaconf
from seqsmith.models.lstm.family import LSTM
from seqsmith.models.lstm.layout import fairseq_names
from seqsmith.models.native import NativeFamily
from seqsmith.models.network import Network
from seqsmith.models.renaming import Names, named_back, renamed
from seqsmith.models.transformer.family import TRANSFORMER
from seqsmith.models.transformer.inputs import FIRST_POSITION
from seqsmith.models.transformer.layouts import FAIRSEQ
from seqsmith.settings.parsing import parse
from seqsmith.settings.schema import TrainSettings

_NAMES: dict[NativeFamily, Callable[[Collection[str]], Names]] = {TRANSFORMER: FAIRSEQ.names, LSTM: fairseq_names}
FAMILIES = {family.name: family for family in _NAMES}
# Version marks, and the copies that 0.12's fast path registers in each encoder layer.
_NOT_WEIGHTS = re.compile(r".*\.(version|_float_tensor)|encoder\.layers\.\d+\.(in_proj|out_proj|fc1|fc2)_(weight|bias)")
_TRANSFORMER_VERSION = 3.0  # without it, fairseq takes a Transformer for one that has no final norms


@dataclass(frozen=True)
class FairseqCheckpoint:
    file: Path
    family: NativeFamily
    settings: dict[str, Any]  # ours
    languages: tuple[str | None, str | None]
    step: int
    tensors: dict[str, Tensor]

    @classmethod
    def read(cls, file: Path) -> "FairseqCheckpoint":
        content = load_safely(file)
        try:
            config = without_omegaconf(content.get("cfg")) or {}
            options = _flat(content.get("args") or config["model"])
            task = _flat(config["task"]) if config.get("task") else options
            tensors = {name: each for name, each in content["model"].items() if not _NOT_WEIGHTS.fullmatch(name)}
            step = int((content.get("optimizer_history") or [{}])[-1].get("num_updates", 0))
            if (kind := task.get("_name") or task.get("task")) != "translation":
                raise unsupported(f"{file} is of the task {kind}, which")
            arch = options.get("arch") or options["_name"]
            settings = model_settings(arch, options | _learned_positions(tensors))
            tensors = {name: each.float() for name, each in tensors.items()}
        except (AttributeError, IndexError, KeyError, RecursionError, TypeError, ValueError):
            message = f"{file} is not a checkpoint of fairseq's."
            raise UserError("bad-checkpoint", message, "Give a file such as checkpoint_best.pt.") from None
        languages = task.get("source_lang"), task.get("target_lang")
        return cls(file, FAMILIES[FAMILY_OF[arch]], settings, languages, step, tensors)

    def network(self, tokenizer: DictionaryTokenizer) -> Network:
        for side, size in (("encoder", tokenizer.source_size), ("decoder", len(tokenizer))):
            table = self.tensors.get(f"{side}.embed_tokens.weight", torch.empty(size, 0))
            if table.shape[:1] != (size,):
                message = f"The {side} of {self.file} has {len(table):,} symbols, but the dictionary has {size:,}."
                raise UserError("bad-dictionary", message, "Give the folder of the data that it was trained on.")
        settings = parse(TrainSettings, self.settings, origin=str(self.file))
        # Before any memory is taken on the word of its options.
        profile = self.family.profile(settings, len(tokenizer))
        if profile.source_weights + profile.target_weights > sum(each.numel() for each in self.tensors.values()):
            raise UserError("bad-checkpoint", f"The tensors of {self.file} do not fit its options.")
        with torch.random.fork_rng(devices=[]):
            network = self.family.new_network(settings, tokenizer)
        try:
            own = network.weights()
            network.load_weights(named_back(self.tensors, own, _NAMES[self.family](own)))
        except ValueError as error:
            message = f"{self.file} is not fairseq's plain {self.family.name}: {error}."
            raise UserError("fairseq-unsupported", message) from None
        return network


def checkpoint_bytes(settings: TrainSettings, weights: Mapping[str, Tensor], step: int, epoch: int) -> bytes:
    """The weights and the options, in the form of fairseq 0.10, which 0.12 reads too."""
    ways = settings.fairseq
    assert ways is not None
    task = ways.model_dump(include={"source_lang", "target_lang", "max_source_positions", "max_target_positions"})
    task |= {"task": "translation", "data": settings.data[0], "criterion": "cross_entropy"}
    family = FAMILIES[ways.family]
    tensors = renamed(weights, _NAMES[family](weights))
    if family is TRANSFORMER:
        tensors |= dict.fromkeys(("encoder.version", "decoder.version"), torch.tensor([_TRANSFORMER_VERSION]))
    history = {"criterion_name": "", "optimizer_name": "", "lr_scheduler_state": {}, "num_updates": step}
    content = {
        "args": Namespace(**task, **model_options(ways.family, settings)),
        "model": tensors,
        "optimizer_history": [history],
        "extra_state": {"train_iterator": {"epoch": epoch, "iterations_in_epoch": 0}},
    }
    torch.save(content, file := io.BytesIO())
    return file.getvalue()


def _learned_positions(tensors: Mapping[str, Tensor]) -> dict[str, int]:
    """In a model's own options these may be missing, or only refer to the task's."""
    tables = {"source": "encoder.embed_positions.weight", "target": "decoder.embed_positions.weight"}
    return {
        f"max_{side}_positions": len(tensors[name]) - FIRST_POSITION for side, name in tables.items() if name in tensors
    }


def _flat(options: Any) -> dict[str, Any]:
    """Options come as a namespace, or from Hydra as mappings with one for each side within."""
    flat = dict(options if isinstance(options, Mapping) else vars(options))
    for side in ("encoder", "decoder"):
        if isinstance(flat.get(side), Mapping):
            flat |= {f"{side}_{name}": value for name, value in flat[side].items()}
    return flat
