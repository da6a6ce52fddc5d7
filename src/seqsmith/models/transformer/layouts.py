"""Our Transformer's weights under the names that fairseq, and after it M2M100 and FSMT, give them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from seqsmith.models.transformer.model import Transformer


@dataclass(frozen=True)
class Layout:
    prefix: str
    head: str


FAIRSEQ = Layout("", "decoder.output_projection.weight")
M2M100 = Layout("model.", "lm_head.weight")
FSMT = Layout("model.", "model.decoder.output_projection.weight")

# Each of a layer's modules, and those of theirs that it stacks.
_MODULES = {
    "attention.query_key_value": ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "attention.output": ("self_attn.out_proj",),
    "attention_norm": ("self_attn_layer_norm",),
    "cross_attention.query": ("encoder_attn.q_proj",),
    "cross_attention.key_value": ("encoder_attn.k_proj", "encoder_attn.v_proj"),
    "cross_attention.output": ("encoder_attn.out_proj",),
    "cross_attention_norm": ("encoder_attn_layer_norm",),
    "feed_forward.expand": ("fc1",),
    "feed_forward.output": ("fc2",),
    "feed_forward_norm": ("final_layer_norm",),
}


def to_layout(network: Transformer, layout: Layout) -> dict[str, Tensor]:
    """All three tables are given, tied or not."""
    own = network.weights()
    return {
        name: part
        for ours, theirs in _names(network, layout)
        for name, part in zip(theirs, own[ours].chunk(len(theirs)), strict=True)
    }


def from_layout(tensors: Mapping[str, Tensor], network: Transformer, layout: Layout) -> dict[str, Tensor]:
    """Raises ValueError, with the tensor's name, unless they are exactly the network's."""
    expected = to_layout(network, layout)
    if network.head is None and layout.head not in tensors:
        del expected[layout.head]  # older releases did not store a tied head
    for name in sorted(expected.keys() | tensors.keys()):
        if name not in expected or name not in tensors:
            raise ValueError(f"it {'lacks' if name in expected else 'also has'} {name}")
        if expected[name].shape != tensors[name].shape:
            raise ValueError(f"{name} has the shape {list(tensors[name].shape)}, not {list(expected[name].shape)}")
    names = [(ours, theirs) for ours, theirs in _names(network, layout) if theirs[0] in tensors]
    return {ours: torch.cat([tensors[name] for name in theirs]) for ours, theirs in names}


def _names(network: Transformer, layout: Layout) -> Iterator[tuple[str, list[str]]]:
    source_table = "embedding.weight" if network.source_embedding is None else "source_embedding.weight"
    yield source_table, [f"{layout.prefix}encoder.embed_tokens.weight"]
    yield "embedding.weight", [f"{layout.prefix}decoder.embed_tokens.weight"]
    yield "embedding.weight" if network.head is None else "head", [layout.head]
    for name in network.weights():
        side, *within, kind = name.split(".") if "." in name else ("", "")
        if side.endswith("_norm"):
            yield name, [f"{layout.prefix}{side.removesuffix('_norm')}.layer_norm.{kind}"]
        elif within:
            layer, module = within[0], ".".join(within[1:])
            yield name, [f"{layout.prefix}{side}.layers.{layer}.{each}.{kind}" for each in _MODULES[module]]
