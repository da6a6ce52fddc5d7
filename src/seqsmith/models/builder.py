"""The one place that makes a run's tokenizer and network, for training and for use alike."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from seqsmith.data.fairseq.tokenizer import DictionaryTokenizer
from seqsmith.data.symbols import SymbolTokenizer
from seqsmith.data.tokenizer import Tokenizer
from seqsmith.findings import UserError, require_extra
from seqsmith.models.network import Network
from seqsmith.models.transformer.layers import Dropouts
from seqsmith.models.transformer.model import Transformer
from seqsmith.runs.folder import RunFolder
from seqsmith.settings.plan import Architecture
from seqsmith.settings.schema import TrainSettings

OURS, HUGGING_FACE = "transformer", "huggingface"


def load_tokenizer(folder: RunFolder) -> Tokenizer:
    ours = folder.record()["network"]["kind"] == OURS
    if not ours:
        require_extra("pretrained", "transformers", f"The run {folder.name}")
        from seqsmith.models.huggingface.tokenizer import PretrainedTokenizer
    try:
        if DictionaryTokenizer.lies_in(folder.tokenizer):
            return DictionaryTokenizer.load(folder.tokenizer)
        return SymbolTokenizer.load(folder.tokenizer) if ours else PretrainedTokenizer.load(folder.tokenizer)
    except Exception as error:  # the tokenizers library raises nothing narrower
        message = f"{folder.tokenizer} is damaged or missing."
        raise UserError("damaged-run", message, "Copy the run's whole folder again.") from error


def build_network(folder: RunFolder, settings: TrainSettings, tokenizer: Tokenizer, weights: Path | None) -> Network:
    """On the CPU, with a checkpoint's `weights`, or else with those that the run starts from."""
    facts = folder.record()["network"]
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed)
        if facts["kind"] == OURS:
            rates = settings.dropout, settings.attention_dropout, settings.activation_dropout
            network: Network = new_transformer(Architecture.of(settings), tokenizer, [rate or 0.0 for rate in rates])
            weights = weights or (folder.start_weights if facts.get("pretrained") else None)
        else:
            from seqsmith.models.huggingface.building import rebuild

            # A LoRA checkpoint holds only what is trained, on top of the start.
            whole, weights = (
                (folder.start_weights, weights) if settings.lora else (weights or folder.start_weights, None)
            )
            network = rebuild(folder.model, settings, tokenizer, read_weights(whole), facts)
    if weights:
        network.load_weights(read_weights(weights))
    if settings.activation_checkpointing:
        network.recompute_activations()
    return network


def new_transformer(shape: Architecture, tokenizer: Tokenizer, dropouts: Sequence[float] = ()) -> Transformer:
    network = Transformer(shape, len(tokenizer), Dropouts(*dropouts), tokenizer.source_size)
    network.never_generated = tokenizer.never_generated
    return network


def read_weights(file: Path) -> dict[str, Tensor]:
    try:
        # Copies, so that nothing keeps the file mapped once it is pruned.
        return {name: tensor.clone() for name, tensor in load_file(file).items()}
    except Exception as error:
        raise UserError(
            "damaged-run", f"{file} is damaged or missing.", "Copy the run's whole folder again."
        ) from error
