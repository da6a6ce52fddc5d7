"""A Hugging Face model for CTranslate2, through its own converter."""

from pathlib import Path
from typing import Any

from ctranslate2.converters import TransformersConverter

from seqsmith.findings import UserError
from seqsmith.models.huggingface.loading import quietly


class PretrainedConverter(TransformersConverter):  # type: ignore[misc]
    """Fills in what CTranslate2's converter expects of the usual checkpoints, and ours may lack."""

    def __init__(self, folder: Path, model_type: str | None) -> None:
        super().__init__(str(folder))
        self._type = model_type

    def convert(self, folder: str, quantization: str | None) -> None:
        try:
            with quietly():
                super().convert(folder, quantization=quantization)
        except (ValueError, KeyError, AttributeError, TypeError, NotImplementedError) as error:
            unknown = "No conversion is registered" in str(error)
            reason = "it has no converter for them" if unknown else f"{type(error).__name__}: {error}"
            message = f"CTranslate2 cannot take this {self._type} model: {reason.splitlines()[0].rstrip('.')}."
            raise UserError("not-exportable", message, "--to huggingface takes it.") from error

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
