"""Our Transformer as a family: its recipe, its network and its exports."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from seqsmith.data.tokenizers.tokenizer import Tokenizer
from seqsmith.findings import counted
from seqsmith.libraries import require_extra
from seqsmith.models.family import HuggingFaceForm, StoredRun, not_exportable
from seqsmith.models.native import NativeFamily
from seqsmith.models.network import Network
from seqsmith.models.transformer.layers import Dropouts
from seqsmith.models.transformer.model import Transformer
from seqsmith.models.transformer.sizes import (
    LARGE_VOCABULARY,
    SIZES,
    plan_architecture,
    plan_shortlist,
    profile_of,
    require_possible,
)
from seqsmith.planning.recipe import Outlook, between
from seqsmith.planning.workload import Workload
from seqsmith.runs.record import Profile
from seqsmith.settings.plan import Architecture
from seqsmith.settings.schema import TrainSettings

_LONGEST_TO_JOIN = 64  # tokens in an average row
_NORMS = {
    "pre": "layer normalization before each block",
    "post": "layer normalization after each block",
    "pre-post": "layer normalization before each encoder block and after each decoder block",
    "post-pre": "layer normalization after each encoder block and before each decoder block",
}
_TIES = {"all": "all embeddings tied", "decoder": "the decoder's embeddings tied", "none": "no tied embeddings"}
_DEPARTURES = {
    "encoder_positions": "learned positions in the encoder",
    "decoder_positions": "learned positions in the decoder",
    "embedding_norm": "layer normalization of the embeddings",
    "unscaled_embeddings": "unscaled embeddings",
}


class TransformerFamily(NativeFamily):
    name, title = "transformer", "seqsmith's own Transformer"
    presets = (None, *SIZES)
    shape_settings = tuple(Architecture.__dataclass_fields__)
    own_settings = (
        "attention_dropout",
        "activation_dropout",
        "join_rows",
        "shortlist",
        "label_smoothing",
        "activation_checkpointing",
    )
    tables = ("embedding.weight", "source_embedding.weight", "head")

    def plan_shape(self, workload: Workload, vocab_size: int) -> dict[str, Any]:
        size, shape = plan_architecture(workload.settings, workload, vocab_size)
        return {"model": size, **asdict(shape), "shortlist": plan_shortlist(workload, vocab_size)}

    def profile(self, settings: TrainSettings, vocab_size: int) -> Profile:
        require_possible(shape := Architecture.of(settings))
        return profile_of(shape, vocab_size, settings.shortlist)

    def tune(self, outlook: Outlook) -> dict[str, Any]:
        settings = outlook.workload.settings
        # The one replaces the other, so a config that gives --join-rows, as every run's does, repeats its run.
        stems = settings.made_up_stems
        if stems is None and settings.join_rows is None:
            stems = outlook.made_up_stems(most=0.9)
        joined = _joined_share(outlook) * (not stems) if settings.join_rows is None else settings.join_rows
        rate = outlook.rate(settings.optimizer or "muon")
        has_large_random_table = outlook.profile.weight_scale is None and outlook.profile.vocab_size >= LARGE_VOCABULARY
        # Enough to wipe out the first weights, which rare tokens would otherwise keep.
        forgetting = min(0.35, 3 / ((settings.lr or rate) * outlook.steps)) if has_large_random_table else 0
        return {
            "weight_decay": max(outlook.weight_decay, round(forgetting, 2)),
            "lr": outlook.halved_if_trained(rate),
            "join_rows": joined,
            "made_up_stems": stems,
            "dropout": outlook.dropout(most=0.3 - 0.2 * max(joined, stems or 0)),  # they do part of its work
        }

    def new_network(self, settings: TrainSettings, tokenizer: Tokenizer) -> Transformer:
        rates = settings.dropout, settings.attention_dropout, settings.activation_dropout
        dropouts = Dropouts(*(rate or 0.0 for rate in rates))
        network = Transformer(Architecture.of(settings), len(tokenizer), dropouts, tokenizer.source_size)
        network.never_generated = tokenizer.never_generated
        return network

    def describe(self, run: StoredRun) -> str:
        shape = Architecture.of(run.settings)
        return f"{shape.encoder_layers}+{shape.decoder_layers} layers of width {_by_side(shape, 'width')}"

    def network_in_words(self, run: StoredRun) -> str:
        shape = Architecture.of(run.settings)
        return (
            f"a Transformer [@vaswani2017attention] with {counted(shape.encoder_layers, 'encoder layer')} and "
            f"{counted(shape.decoder_layers, 'decoder layer')} of width {_by_side(shape, 'width')}, "
            f"feed-forward blocks of width {_by_side(shape, 'ffn_width')}, "
            f"{_by_side(shape, 'heads')} attention head{'s' * (shape.decoder.heads > 1)}, "
            + "".join(f"{words}, " for name, words in _DEPARTURES.items() if getattr(shape, name))
            + f"{_NORMS[shape.norm]}, and {_TIES[shape.tie]}"
        )

    def as_huggingface(self, run: StoredRun, network: Network, longest_source: int) -> HuggingFaceForm:
        from seqsmith.models.transformer.exporting.to_huggingface import huggingface_form

        return huggingface_form(_forwards(network, "transformers"), run.tokenizer, longest_source)

    def load_export(self, run: StoredRun, folder: Path) -> Network:
        require_extra("pretrained", "transformers", f"The export {folder}")
        from seqsmith.models.transformer.exporting.from_huggingface import load_exported_weights

        with torch.random.fork_rng(devices=[]):
            network = _forwards(self.new_network(run.settings, run.tokenizer), "transformers")
        load_exported_weights(network, run.tokenizer, folder)
        return network

    def ctranslate2_converter(self, run: StoredRun, network: Network, as_huggingface: Callable[[], Path]) -> Any:
        from seqsmith.models.transformer.exporting.to_ctranslate2 import OwnConverter

        longest = max(run.record.row_limits.longest, run.record.length_cap.most)
        return OwnConverter(_forwards(network, "CTranslate2"), run.tokenizer, longest)


def _by_side(shape: Architecture, size: str) -> str:
    return " and ".join(dict.fromkeys(str(getattr(side, size)) for side in (shape.encoder, shape.decoder)))


def _forwards(network: Network, library: str) -> Transformer:
    if not isinstance(network, Transformer):
        raise not_exportable(library, "a model that writes backwards")
    return network


def _joined_share(outlook: Outlook) -> float:
    """Joined rows take longer to learn, so they only pay where the rows would otherwise be learned by heart."""
    if outlook.workload.row_tokens > min(_LONGEST_TO_JOIN, outlook.batch_tokens / 2):
        return 0.0
    return round(0.5 * between(0, min((outlook.epochs - 25) / 35, (outlook.steps - 400) / 500), 1), 2)


TRANSFORMER = TransformerFamily()
