"""A Hugging Face network and its tokenizer, in the form that loads with no code of ours."""

from collections.abc import Sequence
from typing import Any

import tokenizers
import transformers

from seqsmith.data.tokenizers.tokenizer import Tokenizer
from seqsmith.models.family import HuggingFaceForm
from seqsmith.models.huggingface.adapters_folder import Adapters
from seqsmith.models.huggingface.adapting import neutral_generation_config
from seqsmith.models.huggingface.chat_form import ChatForm
from seqsmith.models.huggingface.lora import merge_adapters
from seqsmith.models.huggingface.network import PretrainedNetwork
from seqsmith.models.huggingface.pieces import FastPieces, SlowPieces
from seqsmith.models.huggingface.tokenizer import PretrainedTokenizer
from seqsmith.models.network import Network


def huggingface_form(network: Network, ours: Tokenizer, longest: int) -> HuggingFaceForm:
    """LoRA adapters are merged into the network itself, which computes the same afterwards."""
    assert isinstance(network, PretrainedNetwork) and isinstance(ours, PretrainedTokenizer)
    if network.adapters_only:
        merge_adapters(network.model)
        network.adapters_only = False
    network.model.generation_config = neutral_generation_config(network.model.config, ours)
    return _form_of(network.model, ours, longest)


def peft_form(network: Network, ours: Tokenizer, longest: int, base: str) -> HuggingFaceForm:
    assert isinstance(network, PretrainedNetwork) and isinstance(ours, PretrainedTokenizer)
    return _form_of(Adapters(network, base, neutral_generation_config(network.model.config, ours)), ours, longest)


def _form_of(model: Any, ours: PretrainedTokenizer, longest: int) -> HuggingFaceForm:
    if ours.framing.chat:
        return HuggingFaceForm(
            model, _chat_tokenizer(ours, ours.framing.chat, longest), ours.messages, ours.bare_answer
        )
    # Marian's tokenizer takes the target language from the text.
    tags = [tag for tag in _language_tags(ours) if tag.startswith(">>")]
    return HuggingFaceForm(
        model, _pretrained_tokenizer(ours, longest), lambda pair: " ".join([*tags, ours.source_text(pair)])
    )


def _language_tags(ours: PretrainedTokenizer) -> list[str]:
    if not isinstance(ours.pieces, SlowPieces):
        return []
    return ours.pieces.original.convert_ids_to_tokens(ours.framing.source_head)


def _pretrained_tokenizer(ours: PretrainedTokenizer, longest: int) -> Any:
    framing = ours.framing
    if isinstance(ours.pieces, FastPieces):
        backend = with_frame(ours.pieces.copy(), framing.source_head, framing.source_tail)
        tokenizer = wrapped_tokenizer(backend, framing.roles, longest, _padding_side(ours))
        return _with_template(tokenizer, ours.chat_template) if ours.chat_template else tokenizer
    assert isinstance(ours.pieces, SlowPieces)
    tokenizer = ours.pieces.original
    if hasattr(tokenizer, "src_lang") and (tags := _language_tags(ours)):
        tokenizer.src_lang = tokenizer.init_kwargs["src_lang"] = tags[0].strip("_")
    return tokenizer


def _chat_tokenizer(ours: PretrainedTokenizer, chat: ChatForm, longest: int) -> Any:
    """Its template holds the run's system prompt, and finds the special tokens under the names that it found here."""
    if isinstance(ours.pieces, FastPieces):
        roles = {role: ours.framing.roles[role] for role in ("eos", "pad")}
        tokenizer = wrapped_tokenizer(ours.pieces.copy(), roles, longest, _padding_side(ours))
    else:
        tokenizer = _pretrained_tokenizer(ours, longest)
    for name, token in chat.variables.items():
        if token not in ours.framing.in_text:
            setattr(tokenizer, name, token)
    special = [token for token in tokenizer.added_tokens_decoder.values() if token.special]
    tokenizer.add_special_tokens({"extra_special_tokens": special}, replace_extra_special_tokens=False)
    others = ours.chat_template if isinstance(ours.chat_template, dict) else {}
    return _with_template(tokenizer, others | {"default": chat.whole_template} if others else chat.whole_template)


def _with_template(tokenizer: Any, template: str | dict[str, str]) -> Any:
    """A template writes its special tokens as text, so there they must be read as tokens."""
    tokenizer.chat_template = template
    tokenizer.split_special_tokens = tokenizer.init_kwargs["split_special_tokens"] = False
    return tokenizer


def _padding_side(ours: PretrainedTokenizer) -> str:
    return "right" if ours.framing.decoder_prompt else "left"


def wrapped_tokenizer(backend: tokenizers.Tokenizer, roles: dict[str, str], longest: int, padding_side: str) -> Any:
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


def with_frame(result: tokenizers.Tokenizer, head: Sequence[int], tail: Sequence[int]) -> tokenizers.Tokenizer:
    """Have it put these ids round every text."""
    frame = {f"frame{index}": index for index in (*head, *tail)}
    template = [*(f"frame{index}" for index in head), "$A", *(f"frame{index}" for index in tail)]
    tokens = [{"id": name, "ids": [index], "tokens": [result.id_to_token(index)]} for name, index in frame.items()]
    result.post_processor = tokenizers.processors.TemplateProcessing(single=template, special_tokens=tokens)
    return result
