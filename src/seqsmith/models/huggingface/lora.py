"""LoRA adapters, through peft."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn
from transformers.pytorch_utils import Conv1D

from seqsmith.findings import require_extra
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
    peft.inject_adapter_in_model(config, model)
    for table in tables if new_ids else ():
        is_new = torch.zeros(len(table), 1).index_fill_(0, torch.tensor(new_ids), 1)
        table.requires_grad_().register_hook(lambda grad, is_new=is_new: grad * is_new.to(grad.device))


def merge_adapters(model: Any) -> None:
    """Fold the adapters into the weights, and leave a plain model in which everything trains."""
    from peft.tuners.lora import LoraLayer

    for name, module in list(model.named_modules()):
        if isinstance(module, LoraLayer):
            module.merge()
            model.set_submodule(name, module.get_base_layer())
    del model.peft_config
    model.requires_grad_()
