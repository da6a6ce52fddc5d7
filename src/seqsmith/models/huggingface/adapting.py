"""Make a model agree with its tokenizer."""

import re
from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch import nn

from seqsmith.models.embeddings import fresh_rows
from seqsmith.models.huggingface.tokenizer import PretrainedTokenizer

_DROPOUT_KEY = re.compile(r"(?!classifier|summary|final).*(dropout|pdrop|dropout_rate|layerdrop)")


def set_special_ids(config: Any, tokenizer: PretrainedTokenizer) -> dict[str, int | None]:
    roles, prompt = tokenizer.role_ids, tokenizer.framing.decoder_prompt
    ids = {f"{role}_token_id": roles.get(role) for role in ("bos", "pad")}
    ids["eos_token_id"] = tokenizer.end_id
    if prompt:
        ids["decoder_start_token_id"] = prompt[0]
    for name, value in ids.items():
        setattr(config, name, value)
    return ids


def neutral_generation_config(config: Any, tokenizer: PretrainedTokenizer) -> Any:
    """None of the beams, penalties and lengths that checkpoints carry: only the ids."""
    prompt = tokenizer.framing.decoder_prompt
    forced = {"forced_bos_token_id": prompt[1]} if len(prompt) > 1 else {}
    return transformers.GenerationConfig(**set_special_ids(config, tokenizer), **forced)


def set_dropout(config: Any, rate: float) -> None:
    for name, value in vars(config).items():
        if _DROPOUT_KEY.fullmatch(name) and isinstance(value, int | float):
            setattr(config, name, min(value, rate) if "layerdrop" in name else rate)


def restore_dropout(config: Any, original: Any) -> None:
    """A run's dropout suits its own budget, so it is not handed on with the model."""
    config.update({name: value for name, value in vars(original).items() if _DROPOUT_KEY.fullmatch(name)})


def token_tables(model: Any) -> list[torch.Tensor]:
    """Each distinct matrix that has a row for each token: the embeddings, and the output head if it is apart."""
    size = len(model.get_input_embeddings().weight)
    head = model.get_output_embeddings()
    modules = [each for each in model.modules() if isinstance(each, nn.Embedding) and _embeds_tokens(each, model, size)]
    return list({id(module.weight): module.weight for module in [*modules, head]}.values())


def _embeds_tokens(module: nn.Embedding, model: Any, size: int) -> bool:
    stacks = [model, model.get_encoder(), model.get_decoder()] if model.config.is_encoder_decoder else [model]
    return len(module.weight) == size and any(stack.get_input_embeddings() is module for stack in stacks)


@torch.no_grad()
def grow_embeddings(model: Any, size: int, new_ids: Sequence[int], old_ids: Sequence[int]) -> None:
    """Make room for `size` tokens, never shrinking, and give the new ones embeddings of their own.

    The tables grow in place. `resize_token_embeddings` would tie the head again, and so lose the separate one of mT5.
    """
    rows = len(model.get_input_embeddings().weight)
    extra = max(0, size - rows)
    tables = token_tables(model)
    for table in tables:
        table.data = torch.cat([table.data, table.new_zeros(extra, table.shape[1])])
        table[list(new_ids)] = fresh_rows(table[list(old_ids)], len(new_ids))
    for module in model.modules():
        if any(getattr(module, "weight", None) is table for table in tables):
            setattr(module, "num_embeddings" if isinstance(module, nn.Embedding) else "out_features", rows + extra)
    for bias in (getattr(model.get_output_embeddings(), "bias", None), getattr(model, "final_logits_bias", None)):
        if bias is not None:
            bias.data = nn.functional.pad(bias.data, (0, extra))
    set_vocabulary_size(model.config, rows + extra)


def set_vocabulary_size(config: Any, size: int) -> None:
    for name in ("vocab_size", "decoder_vocab_size"):
        if hasattr(config.get_text_config(), name):
            setattr(config.get_text_config(), name, size)
