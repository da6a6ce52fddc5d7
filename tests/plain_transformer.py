"""Our Transformer's function, written the plain padded way with `torch.nn.Transformer`, as the judge."""

import math

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from seqsmith.data.tokenizers.symbols import EOS, PAD


def positions(length, width):
    half = width // 2
    angles = [[(place + 2) / 10000 ** (index / (half - 1)) for index in range(half)] for place in range(length)]
    return torch.tensor([[*map(math.sin, row), *map(math.cos, row)] for row in angles])


def padded(rows):
    return pad_sequence([torch.from_numpy(ids) for ids in rows.split(rows.ids)], True, PAD)


def plain_logits(model, batch):
    """The logits of the real target tokens. Gradients reach `model`'s own parameters."""
    shape = model.shape
    sizes = shape.width, shape.heads, shape.ffn_width, 0.0
    options = {"batch_first": True, "norm_first": True}
    encoder_layer, decoder_layer = (
        nn.TransformerEncoderLayer(*sizes, **options),
        nn.TransformerDecoderLayer(*sizes, **options),
    )
    sources, targets = padded(batch.sources), padded(batch.targets)
    previous = torch.cat([torch.full((len(targets), 1), EOS), targets[:, :-1]], dim=1)

    def embed(ids):
        return model.embedding.weight[ids] * shape.width**0.5 + positions(ids.shape[1], shape.width)

    memory = embed(sources)
    for layer in model.encoder:
        masks = {"src_key_padding_mask": sources == PAD}
        memory = torch.func.functional_call(encoder_layer, _weights(layer), memory, masks, strict=True)
    memory, hidden = model.encoder_norm(memory), embed(previous)
    for layer in model.decoder:
        causal = nn.Transformer.generate_square_subsequent_mask(hidden.shape[1])
        masks = {"tgt_mask": causal, "memory_key_padding_mask": sources == PAD}
        hidden = torch.func.functional_call(decoder_layer, _weights(layer), (hidden, memory), masks, strict=True)
    return (model.decoder_norm(hidden) @ model.embedding.weight.T)[targets != PAD]


def _weights(layer):
    cross = getattr(layer, "cross_attention", None)
    norms = [layer.attention_norm, *([layer.cross_attention_norm] if cross else []), layer.feed_forward_norm]
    weights = {}
    for part in ("weight", "bias"):
        modules = {
            "self_attn.in_proj_": layer.attention.query_key_value,
            "self_attn.out_proj.": layer.attention.output,
            "linear1.": layer.feed_forward.expand,
            "linear2.": layer.feed_forward.output,
        } | {f"norm{number}.": norm for number, norm in enumerate(norms, 1)}
        if cross:
            modules["multihead_attn.out_proj."] = cross.output
            weights[f"multihead_attn.in_proj_{part}"] = torch.cat(
                [getattr(cross.query, part), getattr(cross.key_value, part)]
            )
        weights |= {name + part: getattr(module, part) for name, module in modules.items()}
    return weights
