"""Hugging Face models as a family. Every run imports this file, so transformers is imported only in its methods."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from seqsmith.data.tokenizers.tokenizer import Tokenizer
from seqsmith.findings import Notify
from seqsmith.libraries import require_extra
from seqsmith.models.family import Family, HuggingFaceForm, StoredRun
from seqsmith.models.network import Network
from seqsmith.models.start import TextStart
from seqsmith.models.tensor_files import read_weights
from seqsmith.planning.recipe import Outlook
from seqsmith.runs.checkpoints import Checkpoint
from seqsmith.settings.schema import TrainSettings


class HuggingFaceFamily(Family):
    name, title = "huggingface", "a Hugging Face model"

    def start(self, settings: TrainSettings, notify: Notify, hint: str = "") -> TextStart:
        """`hint` says what else the name may have meant."""
        name = str(settings.model)
        require_extra("pretrained", "transformers", f"{hint}--model {name}")
        from seqsmith.models.huggingface.starts import FromConfig, FromHuggingFace

        if (path := Path(name).expanduser()).is_file():
            return FromConfig(settings, notify, self.name, path)
        return FromHuggingFace(settings, notify, self.name, str(path) if path.exists() else name, hint)

    def start_from(
        self, parent: StoredRun, checkpoint: Checkpoint, settings: TrainSettings, notify: Notify
    ) -> TextStart:
        require_extra("pretrained", "transformers", f"--model {settings.model}")
        from seqsmith.models.huggingface.starts import FromHuggingFaceRun

        return FromHuggingFaceRun(settings, notify, parent, checkpoint)

    def tune(self, outlook: Outlook) -> dict[str, Any]:
        settings, profile = outlook.workload.settings, outlook.profile
        if profile.weight_scale is None:
            return {"lr": outlook.rate(settings.optimizer or "muon") / 2}  # it may be post-norm, which is less stable
        # A step should move a weight by about a thousandth of its size, and T5's are several times BART's.
        rate = max(1e-3 * profile.weight_scale, 0.06 / profile.width, 1e-3 if settings.lora else 0)
        # The model keeps its own dropout, and nothing pulls it away from what it knows.
        gentle = {"dropout": None, "label_smoothing": 0.0, "weight_decay": 0.0}
        # Until a row comes twice there is nothing to overfit: dropout slows learning, and an average gains nothing.
        brief = {"dropout": 0.0, "average": False} if outlook.epochs <= 1 else {}
        return {"optimizer": "adamw", "lr": min(3e-3, rate)} | gentle | brief

    def load_tokenizer(self, folder: Path) -> Tokenizer:
        require_extra("pretrained", "transformers", f"The run {folder.parent.resolve().name}")
        from seqsmith.models.huggingface.tokenizer import PretrainedTokenizer

        return PretrainedTokenizer.load(folder)

    def build(self, run: StoredRun, weights: Path | None) -> Network:
        tokenizer = run.tokenizer  # first, since it says so if transformers is missing
        from seqsmith.models.huggingface.building import rebuild

        # A LoRA checkpoint holds only what is trained, on top of the start.
        whole = weights if weights and not run.settings.lora else run.folder.start_weights
        network = rebuild(run.folder.model, run.settings, tokenizer, read_weights(whole), run.record.network)
        if weights and run.settings.lora:
            network.load_weights(read_weights(weights))
        return network

    def describe(self, run: StoredRun) -> str:
        return str(run.record.network.type)

    def network_in_words(self, run: StoredRun) -> str:
        form = "a decoder-only" if run.record.row_limits.decoder_only else "an encoder-decoder"
        return f"{form} network of the type {self.describe(run)} in Transformers [@wolf2020transformers]"

    def units_in_words(self, run: StoredRun) -> str:
        whose = "the pretrained model's tokenizer"
        if run.training.parent:
            whose = "the tokenizer of the run that it started from"
        elif name := run.settings.tokenizer:
            whose = f"the tokenizer {Path(name).name}"
        elif run.settings.vocab_size:  # which only a tokenizer that was learned here has
            whose = "byte-pair encoding [@sennrich2016neural] over bytes, learned from the training rows"
        sentence = f"Text was cut into tokens by {whose}"
        if run.settings.speaker_tokens:
            return f"{sentence}, and each turn began with its speaker's token."
        return sentence + (", within the model's chat template." if run.settings.chat_template else ".")

    def base_model(self, settings: TrainSettings) -> str | None:
        return Path(settings.model or "").name

    def as_huggingface(self, run: StoredRun, network: Network, longest_source: int) -> HuggingFaceForm:
        from seqsmith.models.huggingface.adapting import restore_dropout
        from seqsmith.models.huggingface.exporting import huggingface_form
        from seqsmith.models.huggingface.loading import stored_config

        form = huggingface_form(network, run.tokenizer, longest_source)
        restore_dropout(form.model.config, stored_config(run.folder.model / "config.json"))
        return form

    def as_peft(self, run: StoredRun, network: Network, longest_source: int) -> HuggingFaceForm:
        from seqsmith.models.huggingface.adapters_folder import base_of
        from seqsmith.models.huggingface.exporting import peft_form

        return peft_form(network, run.tokenizer, longest_source, base_of(run))

    def load_export(self, run: StoredRun, folder: Path) -> Network:
        tokenizer = run.tokenizer  # first, since it says so if transformers is missing
        from seqsmith.models.huggingface.adapters_folder import load_adapters
        from seqsmith.models.huggingface.building import load_merged

        if not (folder / "adapter_config.json").exists():
            return load_merged(folder, tokenizer, run.record.network)
        require_extra("lora", "peft", f"The export {folder}")
        return load_adapters(run, folder)

    def untuned(self, name: str, like: StoredRun | None, notify: Notify) -> StoredRun:
        require_extra("pretrained", "transformers", f"{name} is not a run. As a Hugging Face model, it")
        from seqsmith.models.huggingface.untuned import fetch_untuned

        return fetch_untuned(name, self, like, notify)

    def ctranslate2_converter(self, run: StoredRun, network: Network, as_huggingface: Callable[[], Path]) -> Any:
        from seqsmith.models.huggingface.to_ctranslate2 import PretrainedConverter

        return PretrainedConverter(as_huggingface(), run.record.network.type)
