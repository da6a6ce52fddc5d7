"""LoRA adapters, through peft."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn
from transformers.pytorch_utils import Conv1D

from seqsmith.libraries import require_extra
from seqsmith.models.huggingface.adapting import token_tables


def add_adapters(model: Any, rank: int, new_ids: Sequence[int]) -> None:
    """Freeze the model but for an adapter on each linear layer, and the embeddings of the new tokens."""
    require_extra("lora", "peft", "--lora")
    import peft

    head, tables = model.get_output_embeddings(), token_tables(model)
    layers = {
        name: each for name, each in model.named_modules() if isinstance(each, nn.Linear | Conv1D) and each is not head
    }
    transposed = any(isinstance(layer, Conv1D) for layer in layers.values())
    config = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=list(layers), fan_in_fan_out=transposed)
    # Left to choose a layer's adapter, peft before 0.22 fails on finding an old torchao, such as Colab's.
    config._register_custom_module(dict.fromkeys((nn.Linear, Conv1D), peft.tuners.lora.Linear))
    peft.inject_adapter_in_model(config, model)
    if new_ids:
        is_new = torch.zeros(max(map(len, tables)), 1).index_fill_(0, torch.tensor(new_ids), 1)
        model.register_buffer("_is_new_token", is_new, persistent=False)  # so that it moves to the model's device
        for table in tables:
            table.requires_grad_().register_hook(lambda grad: grad * model._is_new_token[: len(grad)])


def merge_adapters(model: Any) -> None:
    """Fold the adapters into the weights, and leave a plain model in which everything trains."""
    from peft.tuners.lora import LoraLayer

    for name, module in list(model.named_modules()):
        if isinstance(module, LoraLayer):
            module.merge()
            model.set_submodule(name, module.get_base_layer())
    del model.peft_config
    model.requires_grad_()
