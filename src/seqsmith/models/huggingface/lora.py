"""LoRA adapters, through peft."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn
from transformers.pytorch_utils import Conv1D

from seqsmith.findings import UserError, suggestion
from seqsmith.libraries import require_extra
from seqsmith.models.huggingface.adapting import token_tables
from seqsmith.settings.schema import Pretrained


def chosen_layers(model: Any, endings: Sequence[str]) -> dict[str, nn.Module]:
    """The linear layers whose names end in one of these, as peft matches them; with none, all but the output head."""
    head = model.get_output_embeddings()
    layers = {
        name: each for name, each in model.named_modules() if isinstance(each, nn.Linear | Conv1D) and each is not head
    }
    for ending in endings:
        if not any(f".{name}".endswith(f".{ending}") for name in layers):
            present = dict.fromkeys(name.rpartition(".")[2] for name in layers)
            fix = f"{suggestion(ending, present)}It has {', '.join(present)}."
            raise UserError("bad-setting", f"--lora-modules {ending}: the model has no such layer to adapt.", fix)
    wanted = tuple(f".{ending}" for ending in endings)
    return {name: each for name, each in layers.items() if not wanted or f".{name}".endswith(wanted)}


def with_plain_adapters(config: Any) -> Any:
    """Left to choose a layer's adapter, peft before 0.22 fails on finding an old torchao, such as Colab's."""
    from peft.tuners.lora import Linear

    config._register_custom_module(dict.fromkeys((nn.Linear, Conv1D), Linear))
    return config


def add_adapters(model: Any, settings: Pretrained, new_ids: Sequence[int]) -> None:
    """Freeze the model but for an adapter on each chosen layer, and the embeddings of the new tokens."""
    require_extra("lora", "peft", "--lora")
    import peft

    assert settings.lora
    layers, tables = chosen_layers(model, settings.lora_modules), token_tables(model)
    config = peft.LoraConfig(
        r=settings.lora,
        lora_alpha=settings.lora_alpha or 2 * settings.lora,
        target_modules=list(layers),
        fan_in_fan_out=any(isinstance(layer, Conv1D) for layer in layers.values()),
    )
    peft.inject_adapter_in_model(with_plain_adapters(config), model)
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
