"""A LoRA run's adapters as a folder that peft loads on top of the model that they were trained on."""

from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import try_to_load_from_cache

from seqsmith.findings import UserError
from seqsmith.models.family import StoredRun
from seqsmith.models.huggingface import loading
from seqsmith.models.huggingface.adapting import grow_embeddings
from seqsmith.models.huggingface.lora import add_adapters
from seqsmith.models.huggingface.network import PretrainedNetwork
from seqsmith.models.huggingface.tokenizer import PretrainedTokenizer
from seqsmith.models.tensor_files import read_weights, write_tensors

_WEIGHTS = "adapter_model.safetensors"


@dataclass(frozen=True)
class Adapters:
    """It is saved as a model is."""

    network: PretrainedNetwork
    base: str
    generation_config: Any

    def save_pretrained(self, folder: Path) -> None:
        model = self.network.model
        config = copy(model.peft_config["default"])
        config.task_type = "SEQ_2_SEQ_LM" if model.config.is_encoder_decoder else "CAUSAL_LM"
        config.base_model_name_or_path, config.inference_mode = self.base, True
        config.save_pretrained(folder)
        self.generation_config.save_pretrained(folder)
        write_tensors({_peft_name(name): each for name, each in self.network.weights().items()}, folder / _WEIGHTS)


def base_of(run: StoredRun) -> str:
    if not run.settings.lora or run.training.parent:
        reason = "on another run" if run.settings.lora else "without --lora"
        message = f"peft takes adapters for a Hugging Face model, and {run.folder.name} was trained {reason}."
        raise UserError("not-exportable", message, "--to huggingface takes it.")
    path = Path(name := str(run.settings.model)).expanduser()
    return str(path.resolve()) if path.exists() else name


def load_adapters(run: StoredRun, folder: Path) -> PretrainedNetwork:
    """On the model that the folder's adapter_config.json names, as peft would."""
    import peft

    tokenizer, facts = run.tokenizer, run.record.network
    assert isinstance(tokenizer, PretrainedTokenizer)
    with loading.fetching("adapters", str(folder), "Export them again."):
        name = str(peft.LoraConfig.from_pretrained(str(folder)).base_model_name_or_path)
    base = _on_this_machine(name, folder)
    config = loading.fetch_config(base, f"The adapters in {folder} need it. ")
    model = loading.fetch_model(base, config, lambda _: None)
    if facts.new_ids:
        grow_embeddings(model, len(tokenizer), facts.new_ids, range(len(model.get_input_embeddings().weight)))
    network = PretrainedNetwork(model, tokenizer, facts.plain)
    add_adapters(model, run.settings, facts.new_ids)
    network.adapters_only = True
    names = {_peft_name(name): name for name in network.weights()}
    network.load_weights({names.get(name, name): each for name, each in read_weights(folder / _WEIGHTS).items()})
    return network


def _on_this_machine(base: str, adapters: Path) -> str:
    """A folder that someone else made must not make us download what it names."""
    if Path(base).is_dir():
        return base
    with suppress(ValueError):  # no name of the Hub's
        if isinstance(config := try_to_load_from_cache(base, "config.json"), str):
            return str(Path(config).parent)
    message = f"The adapters in {adapters} need the model {base}, which is not on this machine."
    fix = "Get it with `hf download`, or put its folder under base_model_name_or_path in adapter_config.json."
    raise UserError("model-unavailable", message, fix)


def _peft_name(name: str) -> str:
    return f"base_model.model.{name.replace('.default.', '.')}"
