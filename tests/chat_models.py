"""Tiny random models with chat templates, each in the manner of a published family."""

import string

import torch
import transformers as hf
from tiny_models import LLAMA, bpe

_ALTERNATING = (
    "{% set turns = messages[1:] if messages[0].role == 'system' else messages %}{% for m in turns %}"
    "{% if (m.role == 'user') != (loop.index0 % 2 == 0) %}{{ raise_exception('Roles must alternate') }}{% endif %}"
    "{% endfor %}"
)
_CHATML = "{% for m in messages %}<|im_start|>{{ m.role }}\nOPENING{{ m.content }}<|im_end|>\n{% endfor %}"
_CUE = "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
TEMPLATES = {
    "chatml": _CHATML.replace("OPENING", "") + _CUE,
    # A turn ends with a token that is not the tokenizer's end token, and texts are trimmed.
    "gemma": _ALTERNATING + "{{ bos_token }}" + _CHATML.replace("OPENING{{ m.content", "{{ m.content | trim") + _CUE,
    # The last answer begins with text that the question's frame lacks.
    "qwen3": _CHATML.replace("OPENING", "{{ '<think></think>' if loop.last and m.role == 'assistant' else '' }}")
    + _CUE,
    # These two mark spaces, so that a word's ids depend on what stands before it.
    "llama2": "{% for m in messages %}{{ ' ' ~ m.content ~ ' ' ~ eos_token if m.role == 'assistant' "
    "else bos_token ~ '[INST] ' ~ m.content ~ ' [/INST]' }}{% endfor %}",
    "zephyr": "{% for m in messages %}<|{{ m.role }}|>\n{{ m.content ~ eos_token }}\n{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>\n{% endif %}",
}


def save(name, folder, template=None):
    if not folder.exists():
        special = ["<s>", "</s>", "<unk>", "<|im_start|>", "<|im_end|>"]
        backend = bpe(special, byte_level=name not in ("llama2", "zephyr"), letters=string.printable)
        roles = {"bos_token": "<s>", "eos_token": "<|im_end|>" if name in ("chatml", "qwen3") else "</s>"}
        tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=backend, unk_token="<unk>", **roles)
        tokenizer.add_special_tokens({"extra_special_tokens": ["<|im_start|>", "<|im_end|>"]})
        tokenizer.chat_template = template or TEMPLATES[name]
        tokenizer.save_pretrained(folder)
        torch.manual_seed(0)
        config = hf.LlamaConfig(vocab_size=len(tokenizer), eos_token_id=tokenizer.eos_token_id, **LLAMA)
        hf.LlamaForCausalLM(config).save_pretrained(folder)
    return folder


def messages(*texts):
    """The user begins."""
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
