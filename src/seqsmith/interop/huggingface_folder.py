"""A folder that transformers, or peft, loads with no code of ours."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

from seqsmith.models.family import HuggingFaceForm, Prompt, StoredRun
from seqsmith.models.huggingface.loading import fetching, quietly
from seqsmith.models.huggingface.lora import with_plain_adapters
from seqsmith.models.network import Network
from seqsmith.spilled import in_blocks

_CHECKED_AT_ONCE = 16


def write_huggingface(run: StoredRun, network: Network, folder: Path, *, adapters: bool = False) -> HuggingFaceForm:
    limits, decoding = run.record.row_limits, run.decoding()
    most = min(
        decoding.max_length or max(run.record.length_cap.most, 2 * decoding.min_length),
        limits.target_room(limits.longest) - 1,
    )
    search = {"num_beams": decoding.beam, "length_penalty": decoding.length_penalty} if decoding.beam > 1 else {}
    with quietly():
        convert: Callable[..., HuggingFaceForm] = run.family.as_peft if adapters else run.family.as_huggingface
        form = convert(run, network, limits.source_room(most + 1))
        forced = form.model.generation_config.forced_bos_token_id
        form.model.generation_config.update(
            **search,
            max_new_tokens=most + (forced is not None),
            no_repeat_ngram_size=decoding.no_repeat_ngram or None,
            min_new_tokens=decoding.min_length + (forced is not None) if decoding.min_length else None,
            repetition_penalty=decoding.repetition_penalty if decoding.repetition_penalty > 1 else None,
            suppress_tokens=[index for index in network.never_generated if index != forced],
        )
        form.model.save_pretrained(folder)
        form.tokenizer.save_pretrained(folder)
    return form


class PlainModel:
    """The folder, loaded and used as anyone would."""

    def __init__(self, folder: Path, *, decoder_only: bool, adapters: bool) -> None:
        self.decoder_only = decoder_only
        self.auto_class = f"Auto{'Peft' * adapters}ModelFor{'CausalLM' if decoder_only else 'Seq2SeqLM'}"
        with quietly():
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
            self._model = self._with_its_base(folder) if adapters else self._whole(folder)
        # Not every tokenizer skips the language tag that an output is made to start with.
        self.forced = int(self._model.generation_config.forced_bos_token_id is not None)
        # What it takes to read text as the run does, where the tokenizer is set up for a chat template.
        self.reading = {"split_special_tokens": True} if self._tokenizer.chat_template else {}

    def encode(self, prompt: Prompt) -> list[int]:
        if isinstance(prompt, str):
            return self._tokenizer(prompt, truncation=True, **self.reading)["input_ids"]
        with quietly():
            return self._tokenizer.apply_chat_template(prompt, add_generation_prompt=True)["input_ids"]

    def finds_special_token(self, text: str) -> bool:
        return any(token in text for token in self._tokenizer.all_special_tokens)

    def predict(self, sources: Sequence[list[int]], **options: Any) -> list[str]:
        outputs = []
        for block in in_blocks(sources, _CHECKED_AT_ONCE):
            with quietly():
                inputs = self._tokenizer.pad({"input_ids": block}, return_tensors="pt")
                ids = self._model.generate(**inputs, **options)
            start = inputs["input_ids"].shape[1] if self.decoder_only else 1 + self.forced
            outputs += self._tokenizer.batch_decode(ids[:, start:], skip_special_tokens=True)
        return outputs

    def _whole(self, folder: Path) -> Any:
        return getattr(transformers, self.auto_class).from_pretrained(folder, use_kernels=False)

    def _with_its_base(self, folder: Path) -> Any:
        import peft

        config = with_plain_adapters(peft.LoraConfig.from_pretrained(str(folder)))
        with fetching("model", config.base_model_name_or_path, "The adapters are checked on it. "):
            options = {"config": config, "dtype": torch.float32, "use_kernels": False}
            model = getattr(peft, self.auto_class).from_pretrained(str(folder), **options).merge_and_unload()
        model.generation_config = transformers.GenerationConfig.from_pretrained(folder)
        return model
