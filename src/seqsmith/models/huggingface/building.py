"""A run's Hugging Face network, rebuilt from the run's folder or its export alone."""

from pathlib import Path

from torch import Tensor

from seqsmith.data.tokenizers.tokenizer import Tokenizer
from seqsmith.models.huggingface.adapting import set_dropout
from seqsmith.models.huggingface.loading import fetch_config, fetch_model, load_model, quietly, stored_config
from seqsmith.models.huggingface.lora import add_adapters
from seqsmith.models.huggingface.network import PretrainedNetwork
from seqsmith.models.huggingface.tokenizer import PretrainedTokenizer
from seqsmith.runs.record import NetworkFacts
from seqsmith.settings.schema import TrainSettings


def rebuild(
    folder: Path, settings: TrainSettings, tokenizer: Tokenizer, weights: dict[str, Tensor], facts: NetworkFacts
) -> PretrainedNetwork:
    """transformers ties what `weights` holds once, and leaves apart what it holds twice."""
    assert isinstance(tokenizer, PretrainedTokenizer)
    config = stored_config(folder / "config.json")
    if settings.dropout is not None:
        set_dropout(config, settings.dropout)
    with quietly():
        model = load_model(None, config, state_dict=weights)
    for name, parameter in model.named_parameters():
        # Fixed tables, such as Marian's sinusoids, which loading unfreezes and saving leaves out.
        if name in (model._keys_to_ignore_on_save or ()):
            parameter.requires_grad_(False)
    network = PretrainedNetwork(model, tokenizer, facts.plain)
    if settings.lora:
        add_adapters(model, settings, facts.new_ids)
        network.adapters_only = True
    return network.train()


def load_merged(folder: Path, tokenizer: Tokenizer, facts: NetworkFacts) -> PretrainedNetwork:
    """From an export, which holds the whole model."""
    assert isinstance(tokenizer, PretrainedTokenizer)
    model = fetch_model(str(folder), fetch_config(str(folder)), lambda _: None)
    return PretrainedNetwork(model, tokenizer, facts.plain)
