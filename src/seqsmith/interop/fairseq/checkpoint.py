"""Read a real fairseq checkpoint. Nothing in it is run, and fairseq need not be installed."""

import argparse
import re
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from seqsmith.data.fairseq.tokenizer import DictionaryTokenizer
from seqsmith.findings import UserError
from seqsmith.interop.fairseq.architectures import model_settings, unsupported
from seqsmith.models.transformer.family import TRANSFORMER
from seqsmith.models.transformer.layouts import FAIRSEQ, from_layout
from seqsmith.models.transformer.model import Transformer
from seqsmith.settings.parsing import parse
from seqsmith.settings.plan import Architecture
from seqsmith.settings.schema import TrainSettings

# Version marks, and the copies that 0.12's fast path registers in each encoder layer.
_NOT_WEIGHTS = re.compile(r".*\.(version|_float_tensor)|encoder\.layers\.\d+\.(in_proj|out_proj|fc1|fc2)_(weight|bias)")


class _Meter:
    """Stands in for the timers that releases before 0.10 stored. It does nothing, and is never read."""


_METERS: list[Any] = [(_Meter, f"fairseq.meters.{name}Meter") for name in ("Average", "Time", "Stopwatch")]


@dataclass(frozen=True)
class FairseqCheckpoint:
    file: Path
    settings: dict[str, Any]  # ours
    languages: tuple[str | None, str | None]
    step: int
    tensors: dict[str, Tensor]

    @classmethod
    def read(cls, file: Path) -> "FairseqCheckpoint":
        content = _load(file)
        try:
            config = content.get("cfg") or {}
            options = _flat(content.get("args") or config["model"])
            task = _flat(config["task"]) if config.get("task") else options
            tensors = {name: each for name, each in content["model"].items() if not _NOT_WEIGHTS.fullmatch(name)}
            step = int((content.get("optimizer_history") or [{}])[-1].get("num_updates", 0))
            if (kind := task.get("_name") or task.get("task")) != "translation":
                raise unsupported(f"{file} is of the task {kind}, which")
            settings = model_settings(options.get("arch") or options["_name"], options)
            tensors = {name: each.float() for name, each in tensors.items()}
        except (AttributeError, IndexError, KeyError, TypeError, ValueError):
            message = f"{file} is not a checkpoint of fairseq's."
            raise UserError("bad-checkpoint", message, "Give a file such as checkpoint_best.pt.") from None
        return cls(file, settings, (task.get("source_lang"), task.get("target_lang")), step, tensors)

    @property
    def shape(self) -> Architecture:
        return Architecture.of(parse(TrainSettings, self.settings, origin=str(self.file)))

    def network(self, tokenizer: DictionaryTokenizer) -> Transformer:
        for side, size in (("encoder", tokenizer.source_size), ("decoder", len(tokenizer))):
            table = self.tensors.get(f"{side}.embed_tokens.weight", torch.empty(size, 0))
            if table.shape[:1] != (size,):
                message = f"The {side} of {self.file} has {len(table):,} symbols, but the dictionary has {size:,}."
                raise UserError("bad-dictionary", message, "Give the folder of the data that it was trained on.")
        shape = self.shape
        # Before any memory is taken on the word of its options.
        if shape.width % shape.heads or _least_weights(shape) > sum(each.numel() for each in self.tensors.values()):
            raise UserError("bad-checkpoint", f"The tensors of {self.file} do not fit its options.")
        with torch.random.fork_rng(devices=[]):
            network = TRANSFORMER.new_network(parse(TrainSettings, asdict(shape)), tokenizer)
        try:
            network.load_weights(from_layout(self.tensors, network, FAIRSEQ))
        except ValueError as error:
            raise UserError("fairseq-unsupported", f"{self.file} is not the plain Transformer: {error}.") from None
        return network


def _least_weights(shape: Architecture) -> int:
    return (shape.encoder_layers + shape.decoder_layers) * shape.width * (shape.width + shape.ffn_width)


def _load(file: Path) -> Any:
    try:
        with torch.serialization.safe_globals([argparse.Namespace, *_METERS]), warnings.catch_warnings(action="ignore"):
            return torch.load(file, map_location="cpu", weights_only=True)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise UserError("unreadable-file", f"Cannot read {file}: {error.strerror}.", "Check the path.") from None
    except Exception as error:  # a damaged pickle can raise anything
        if named := re.search(r"GLOBAL (\S+)", str(error)):
            message = f"{file} holds {named[1]}, and loading that could run code, so it is not loaded."
            fix = "If you trust it, save only its `cfg` (or `args`) and `model` again, where fairseq is installed."
            raise UserError("unsafe-checkpoint", message, fix) from None
        raise UserError("bad-checkpoint", f"{file} is damaged, or is not a checkpoint.", "Copy it again.") from None


def _flat(options: Any) -> dict[str, Any]:
    """Options come as a namespace, or from Hydra as mappings with one for each side within."""
    flat = dict(options if isinstance(options, Mapping) else vars(options))
    for side in ("encoder", "decoder"):
        if isinstance(flat.get(side), Mapping):
            flat |= {f"{side}_{name}": value for name, value in flat[side].items()}
    return flat
