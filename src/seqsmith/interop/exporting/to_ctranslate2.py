"""A CTranslate2 model: ours layer by layer, and a pretrained one through CTranslate2's own converter."""

from pathlib import Path
from typing import Any

from ctranslate2.converters import Converter, TransformersConverter
from ctranslate2.specs import Activation, TransformerDecoderSpec, TransformerEncoderSpec, TransformerSpec
from torch import nn

from seqsmith.data.symbols import BOS, EOS, UNK
from seqsmith.data.tokenizer import Tokenizer
from seqsmith.findings import UserError
from seqsmith.interop.exporting.names import source_names, target_names
from seqsmith.models.transformer.model import Transformer

_POSITIONS = 2048


class OwnConverter(Converter):  # type: ignore[misc]
    def __init__(self, network: Transformer, tokenizer: Tokenizer, longest: int) -> None:
        self._network, self._tokenizer, self._positions = network, tokenizer, max(_POSITIONS, 2 * longest + 16)

    def _load(self) -> Any:
        network, shape = self._network, self._network.shape
        activation = Activation.GELU if shape.activation == "gelu" else Activation.RELU
        encoder = TransformerEncoderSpec(
            shape.encoder_layers, shape.heads, shape.encoder_is_pre_norm, activation=activation
        )
        decoder = TransformerDecoderSpec(
            shape.decoder_layers, shape.heads, shape.decoder_is_pre_norm, activation=activation
        )
        encoder.embeddings[0].weight, decoder.embeddings.weight = map(
            _array, (network.source_table.weight, network.embedding.weight)
        )
        decoder.projection.weight = _array(network.output_weight)
        for side, layers, norm in (
            (encoder, network.encoder, network.encoder_norm),
            (decoder, network.decoder, network.decoder_norm),
        ):
            side.position_encodings.encodings = _array(network.positions(self._positions)[: self._positions])
            if isinstance(norm, nn.LayerNorm):
                _set_norm(side.layer_norm, norm)
            for spec, layer in zip(side.layer, layers, strict=True):
                _set_layer(spec, layer)
        model, targets = TransformerSpec(encoder, decoder), target_names(self._tokenizer)
        model.register_source_vocabulary(source_names(self._tokenizer))
        model.register_target_vocabulary(targets)
        model.config.bos_token, model.config.unk_token = targets[BOS], targets[UNK]
        model.config.eos_token = model.config.decoder_start_token = targets[EOS]
        return model


class _PretrainedConverter(TransformersConverter):  # type: ignore[misc]
    """Fills in what CTranslate2's converter expects of the usual checkpoints, and ours may lack."""

    def load_model(self, *arguments: Any, **options: Any) -> Any:
        model = super().load_model(*arguments, **options)
        if model.config.model_type == "bart":
            model.config.normalize_before = False
        self._rows = len(model.get_input_embeddings().weight)
        return model

    def load_tokenizer(self, *arguments: Any, **options: Any) -> Any:
        tokenizer = super().load_tokenizer(*arguments, **options)
        tokenizer.bos_token, tokenizer.unk_token = (
            each or tokenizer.eos_token for each in (tokenizer.bos_token, tokenizer.unk_token)
        )
        ids: dict[str, int] = {}
        for index, name in enumerate(tokenizer.convert_ids_to_tokens(list(range(self._rows)))):
            ids[f"<unused-{index}>" if name is None or name in ids else name] = index
        tokenizer.get_vocab, tokenizer.num_madeup_words = lambda: ids, 0
        return tokenizer


def convert_pretrained(huggingface: Path, model_type: str, folder: Path, quantization: str | None) -> None:
    from seqsmith.models.huggingface.loading import quietly

    try:
        with quietly():
            _PretrainedConverter(str(huggingface)).convert(str(folder), quantization=quantization)
    except (ValueError, KeyError, AttributeError, TypeError, NotImplementedError) as error:
        reason = (
            "it has no converter for them"
            if "No conversion is registered" in str(error)
            else f"{type(error).__name__}: {error}"
        )
        message = f"CTranslate2 cannot take this {model_type} model: {reason.splitlines()[0].rstrip('.')}."
        raise UserError("not-exportable", message, "--to huggingface takes it.") from error


def _set_layer(spec: Any, layer: Any) -> None:
    blocks = [
        (spec.self_attention, spec.self_attention.linear, layer.attention, layer.attention_norm),
        (spec.ffn, [spec.ffn.linear_0, spec.ffn.linear_1], layer.feed_forward, layer.feed_forward_norm),
    ]
    if hasattr(layer, "cross_attention"):
        blocks.append((spec.attention, spec.attention.linear, layer.cross_attention, layer.cross_attention_norm))
    # CTranslate2 fuses the projections just as we do, and in the same order.
    for block, linears, module, norm in blocks:
        _set_norm(block.layer_norm, norm)
        for theirs, ours in zip(linears, module.children(), strict=True):
            theirs.weight, theirs.bias = _array(ours.weight), _array(ours.bias)


def _set_norm(spec: Any, norm: nn.LayerNorm) -> None:
    spec.gamma, spec.beta = _array(norm.weight), _array(norm.bias)


def _array(tensor: Any) -> Any:
    return tensor.detach().numpy().copy()
