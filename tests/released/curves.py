"""Two short trainings whose losses hold every number on the way from a file to an update."""

from functools import partial

from released.commands import output
from released.recipes import EXACT

import seqsmith

# What the plan would choose is given, so that a better plan leaves the curves alone.
_SHARED = (
    f"{EXACT} --steps 30 --eval-every 5 --metric loss --batch-tokens 128 --warmup 5 --dropout 0.1 --weight-decay 0.1 "
    "--label-smoothing 0.1 --average --out runs/curve"
)
# Both use GELU. Rounding can put a value on the other side of ReLU's kink, and the curves part from there.
_TRANSFORMER = (
    "data/words.tsv --valid data/words-test.tsv --source-units char --target-units word --width 32 --ffn-width 64 "
    "--heads 2 --encoder-layers 2 --decoder-layers 2 --activation gelu --optimizer muon --lr 0.01 --join-rows 0.5 "
    "--attention-dropout 0.1 --activation-dropout 0.1"
)
# It has no --valid, so it also holds which rows are set aside.
_FINE_TUNE = (
    "data/phrases.tsv --model exports/huggingface --prefix 'turn: ' --add-tokens '#@name#' --optimizer adamw --lr 0.003"
)


def losses(events):
    keys = ("event", "step", "loss", "objective")
    return [{key: event[key] for key in keys if key in event} for event in events]


def curve(flags):
    output(f"train {flags} {_SHARED}")
    return losses(seqsmith.Run("curve").events)


CURVES = {"transformer": partial(curve, _TRANSFORMER), "fine-tune": partial(curve, _FINE_TUNE)}
