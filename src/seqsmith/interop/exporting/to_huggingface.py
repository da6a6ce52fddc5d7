"""A folder that `AutoTokenizer` and `AutoModelForSeq2SeqLM` or `AutoModelForCausalLM` load with no code of ours."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers

from seqsmith.data.fairseq.tokenizer import DictionaryTokenizer
from seqsmith.data.pairs import Pair
from seqsmith.data.symbols import BOS, EOS, PAD, UNK, SymbolTokenizer
from seqsmith.findings import UserError
from seqsmith.inference.network_predictor import NetworkPredictor
from seqsmith.interop.exporting import tokenizer_file
from seqsmith.interop.exporting.names import source_names, target_names
from seqsmith.interop.layouts import FSMT, M2M100, to_layout
from seqsmith.models.huggingface.adapting import neutral_generation_config
from seqsmith.models.huggingface.loading import quietly
from seqsmith.models.huggingface.lora import merge_adapters
from seqsmith.models.huggingface.network import PretrainedNetwork
from seqsmith.models.huggingface.pieces import FastPieces, SlowPieces
from seqsmith.models.huggingface.tokenizer import PretrainedTokenizer
from seqsmith.models.network import Network
from seqsmith.models.transformer.model import Transformer
from seqsmith.settings.schema import Decoding

_IDS = {"bos_token_id": BOS, "pad_token_id": PAD, "eos_token_id": EOS, "decoder_start_token_id": EOS}
_CHECKED_AT_ONCE = 16
_OTHER_WAY = "--to ctranslate2 takes it."


def write_huggingface(predictor: NetworkPredictor[Network], decoding: Decoding, folder: Path) -> None:
    """LoRA adapters are merged into the predictor's own network, which computes the same afterwards."""
    network, ours, limits = predictor.network, predictor.tokenizer, predictor.limits
    most = min(decoding.max_length or predictor.cap.most, limits.target_room(limits.longest) - 1)
    longest = limits.source_room(most + 1)
    with quietly():
        if isinstance(network, PretrainedNetwork):
            assert isinstance(ours, PretrainedTokenizer)
            if network.adapters_only:
                merge_adapters(network.model)
                network.adapters_only = False
            model, generation = network.model, neutral_generation_config(network.model.config, ours)
            tokenizer = _pretrained_tokenizer(ours, longest)
        else:
            assert isinstance(network, Transformer)
            names = list(dict.fromkeys([*target_names(ours), *source_names(ours)]))
            model, generation = _model_of(network, names, source_names(ours)), transformers.GenerationConfig(**_IDS)
            tokenizer = _own_tokenizer(ours, names, longest)
        search = {"num_beams": decoding.beam, "length_penalty": decoding.length_penalty} if decoding.beam > 1 else {}
        forced = generation.forced_bos_token_id
        generation.update(
            **search,
            max_new_tokens=most + (forced is not None),
            no_repeat_ngram_size=decoding.no_repeat_ngram or None,
            suppress_tokens=[index for index in network.never_generated if index != forced],
        )
        model.generation_config = generation
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)


def typed_text(ours: Any, pair: Pair) -> str:
    """What a user of the exported tokenizer must give it for this input."""
    if isinstance(ours, SymbolTokenizer):
        tags = source_names(ours)[UNK + 1 :] if pair.features else []
        return (
            "".join(tags[ours.features.index(tag)] for tag in pair.features if tag in ours.features)
            + ours.prefix
            + pair.source
        )
    if not isinstance(ours, PretrainedTokenizer):
        return pair.source
    # Marian's tokenizer takes the target language from the text.
    return " ".join([*(tag for tag in _language_tags(ours) if tag.startswith(">>")), ours.source_text(pair)])


def _language_tags(ours: PretrainedTokenizer) -> list[str]:
    if not isinstance(ours.pieces, SlowPieces):
        return []
    return ours.pieces.original.convert_ids_to_tokens(ours.framing.source_head)


class PlainModel:
    """The folder, loaded and used as anyone would."""

    def __init__(self, folder: Path) -> None:
        with quietly():
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
            self.decoder_only = not transformers.AutoConfig.from_pretrained(folder).is_encoder_decoder
            self.auto_class = "AutoModelForCausalLM" if self.decoder_only else "AutoModelForSeq2SeqLM"
            self._model = getattr(transformers, self.auto_class).from_pretrained(folder)
        # Not every tokenizer skips the language tag that an output is made to start with.
        self.forced = int(self._model.generation_config.forced_bos_token_id is not None)

    def predict(self, texts: Sequence[str], **options: Any) -> list[str]:
        outputs = []
        for start in range(0, len(texts), _CHECKED_AT_ONCE):
            batch = list(texts[start : start + _CHECKED_AT_ONCE])
            inputs = self._tokenizer(batch, return_tensors="pt", padding=True, truncation=True)
            with quietly():
                ids = self._model.generate(**inputs, **options)[
                    :, inputs["input_ids"].shape[1] if self.decoder_only else 1 + self.forced :
                ]
            outputs += self._tokenizer.batch_decode(ids, skip_special_tokens=True)
        return outputs


def _model_of(network: Transformer, names: list[str], sources: list[str]) -> Any:
    """One tokenizer serves both sides there, so sources are renumbered to fit after the targets' ids."""
    shape, size = network.shape, network.vocabulary_size
    if shape.norm not in ("pre", "post"):
        raise UserError("not-exportable", "transformers has no class with pre-norm on one side only.", _OTHER_WAY)
    if shape.norm == "pre" and len(names) > size:
        message = "The pre-norm class of transformers, M2M100, has one vocabulary, and this model has two."
        raise UserError("not-exportable", message, _OTHER_WAY)
    options = _IDS | {
        **{f"{side}_layers": getattr(shape, f"{side}_layers") for side in ("encoder", "decoder")},
        **{f"{side}_attention_heads": shape.heads for side in ("encoder", "decoder")},
        **{f"{side}_ffn_dim": shape.ffn_width for side in ("encoder", "decoder")},
        **{f"{side}_layerdrop": 0.0 for side in ("encoder", "decoder")},
        **dict(zip(("dropout", "attention_dropout", "activation_dropout"), network.dropouts, strict=True)),
        "d_model": shape.width,
        "activation_function": shape.activation,
        "scale_embedding": True,
        "max_position_embeddings": 2048,
        "tie_word_embeddings": shape.tie == "all" and shape.norm == "pre",
    }
    if shape.norm == "pre":
        model, layout = (
            transformers.M2M100ForConditionalGeneration(transformers.M2M100Config(vocab_size=size, **options)),
            M2M100,
        )
    else:
        sizes = {"src_vocab_size": len(names), "tgt_vocab_size": size, "langs": ["source", "target"]}
        model, layout = transformers.FSMTForConditionalGeneration(transformers.FSMTConfig(**sizes, **options)), FSMT
    weights, rows = to_layout(network, layout), {name: index for index, name in enumerate(sources)}
    table = "model.encoder.embed_tokens.weight"
    weights[table] = weights[table][torch.tensor([rows.get(name, UNK) for name in names])]
    if shape.norm == "pre":
        weights["model.shared.weight"] = weights["model.decoder.embed_tokens.weight"]
    positions = {name: each for name, each in model.state_dict().items() if "embed_positions" in name}
    model.load_state_dict(weights | positions)
    return model


def _own_tokenizer(ours: Any, names: list[str], longest: int) -> Any:
    build = tokenizer_file.of_dictionaries if isinstance(ours, DictionaryTokenizer) else tokenizer_file.of_symbols
    # The unknown token has no role, or decoding would skip it in silence.
    roles = {"bos": names[BOS], "pad": names[PAD], "eos": names[EOS]}
    return _wrapped(tokenizer_file.with_frame(build(ours, names), [], [EOS]), roles, longest, "right")


def _pretrained_tokenizer(ours: PretrainedTokenizer, longest: int) -> Any:
    framing = ours.framing
    if isinstance(ours.pieces, FastPieces):
        backend = tokenizer_file.with_frame(ours.pieces.copy(), framing.source_head, framing.source_tail)
        return _wrapped(backend, framing.roles, longest, "right" if framing.decoder_prompt else "left")
    assert isinstance(ours.pieces, SlowPieces)
    tokenizer = ours.pieces.original
    if hasattr(tokenizer, "src_lang") and (tags := _language_tags(ours)):
        tokenizer.src_lang = tokenizer.init_kwargs["src_lang"] = tags[0].strip("_")
    return tokenizer


def _wrapped(backend: tokenizers.Tokenizer, roles: dict[str, str], longest: int, padding_side: str) -> Any:
    # The other roles may stand in text, where they must be neither split nor skipped.
    named = {f"{role}_token": token for role, token in roles.items() if role in ("bos", "pad", "eos", "unk")}
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        **named,
        model_max_length=longest,
        model_input_names=["input_ids", "attention_mask"],
        padding_side=padding_side,
        split_special_tokens=True,
        clean_up_tokenization_spaces=False,
    )
