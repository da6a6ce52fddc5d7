"""A folder that `AutoTokenizer` and `AutoModelForSeq2SeqLM` or `AutoModelForCausalLM` load with no code of ours."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import transformers

from seqsmith.models.family import HuggingFaceForm, StoredRun
from seqsmith.models.huggingface.loading import quietly
from seqsmith.models.network import Network

_CHECKED_AT_ONCE = 16


def write_huggingface(run: StoredRun, network: Network, folder: Path) -> HuggingFaceForm:
    limits, decoding = run.record.row_limits, run.decoding()
    most = min(decoding.max_length or run.record.length_cap.most, limits.target_room(limits.longest) - 1)
    search = {"num_beams": decoding.beam, "length_penalty": decoding.length_penalty} if decoding.beam > 1 else {}
    with quietly():
        form = run.family.as_huggingface(run, network, limits.source_room(most + 1))
        forced = form.model.generation_config.forced_bos_token_id
        form.model.generation_config.update(
            **search,
            max_new_tokens=most + (forced is not None),
            no_repeat_ngram_size=decoding.no_repeat_ngram or None,
            suppress_tokens=[index for index in network.never_generated if index != forced],
        )
        form.model.save_pretrained(folder)
        form.tokenizer.save_pretrained(folder)
    return form


class PlainModel:
    """The folder, loaded and used as anyone would."""

    def __init__(self, folder: Path) -> None:
        with quietly():
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
            self.decoder_only = not transformers.AutoConfig.from_pretrained(folder).is_encoder_decoder
            self.auto_class = "AutoModelForCausalLM" if self.decoder_only else "AutoModelForSeq2SeqLM"
            self._model = getattr(transformers, self.auto_class).from_pretrained(folder, use_kernels=False)
        # Not every tokenizer skips the language tag that an output is made to start with.
        self.forced = int(self._model.generation_config.forced_bos_token_id is not None)
        # What it takes to read text as the run does, where the tokenizer is set up for a chat template.
        self.reading = {"split_special_tokens": True} if self._tokenizer.chat_template else {}

    def predict(self, texts: Sequence[str], **options: Any) -> list[str]:
        outputs = []
        for start in range(0, len(texts), _CHECKED_AT_ONCE):
            batch = list(texts[start : start + _CHECKED_AT_ONCE])
            inputs = self._tokenizer(batch, return_tensors="pt", padding=True, truncation=True, **self.reading)
            with quietly():
                ids = self._model.generate(**inputs, **options)[
                    :, inputs["input_ids"].shape[1] if self.decoder_only else 1 + self.forced :
                ]
            outputs += self._tokenizer.batch_decode(ids, skip_special_tokens=True)
        return outputs
