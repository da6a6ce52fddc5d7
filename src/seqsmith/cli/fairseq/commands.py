"""The five commands."""

import sys
import time
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from seqsmith.cli.fairseq.flags import COMMANDS
from seqsmith.cli.fairseq.parsing import parse_flags
from seqsmith.display.reporter import Reporter
from seqsmith.findings import UserError, suggestion, warning
from seqsmith.runs.drives import reporting_disk_faults

if TYPE_CHECKING:
    from seqsmith.interop.fairseq.translator import Translator

_USAGE = f"""\
Usage: seqsmith fairseq {"|".join(COMMANDS)} [FLAGS]

Write `seqsmith fairseq train` for `fairseq-train`, and so on; the flags, files and output are fairseq's.
`seqsmith fairseq import CHECKPOINT.pt --data BIN` makes a run of a real checkpoint. Each takes --help."""

_FOR_THE_LOG = ("log_format", "log_interval", "log_file", "criterion", "eval_bleu_print_samples")


def fairseq(arguments: Sequence[str]) -> None:
    if not arguments or arguments[0] in ("-h", "--help"):
        print(_USAGE)
    elif arguments[0] not in COMMANDS:
        fix = suggestion(arguments[0], COMMANDS) + f"There are {', '.join(COMMANDS)}."
        raise UserError("fairseq-unsupported", f"`fairseq {arguments[0]}` is not supported.", fix)
    else:
        _ACTIONS[arguments[0]](parse_flags(arguments[0], arguments[1:]))


def _preprocess(flags: Namespace) -> None:
    from seqsmith.interop.fairseq.preprocess import preprocess

    if not flags.source_lang or not (flags.target_lang or flags.only_source) or flags.source_lang == flags.target_lang:
        raise UserError("bad-setting", "Two different languages are needed.", "Give --source-lang and --target-lang.")
    preprocess(flags)


def _train(flags: Namespace) -> None:
    from seqsmith.cli.train import print_run, this_call

    call = this_call(quiet=False, detach=bool(flags.detach))
    from seqsmith.api.fairseq_train import train_like_fairseq
    from seqsmith.cli.fairseq.settings import train_settings
    from seqsmith.interop.fairseq.log import FairseqLog, log_line

    shown = {name: getattr(flags, name) for name in _FOR_THE_LOG}
    settings = train_settings(flags, Reporter().notice)
    try:
        run = train_like_fairseq(
            replace(call, observer=partial(FairseqLog, shown)), settings, flags.sentencepiece_model
        )
    except UserError as error:
        if error.code != "other-run":
            raise
        fix = "Those are seqsmith's names for the flags. Give a new --save-dir, or the flags as they were."
        raise UserError(error.code, error.message, fix) from None
    if flags.detach:
        print_run(run)
    else:
        log_line("fairseq_cli.train", f"done training in {time.monotonic() - call.started:.1f} seconds", flags.log_file)


def _generate(flags: Namespace) -> None:
    from seqsmith.interop.fairseq.generate import generate

    if flags.sacrebleu and flags.scoring != "sacrebleu":
        message = "--sacrebleu changes nothing, as in fairseq 0.12.2."
        Reporter().notice(warning("fairseq-differs", message, "For sacreBLEU, give --scoring sacrebleu."))
    translator = _translator(flags)
    if not flags.results_path:
        generate(translator, sys.stdout)
        return
    file = Path(flags.results_path, f"generate-{flags.gen_subset}.txt")
    with reporting_disk_faults(file, starting=True):
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("w", encoding="utf-8") as out:
            generate(translator, out)


def _interactive(flags: Namespace) -> None:
    from seqsmith.interop.fairseq.interactive import interactive

    interactive(_translator(flags))


def _import(flags: Namespace) -> None:
    from seqsmith.api.fairseq_import import import_checkpoint

    languages, subwords = (flags.source_lang, flags.target_lang), flags.sentencepiece_model
    print(import_checkpoint(Path(flags.checkpoint), flags.data, languages, subwords, flags.out, flags.memo))


def _translator(flags: Namespace) -> "Translator":
    from seqsmith.cli.fairseq.settings import machine, sampling_settings, search_settings
    from seqsmith.interop.fairseq.decoding import fairseq_decoding
    from seqsmith.interop.fairseq.translator import Translator
    from seqsmith.settings.fairseq import LengthRule

    if flags.nbest > flags.beam and not flags.sampling:
        raise UserError(
            "bad-setting", f"--nbest {flags.nbest} is more than --beam {flags.beam} finds.", "Raise --beam."
        )
    if bool(flags.bpe) != bool(flags.sentencepiece_model):
        raise UserError("bad-setting", "--bpe sentencepiece and --sentencepiece-model need each other.", "Give both.")
    search, lengths = search_settings(vars(flags))
    rule, notify = LengthRule(**lengths), Reporter().notice
    decoding = fairseq_decoding(rule, nbest=flags.nbest, **search, **sampling_settings(flags))
    return Translator(flags, rule, decoding, machine(flags, notify), notify)


_ACTIONS = {
    "preprocess": _preprocess,
    "train": _train,
    "generate": _generate,
    "interactive": _interactive,
    "import": _import,
}
