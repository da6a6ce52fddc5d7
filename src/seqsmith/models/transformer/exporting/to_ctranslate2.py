"""Our Transformer as a CTranslate2 model, layer by layer."""

from typing import Any

from ctranslate2.converters import Converter
from ctranslate2.specs import Activation, TransformerDecoderSpec, TransformerEncoderSpec, TransformerSpec
from torch import nn

from seqsmith.data.tokenizers.symbols import BOS, EOS, UNK
from seqsmith.data.tokenizers.tokenizer import Tokenizer
from seqsmith.models.transformer.exporting.names import source_names, target_names
from seqsmith.models.transformer.model import Transformer

_POSITIONS = 2048


class OwnConverter(Converter):  # type: ignore[misc]
    def __init__(self, network: Transformer, tokenizer: Tokenizer, longest: int) -> None:
        self._network, self._tokenizer, self._positions = network, tokenizer, max(_POSITIONS, 2 * longest + 16)

    def _load(self) -> Any:
        network, shape = self._network, self._network.shape
        activation = Activation.GELU if shape.activation == "gelu" else Activation.RELU
        options = {"activation": activation, "layernorm_embedding": bool(shape.embedding_norm)}
        encoder, decoder = (
            kind(side.layers, side.heads, side.is_pre_norm, **options)
            for kind, side in ((TransformerEncoderSpec, shape.encoder), (TransformerDecoderSpec, shape.decoder))
        )
        encoder.embeddings[0].weight, decoder.embeddings.weight = map(
            _array, (network.source_table.weight, network.embedding.weight)
        )
        decoder.projection.weight = _array(network.output_weight)
        for side, inputs, layers, norm in (
            (encoder, network.encoder_inputs, network.encoder, network.encoder_norm),
            (decoder, network.decoder_inputs, network.decoder, network.decoder_norm),
        ):
            side.position_encodings.encodings = _array(inputs.positions(self._positions, network.device))
            side.scale_embeddings = not shape.unscaled_embeddings
            if isinstance(inputs.norm, nn.LayerNorm):
                _set_norm(side.layernorm_embedding, inputs.norm)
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
