"""fairseq's Transformer options, from flags or from a checkpoint, as our own settings."""

from collections.abc import Mapping
from typing import Any

from seqsmith.findings import UserError, suggestion
from seqsmith.settings.parsing import flag


def _both(**values: Any) -> dict[str, Any]:
    return {f"{side}_{name}": value for side in ("encoder", "decoder") for name, value in values.items()}


_BIG = _both(embed_dim=1024, ffn_embed_dim=4096, attention_heads=16) | {"dropout": 0.3}
PRESETS: dict[str, dict[str, Any]] = {
    "transformer": {},
    "transformer_wmt_en_de": {},
    "transformer_tiny": _both(layers=2, attention_heads=2) | {"encoder_embed_dim": 64, "encoder_ffn_embed_dim": 64},
    "transformer_iwslt_de_en": _both(embed_dim=512, ffn_embed_dim=1024, attention_heads=4),
    "transformer_vaswani_wmt_en_de_big": _BIG,
    "transformer_vaswani_wmt_en_fr_big": _BIG | {"dropout": 0.1},
    "transformer_wmt_en_de_big": _BIG | {"attention_dropout": 0.1},
    "transformer_wmt_en_de_big_t2t": _BIG
    | _both(normalize_before=True)
    | {"attention_dropout": 0.1, "activation_dropout": 0.1},
}
_BASE = _both(layers=6, attention_heads=8, normalize_before=False) | {
    "encoder_embed_dim": 512,
    "encoder_ffn_embed_dim": 2048,
    "activation_fn": "relu",
    "dropout": 0.1,
    "attention_dropout": 0.0,
    "activation_dropout": 0.0,
}
# Each of these makes another model than ours, if it is set.
_UNSUPPORTED = (
    *_both(learned_pos=None),
    *("layernorm_embedding", "no_scale_embedding", "no_token_positional_embeddings", "adaptive_softmax_cutoff"),
    *("no_cross_attention", "cross_self_attention", "no_decoder_final_norm", "base_layers", "adaptive_input"),
)


def model_settings(arch: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """`options` has fairseq's names. What is None there, the architecture decides."""
    if arch not in PRESETS:
        fix = suggestion(arch, PRESETS) + f"The supported ones are {', '.join(PRESETS)}."
        raise UserError("fairseq-unsupported", f"The architecture {arch} is not supported.", fix)
    values = _BASE | PRESETS[arch] | {name: value for name, value in options.items() if value is not None}
    for name in filter(values.get, _UNSUPPORTED):
        raise unsupported(flag(name))
    if values["activation_fn"] not in ("relu", "gelu"):
        raise unsupported(f"--activation-fn {values['activation_fn']}")
    for name in ("embed_dim", "ffn_embed_dim", "attention_heads"):
        encoder, decoder = values[f"encoder_{name}"], values.get(f"decoder_{name}")
        if decoder not in (None, encoder):
            sizes = f"{flag(f'encoder_{name}')} is {encoder} but {flag(f'decoder_{name}')} is {decoder}"
            raise UserError("fairseq-unsupported", f"{sizes}, which is not supported.", "Give both the same.")
    norms = ["pre" if values[name] else "post" for name in _both(normalize_before=None)]
    tied = (
        "all"
        if values.get("share_all_embeddings")
        else "decoder"
        if values.get("share_decoder_input_output_embed")
        else "none"
    )
    return {
        "encoder_layers": values["encoder_layers"],
        "decoder_layers": values["decoder_layers"],
        "width": values["encoder_embed_dim"],
        "ffn_width": values["encoder_ffn_embed_dim"],
        "heads": values["encoder_attention_heads"],
        "norm": "-".join(dict.fromkeys(norms)),
        "tie": tied,
        "activation": values["activation_fn"],
    } | {name: values[name] for name in ("dropout", "attention_dropout", "activation_dropout")}


def unsupported(what: str) -> UserError:
    return UserError("fairseq-unsupported", f"{what} is not supported.", "docs/fairseq.md lists what is.")
