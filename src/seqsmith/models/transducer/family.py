"""The transducer as a family: its size and its recipe."""

import math
from typing import Any

from seqsmith.data.tokenizers.symbols import SymbolTokenizer
from seqsmith.data.tokenizers.tokenizer import Tokenizer
from seqsmith.models.family import StoredRun
from seqsmith.models.native import NativeFamily
from seqsmith.models.transducer.model import Transducer
from seqsmith.planning.recipe import Outlook, between
from seqsmith.planning.workload import Workload
from seqsmith.runs.record import Profile
from seqsmith.settings.schema import TrainSettings

_USUAL_POSITIONS = 6
# Each width, with the rows and the tokens seen in training that it needs. Else more steps gain more than width does.
_WIDTHS = ((192, 20_000, 2e7), (128, 4000, 3e6), (96, 2000, 1e6), (64, 0, 0))


class TransducerFamily(NativeFamily):
    name, title = "transducer", "an edit transducer"
    presets = ("transducer", "new:transducer")
    shape_settings = ("width",)
    tables = ("embedding", "symbol.weight", "symbol.bias")
    longest_row = 128  # its memory grows with the source's length times the target's
    copies_unknown = Transducer.copies_unknown
    full_precision = Transducer.full_precision

    def plan_shape(self, workload: Workload, vocab_size: int) -> dict[str, Any]:
        def pays(width: int, rows: int, tokens: float) -> bool:
            cost = workload.flops_per_token(_profile(width, vocab_size))
            return workload.rows >= rows and workload.tokens_to_plan_for(cost) >= tokens

        return {"width": workload.settings.width or next(each[0] for each in _WIDTHS if pays(*each))}

    def profile(self, settings: TrainSettings, vocab_size: int) -> Profile:
        return _profile(settings.width or 0, vocab_size)

    def batch_tokens(self, workload: Workload, seen: float) -> int:
        # Against a clock each step has a fixed cost too, which a large list of words should spread over many.
        fewest = between(20, workload.rows / 100, 72) if workload.settings.time else 20
        rows = between(fewest, seen**0.5 / 18, 128)
        return round(min(rows, max(20, workload.rows / 20)) * workload.row_tokens)

    def tune(self, outlook: Outlook) -> dict[str, Any]:
        rate = 0.025 * (250 / max(250, outlook.steps)) ** 0.3 * (64 / max(64, outlook.profile.width)) ** 0.5
        return {
            "lr": outlook.halved_if_trained(rate),
            "dropout": round(between(0.0, 0.08 * math.log(max(outlook.epochs, 1) / 3), 0.3), 2),
            "label_smoothing": 0.0,
            "weight_decay": 0.2 if outlook.steps > 500 and outlook.epochs > 10 else 0.1,
            "made_up_stems": outlook.made_up_stems(most=0.8),
        }

    def new_network(self, settings: TrainSettings, tokenizer: Tokenizer) -> Transducer:
        assert isinstance(tokenizer, SymbolTokenizer) and settings.width
        network = Transducer(settings.width, len(tokenizer), tokenizer.first_symbol, settings.dropout or 0.0)
        network.never_generated = tokenizer.never_generated
        return network

    def describe(self, run: StoredRun) -> str:
        return f"LSTMs of width {run.settings.width}"

    def network_in_words(self, run: StoredRun) -> str:
        return (
            f"a neural transducer with {self.describe(run)}, which copies, replaces, deletes and inserts symbols, "
            "like that of earlier work on inflection [@makarov2018imitation], but is trained on the sum over all "
            "alignments [@graves2012sequence]"
        )


def _profile(width: int, vocab_size: int) -> Profile:
    cells = _USUAL_POSITIONS * width * (vocab_size + 32)
    return Profile(width, 18 * width**2, 9 * width**2 + cells, vocab_size)


TRANSDUCER = TransducerFamily()
