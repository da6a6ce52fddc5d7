"""Our Transformer's weights under the names that fairseq, and after it M2M100 and FSMT, give them."""

from collections.abc import Collection
from dataclasses import dataclass

from seqsmith.models.renaming import Names


@dataclass(frozen=True)
class Layout:
    prefix: str
    head: str

    @property
    def source_table(self) -> str:
        return f"{self.prefix}encoder.embed_tokens.weight"

    def names(self, own: Collection[str]) -> Names:
        """For the weights of these names. All three tables are given, tied or not."""
        return [
            (
                "source_embedding.weight" if "source_embedding.weight" in own else "embedding.weight",
                [self.source_table],
            ),
            ("embedding.weight", [f"{self.prefix}decoder.embed_tokens.weight"]),
            ("head" if "head" in own else "embedding.weight", [self.head]),
            *((name, [self.prefix + each for each in _theirs(name)]) for name in own if name.startswith(_SIDES)),
        ]


FAIRSEQ = Layout("", "decoder.output_projection.weight")
M2M100 = Layout("model.", "lm_head.weight")
FSMT = Layout("model.", "model.decoder.output_projection.weight")

_SIDES = ("encoder", "decoder")
_BESIDE_THE_LAYERS = {"norm": "layer_norm", "inputs.learned": "embed_positions", "inputs.norm": "layernorm_embedding"}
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


def _theirs(name: str) -> list[str]:
    side, (path, kind) = name[:7], name[8:].rsplit(".", 1)
    if path in _BESIDE_THE_LAYERS:
        return [f"{side}.{_BESIDE_THE_LAYERS[path]}.{kind}"]
    layer, module = path.split(".", 1)
    return [f"{side}.layers.{layer}.{each}.{kind}" for each in _MODULES[module]]
