"""The LSTM as a family: its size and its recipe."""

import math
from dataclasses import asdict, replace
from typing import Any

from seqsmith.data.tokenizers.tokenizer import Tokenizer
from seqsmith.findings import UserError, counted
from seqsmith.models.family import StoredRun
from seqsmith.models.lstm.model import Dropouts, Lstm
from seqsmith.models.native import NativeFamily
from seqsmith.planning.recipe import Outlook, between
from seqsmith.planning.workload import Workload
from seqsmith.runs.record import Profile
from seqsmith.settings.plan import LstmShape
from seqsmith.settings.schema import TrainSettings

# Each width, with the tokens in the corpus and those seen in training that it needs.
_WIDTHS = ((256, 300_000, 2e7), (128, 30_000, 1.5e6), (96, 0, 5e5), (64, 0, 0))


class LstmFamily(NativeFamily):
    name, title = "lstm", "an LSTM"
    presets = ("lstm", "new:lstm")
    shape_settings = tuple(LstmShape.__dataclass_fields__)
    own_settings = ("label_smoothing",)
    tables = ("embedding.weight", "source_embedding.weight", "head.weight", "head.bias")
    full_precision = Lstm.full_precision

    def plan_shape(self, workload: Workload, vocab_size: int) -> dict[str, Any]:
        settings = workload.settings
        layers = settings.encoder_layers or settings.decoder_layers or 1

        def shape_of(width: int) -> LstmShape:
            return LstmShape(layers, layers, width, 2 * width, width, width, width, "all")

        def pays(width: int, in_corpus: int, seen: float) -> bool:
            cost = workload.flops_per_token(_profile(shape_of(width), vocab_size))
            return workload.tokens >= in_corpus and workload.tokens_to_plan_for(cost) >= seen

        shape = shape_of(settings.width or next(each[0] for each in _WIDTHS if pays(*each)))
        return asdict(replace(shape, **settings.model_dump(include=set(self.shape_settings), exclude_none=True)))

    def profile(self, settings: TrainSettings, vocab_size: int) -> Profile:
        _require_possible(shape := LstmShape.of(settings))
        return _profile(shape, vocab_size)

    def tune(self, outlook: Outlook) -> dict[str, Any]:
        rate = outlook.rate(outlook.workload.settings.optimizer or "muon")
        return {
            "lr": outlook.halved_if_trained(rate),
            "dropout": round(between(0.0, 0.1 * math.log(max(outlook.epochs, 1) / 3), 0.3), 2),
            "made_up_stems": outlook.made_up_stems(most=0.9),
        }

    def new_network(self, settings: TrainSettings, tokenizer: Tokenizer) -> Lstm:
        rates = settings.lstm_dropouts or [settings.dropout or 0.0] * 4
        network = Lstm(LstmShape.of(settings), len(tokenizer), Dropouts(*rates), tokenizer.source_size)
        network.never_generated = tokenizer.never_generated
        return network

    def describe(self, run: StoredRun) -> str:
        shape = LstmShape.of(run.settings)
        return f"{shape.encoder_layers}+{shape.decoder_layers} layers of width {shape.width} and {shape.decoder_width}"

    def network_in_words(self, run: StoredRun) -> str:
        shape = LstmShape.of(run.settings)
        return (
            f"an LSTM encoder-decoder {'without attention' if shape.without_attention else 'with attention'}"
            f" [@luong2015effective], with {counted(shape.encoder_layers, 'layer')} on each side, "
            f"an encoder of width {shape.width}{'' if shape.one_way else ' in each direction'}, "
            f"and a decoder of width {shape.decoder_width}"
        )


def _require_possible(shape: LstmShape) -> None:
    if shape.encoder_layers != shape.decoder_layers:
        message = "Each layer of an LSTM's decoder starts from a layer of its encoder."
        raise UserError("bad-setting", message, "Make --encoder-layers and --decoder-layers the same.")
    tied = {"all": [shape.source_embedding_width, shape.output_width], "decoder": [shape.output_width], "none": []}
    for width in sorted(set(tied[shape.tie]) - {shape.target_embedding_width}):
        message = f"Embeddings of the widths {shape.target_embedding_width} and {width} cannot be one table."
        raise UserError("bad-setting", message, "Give the shared embeddings one width, the output's included.")


def _profile(shape: LstmShape, vocab_size: int) -> Profile:
    upper, width = shape.encoder_layers - 1, shape.decoder_width
    source = (
        4
        * shape.memory_width
        * (shape.source_embedding_width + shape.width + upper * (shape.memory_width + shape.width))
    )
    target = 4 * width * (shape.target_embedding_width + 2 * width * shape.decoder_layers)
    attention = 0 if shape.without_attention else width * (2 * shape.memory_width + width)
    return Profile(shape.output_width, source, target + attention, vocab_size)


LSTM = LstmFamily()
