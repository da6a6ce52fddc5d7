"""The flags of each command, with fairseq's spellings and defaults. Any other is refused by name."""

import argparse
import math
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from seqsmith.data.fairseq.text import SUBWORD_STYLES
from seqsmith.findings import UserError, suggestion

Flags = dict[str, dict[str, Any]]


def _number(kind: type, least: float) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        try:
            value = kind(text.strip("[],"))
        except ValueError:
            value = math.nan
        if not least <= value < math.inf:
            what = "one whole number" if kind is int else "one number"
            raise argparse.ArgumentTypeError(f"{text!r} is not {what}" + f" from {least:g}" * (least > -math.inf))
        return value

    return convert


def _int(default: int | None = None, least: float = 1) -> dict[str, Any]:
    return {"type": _number(int, least), "default": default}


def _float(default: float | None = None, least: float = 0) -> dict[str, Any]:
    return {"type": _number(float, least), "default": default}


def _text(default: str | None = None, *choices: str) -> dict[str, Any]:
    return {"default": default, "choices": choices or None}


_SWITCH: dict[str, Any] = {"action": "store_true", "default": None}
_STYLE = {"nargs": "?", "const": "subword_nmt", "choices": SUBWORD_STYLES}
_ANY = -math.inf

_COMMON: Flags = {
    "--source-lang -s": _text(),
    "--target-lang -t": _text(),
    "--task": _text("translation", "translation"),
    "--dataset-impl": _text(None, "mmap"),
    "--seed": _int(1, 0),
    "--cpu": _SWITCH,
    "--fp16 --memory-efficient-fp16 --amp": _SWITCH,
    "--bf16 --memory-efficient-bf16": _SWITCH,
    "--log-format": _text("simple", "json", "simple", "tqdm", "none"),
    "--log-interval": _int(100),
}
_BATCHES: Flags = {
    "--max-tokens": _int(),
    "--batch-size --max-sentences": _int(),
    "--required-batch-size-multiple": _int(8),
    "--max-source-positions": _int(1024),
    "--max-target-positions": _int(1024),
    "--skip-invalid-size-inputs-valid-test": _SWITCH,
    "--sentencepiece-model": _text(),
}
_SIDES: Flags = {
    f"--{side}-{name}": _SWITCH if name == "normalize-before" else _int()
    for side in ("encoder", "decoder")
    for name in ("layers", "embed-dim", "ffn-embed-dim", "attention-heads", "normalize-before")
}
_GENERATION: Flags = {
    "data": {},
    "--path": {"required": True},
    "--beam": _int(5),
    "--nbest": _int(1),
    "--lenpen": _float(1.0, _ANY),
    "--unnormalized": _SWITCH,
    "--unkpen": _float(0.0, _ANY),
    "--min-len": _int(1, 0),
    "--max-len-a": _float(0.0),
    "--max-len-b": _int(200, 0),
    "--no-repeat-ngram-size": _int(0, 0),
    "--remove-bpe --post-process": _STYLE,
    "--bpe": _text(None, "sentencepiece"),
    "--tokenizer": _text(None, "space", "moses"),
    "--quiet": _SWITCH,
    "--sacrebleu": _SWITCH,
}
COMMANDS: dict[str, Flags] = {
    "preprocess": _COMMON
    | {f"--{split}pref": _text() for split in ("train", "valid", "test")}
    | {f"--{side}dict": _text() for side in ("src", "tgt")}
    | {f"--threshold{side}": _int(0, _ANY) for side in ("src", "tgt")}
    | {f"--nwords{side}": _int(-1, _ANY) for side in ("src", "tgt")}
    | dict.fromkeys(("--joined-dictionary", "--only-source", "--dict-only"), _SWITCH)
    | {"--destdir": _text("data-bin"), "--padding-factor": _int(8, 0)},
    "train": _COMMON
    | _BATCHES
    | _SIDES
    | {
        "data": {},
        "--arch -a": {"required": True},
        "--share-all-embeddings": _SWITCH,
        "--share-decoder-input-output-embed": _SWITCH,
        "--activation-fn": _text(None, "relu", "gelu"),
        "--dropout": _float(),
        "--attention-dropout": _float(),
        "--activation-dropout --relu-dropout": _float(),
        "--criterion": _text("cross_entropy", "cross_entropy", "label_smoothed_cross_entropy"),
        "--label-smoothing": _float(0.0),
        "--optimizer": {"required": True, "choices": ["adam"]},
        "--adam-betas": _text("(0.9, 0.999)"),
        "--adam-eps": _float(1e-8),
        "--weight-decay": _float(0.0),
        "--clip-norm": _float(0.0),
        "--lr": _float(0.25),
        "--lr-scheduler": _text("fixed", "fixed", "inverse_sqrt"),
        "--warmup-updates": _int(None, 0),
        "--warmup-init-lr": _float(None, _ANY),
        "--stop-min-lr --min-lr": _float(-1.0, _ANY),
        "--update-freq": _int(1),
        "--max-epoch": _int(0, 0),
        "--max-update": _int(0, 0),
        "--stop-time-hours": _float(0.0),
        "--patience": _int(-1, _ANY),
        "--train-subset": _text("train"),
        "--valid-subset": _text("valid"),
        "--disable-validation": _SWITCH,
        "--validate-interval": _int(1),
        "--validate-interval-updates": _int(0, 0),
        "--validate-after-updates": _int(0, 0),
        "--max-tokens-valid": _int(),
        "--batch-size-valid --max-sentences-valid": _int(),
        "--eval-bleu": _SWITCH,
        "--eval-bleu-args": _text("{}"),
        "--eval-bleu-detok": _text("space", "space", "moses"),
        "--eval-bleu-detok-args": _text("{}"),
        "--eval-bleu-remove-bpe": _STYLE,
        "--eval-bleu-print-samples": _SWITCH,
        "--eval-tokenized-bleu": _SWITCH,
        "--best-checkpoint-metric": _text("loss", "loss", "nll_loss", "ppl", "bleu"),
        "--maximize-best-checkpoint-metric": _SWITCH,
        "--save-dir": _text("checkpoints"),
        "--save-interval": _int(1),
        "--save-interval-updates": _int(0, 0),
        "--keep-last-epochs": _int(-1, _ANY),
        "--keep-interval-updates": _int(-1, _ANY),
        "--keep-best-checkpoints": _int(-1, _ANY),
        "--no-epoch-checkpoints": _SWITCH,
        "--no-save": _SWITCH,
        "--finetune-from-model": _text(),
        "--restore-file": _text(),
        **{f"--reset-{part}": _SWITCH for part in ("optimizer", "lr-scheduler", "dataloader", "meters")},
        "--distributed-world-size": _int(),
        "--checkpoint-activations": _SWITCH,
        "--tensorboard-logdir": _text(),
        # Ours.
        "--memo -m": _text(),
        "--detach": _SWITCH,
        "--track": {"action": "append", "default": []},
    },
    "generate": _COMMON
    | _BATCHES
    | _GENERATION
    | {
        "--gen-subset": _text("test"),
        "--results-path": _text(),
        "--scoring": _text("bleu", "bleu", "sacrebleu", "chrf", "wer"),
    },
    "interactive": _COMMON | _BATCHES | _GENERATION | {"--input": _text("-"), "--buffer-size": _int(0, 0)},
    "import": {"checkpoint": {}, "--data": {"required": True}, "--out": _text(), "--memo -m": _text()}
    | {name: _text() for name in ("--source-lang -s", "--target-lang -t", "--sentencepiece-model")},
}
# These change no result, here or in fairseq.
_NO_EFFECT_SWITCHES = (
    "--no-progress-bar --no-last-checkpoints --no-save-optimizer-state --find-unused-parameters --use-old-adam "
    "--fp16-no-flatten-grads --no-early-stop --no-beamable-mm"
)
_NO_EFFECT_VALUES = (
    "--workers --num-workers --data-buffer-size --ddp-backend --bucket-cap-mb --empty-cache-freq --fp16-init-scale "
    "--fp16-scale-window --fp16-scale-tolerance --min-loss-scale --threshold-loss-scale --left-pad-source "
    "--left-pad-target --fixed-validation-seed --bpe --tokenizer --sentencepiece-model"
)
NO_EFFECT: Flags = dict.fromkeys(_NO_EFFECT_SWITCHES.split(), _SWITCH) | dict.fromkeys(
    _NO_EFFECT_VALUES.split(), _text()
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        code = "fairseq-unsupported" if "invalid choice" in message else "bad-command"
        message = message.replace("invalid choice:", "not supported:").removeprefix("argument ")
        raise UserError(code, f"{message}.", f"See `{self.prog} --help`, and docs/fairseq.md.")


def parse_flags(command: str, arguments: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(f"seqsmith fairseq {command}", allow_abbrev=False, description="docs/fairseq.md says more.")
    known = {name for names in COMMANDS[command] for name in names.split()}
    for names, options in COMMANDS[command].items():
        shown = options.get("default") not in (None, [])
        parser.add_argument(*names.split(), **options, help="default: %(default)s" if shown else None)
    for name in [] if command == "import" else sorted(NO_EFFECT.keys() - known):
        parser.add_argument(name, **NO_EFFECT[name], help=argparse.SUPPRESS)
    # Before parsing, or an unknown flag's value would be taken for the data.
    typed = [
        each.partition("=")[0] for each in arguments if each.startswith("--") and " " not in each.partition("=")[0]
    ]
    if unknown := [name for name in typed if name not in (*known, *NO_EFFECT, "--help")]:
        message = f"`fairseq {command}` here does not support {', '.join(unknown)}."
        raise UserError(
            "fairseq-unsupported", message, suggestion(unknown[0], known) + "docs/fairseq.md lists what it does."
        )
    return parser.parse_args(arguments)
