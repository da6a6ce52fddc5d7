"""A run's Hugging Face network, rebuilt from the run's folder alone."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from seqsmith.data.tokenizer import Tokenizer
from seqsmith.models.huggingface.adapting import set_dropout
from seqsmith.models.huggingface.loading import model_class, quietly, stored_config
from seqsmith.models.huggingface.lora import add_adapters
from seqsmith.models.huggingface.network import PretrainedNetwork
from seqsmith.models.huggingface.tokenizer import PretrainedTokenizer
from seqsmith.settings.schema import TrainSettings


def rebuild(
    folder: Path, settings: TrainSettings, tokenizer: Tokenizer, weights: dict[str, Tensor], facts: Mapping[str, Any]
) -> PretrainedNetwork:
    """transformers ties what `weights` holds once, and leaves apart what it holds twice."""
    assert isinstance(tokenizer, PretrainedTokenizer)
    config = stored_config(folder / "config.json")
    if settings.dropout is not None:
        set_dropout(config, settings.dropout)
    with quietly():
        model = model_class(config).from_pretrained(None, config=config, state_dict=weights, dtype=torch.float32)
    for name, parameter in model.named_parameters():
        # Fixed tables, such as Marian's sinusoids, which loading unfreezes and saving leaves out.
        if name in (model._keys_to_ignore_on_save or ()):
            parameter.requires_grad_(False)
    network = PretrainedNetwork(model, tokenizer, facts["plain"])
    if settings.lora:
        add_adapters(model, settings.lora, facts["new_ids"])
        network.adapters_only = True
    return network.train()
