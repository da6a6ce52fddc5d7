"""Our Transformer as one of transformers' own classes, M2M100 or FSMT."""

from functools import partial
from typing import Any

import torch
import transformers

from seqsmith.data.fairseq.tokenizer import DictionaryTokenizer
from seqsmith.data.pairs import Pair
from seqsmith.data.tokenizers.symbols import BOS, EOS, PAD, UNK, SymbolTokenizer
from seqsmith.data.tokenizers.tokenizer import Tokenizer
from seqsmith.findings import UserError
from seqsmith.libraries import require_version
from seqsmith.models.family import HuggingFaceForm
from seqsmith.models.huggingface.exporting import with_frame, wrapped_tokenizer
from seqsmith.models.renaming import renamed
from seqsmith.models.transformer.exporting import tokenizer_file
from seqsmith.models.transformer.exporting.names import joint_names, source_names
from seqsmith.models.transformer.layouts import FSMT, M2M100
from seqsmith.models.transformer.model import Transformer
from seqsmith.settings.plan import Side

_IDS = {"bos_token_id": BOS, "pad_token_id": PAD, "eos_token_id": EOS, "decoder_start_token_id": EOS}
_OTHER_WAY = "--to ctranslate2 takes it."


def huggingface_form(network: Transformer, ours: Tokenizer, longest: int) -> HuggingFaceForm:
    names = joint_names(ours)
    model = _model_of(network, names, source_names(ours))
    model.generation_config = transformers.GenerationConfig(**_IDS)
    return HuggingFaceForm(model, _own_tokenizer(ours, names, longest), partial(_typed_text, ours))


def _typed_text(ours: Tokenizer, pair: Pair) -> str:
    if not isinstance(ours, SymbolTokenizer):
        return pair.source
    names = source_names(ours)[UNK + 1 :] if pair.features else []
    tags = [names[ours.features.index(tag)] for tag in pair.features if tag in ours.features]
    return "".join([*tags, ours.prefix, pair.source])


def _model_of(network: Transformer, names: list[str], sources: list[str]) -> Any:
    """One tokenizer serves both sides there, so sources are renumbered to fit after the targets' ids."""
    shape, size = network.shape, network.vocabulary_size
    if shape.norm not in ("pre", "post"):
        raise UserError("not-exportable", "transformers has no class with pre-norm on one side only.", _OTHER_WAY)
    if shape.width != shape.decoder.width or shape.encoder_positions or shape.decoder_positions or shape.embedding_norm:
        message = "M2M100 and FSMT have one width, fixed positions and no norm on the embeddings, unlike this model."
        raise UserError("not-exportable", message, _OTHER_WAY)
    if shape.norm == "pre" and len(names) > size:
        message = "The pre-norm class of transformers, M2M100, has one vocabulary, and this model has two."
        raise UserError("not-exportable", message, _OTHER_WAY)
    options = _IDS | {
        **_of_side("encoder", shape.encoder),
        **_of_side("decoder", shape.decoder),
        **dict(zip(("dropout", "attention_dropout", "activation_dropout"), network.dropouts, strict=True)),
        "d_model": shape.width,
        "activation_function": shape.activation,
        "scale_embedding": not shape.unscaled_embeddings,
        "max_position_embeddings": 2048,
        "tie_word_embeddings": shape.tie == "all" and shape.norm == "pre",
    }
    if shape.norm == "pre":
        config = transformers.M2M100Config(vocab_size=size, **options)
        model, layout = transformers.M2M100ForConditionalGeneration(config), M2M100
    else:
        # Before that, FSMT generates wrongly: with its cache it loses the positions, and without it the causal mask.
        require_version("A post-norm model's export", "transformers>=5.22")
        sizes = {"src_vocab_size": len(names), "tgt_vocab_size": size, "langs": ["source", "target"]}
        model, layout = transformers.FSMTForConditionalGeneration(transformers.FSMTConfig(**sizes, **options)), FSMT
    own = network.weights()
    weights, rows = renamed(own, layout.names(own)), {name: index for index, name in enumerate(sources)}
    weights[layout.source_table] = weights[layout.source_table][torch.tensor([rows.get(name, UNK) for name in names])]
    if shape.norm == "pre":
        weights["model.shared.weight"] = weights["model.decoder.embed_tokens.weight"]
    positions = {name: each for name, each in model.state_dict().items() if "embed_positions" in name}
    model.load_state_dict(weights | positions)
    return model


def _of_side(name: str, side: Side) -> dict[str, float]:
    sizes = {"layers": side.layers, "attention_heads": side.heads, "ffn_dim": side.ffn_width, "layerdrop": 0.0}
    return {f"{name}_{size}": value for size, value in sizes.items()}


def _own_tokenizer(ours: Any, names: list[str], longest: int) -> Any:
    build = tokenizer_file.of_dictionaries if isinstance(ours, DictionaryTokenizer) else tokenizer_file.of_symbols
    # The unknown token has no role, or decoding would skip it in silence.
    roles = {"bos": names[BOS], "pad": names[PAD], "eos": names[EOS]}
    return wrapped_tokenizer(with_frame(build(ours, names), [], [EOS]), roles, longest, "right")
