"""The one place that makes a network, for training and for use alike."""

from pathlib import Path

import torch
from safetensors.torch import load_file

from seqsmith.data.tokenizer import Tokenizer
from seqsmith.models.network import Network
from seqsmith.models.transformer.model import Transformer
from seqsmith.settings.plan import Architecture
from seqsmith.settings.schema import TrainSettings


def build_network(settings: TrainSettings, tokenizer: Tokenizer) -> Network:
    """A network with its first weights, on the CPU, from settings that the planner has resolved."""
    shape = Architecture(**settings.model_dump(include=set(Architecture.__dataclass_fields__)))
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed)
        network = Transformer(shape, len(tokenizer), settings.dropout or 0.0)
    network.never_generated = tokenizer.never_generated
    return network


def load_weights(network: Network, file: Path) -> None:
    network.load_state_dict(load_file(file))
