"""From pairs to a planned run: the tokenizer, the encoded data and the resolved settings."""

import platform
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import torch

from seqsmith._version import __version__
from seqsmith.data.corpus import Corpus, write_corpus
from seqsmith.data.length_cap import LengthCap
from seqsmith.data.spool import Spool
from seqsmith.data.tokenizer import UNK, Tokenizer
from seqsmith.findings import Notify, UserError, counted, warning
from seqsmith.hardware import Hardware
from seqsmith.inference.notices import unspellable_notice
from seqsmith.planning.recipe import choose_metrics, plan_recipe
from seqsmith.planning.size import plan_architecture
from seqsmith.planning.units import plan_tokenizer
from seqsmith.planning.workload import Workload, budget_flops
from seqsmith.runs.files import replace_text
from seqsmith.runs.folder import RunFolder
from seqsmith.settings.config_file import config_text
from seqsmith.settings.schema import Columns, TrainSettings
from seqsmith.workflows.reading import Splits, store_pairs

_TOKENIZER_ROWS = 200_000
_MOST_DROPPED_SHARE = 0.05
_FEW_PAIRS = 200


def prepare(folder: RunFolder, settings: TrainSettings, splits: Splits, hardware: Hardware, notify: Notify) -> None:
    """Fill an empty folder with all that training needs."""
    train = splits.train
    if len(train) < _FEW_PAIRS:
        message = f"Only {counted(len(train), 'pair')} to train on: expect the model to memorise them."
        notify(warning("few-pairs", message, "Learning a rule usually takes several hundred."))
    sample = train.sample(_TOKENIZER_ROWS)
    flops = budget_flops(settings, hardware.nominal_flops)
    tokenizer, vocab_size = plan_tokenizer(settings, sample, len(train), list(train.features), flops)
    folder.data.mkdir(parents=True)
    write_corpus(folder.data, _encode(train, tokenizer, settings, notify))
    tokenizer.save(folder.tokenizer)
    store_pairs(folder.data / "valid.jsonl", splits.valid)
    store_pairs(folder.data / "test.jsonl", splits.test)
    unknown = [tokenizer.unknown_in_target(pair.target) for pair in splits.valid]
    if sum(map(bool, unknown)) > len(unknown) / 100:
        for finding in unspellable_notice(unknown, "validation targets"):
            notify(finding)

    corpus = Corpus(folder.data)
    workload = Workload.of(settings, corpus, len(tokenizer), hardware)
    size, shape = plan_architecture(settings, workload)
    metrics = choose_metrics([pair.target for pair in sample], tokenizer.target.units)
    choices: dict[str, Any] = {
        **train.reader.columns.model_dump(include=set(Columns.model_fields)),
        "source_units": tokenizer.source.units,
        "target_units": tokenizer.target.units,
        "vocab_size": vocab_size,
        "model": size,
        **asdict(shape),
        **asdict(plan_recipe(workload, shape, metrics)),
        "device": str(hardware.device),
        "precision": hardware.precision,
    }
    automatic = [
        name for name, value in choices.items() if getattr(settings, name) in (None, []) and value not in (None, [])
    ]
    replace_text(folder.config_file, config_text(settings.model_copy(update=choices), automatic))
    folder.update_record(
        status="running",
        step=0,
        memo=settings.memo,
        parent=None,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        data=splits.digests,
        rows={
            "train": len(corpus),
            "valid": len(splits.valid),
            "test": len(splits.test),
            "dropped": {reason: count for reason, (count, _) in train.reader.tally.dropped.items()},
        },
        columns=train.reader.columns.model_dump(),
        length_cap=asdict(LengthCap.fit(corpus.source_lengths, corpus.target_lengths)),
        versions={"seqsmith": __version__, "torch": str(torch.__version__), "python": platform.python_version()},
        hardware={"device": str(hardware.device), "name": hardware.name, "precision": hardware.precision},
    )


def _encode(
    train: Spool, tokenizer: Tokenizer, settings: TrainSettings, notify: Notify
) -> Iterator[tuple[list[int], list[int]]]:
    """A training row for each reference. Symbols join the vocabulary as they come, unless words are capped."""
    capped = bool(settings.vocab_size) and tokenizer.subwords is None
    grow_source, grow_target = (not (capped and side.units == "word") for side in (tokenizer.source, tokenizer.target))
    tally, too_long = train.reader.tally, f"a side is over {settings.max_row_tokens:,} tokens"
    rows = unspelled = 0
    for number, pair in train.numbered():
        source = tokenizer.encode_source(pair, grow=grow_source)
        for reference in pair.references:
            target = tokenizer.encode_target(reference, grow=grow_target)
            rows += 1
            unspelled += not grow_target and UNK in target
            if max(len(source), len(target)) > settings.max_row_tokens:
                tally.drop(too_long, train.reader.place(number))
            else:
                yield source, target
    if unspelled:
        message = f"--vocab-size {settings.vocab_size} leaves out words of {counted(unspelled, 'training target')}."
        notify(warning("unknown-target-symbols", message, "The model can never write them; subwords could."))
    if too_long in tally.dropped:
        count, first = tally.dropped[too_long]
        if count > _MOST_DROPPED_SHARE * rows:
            message = f"In {count:,} of {counted(rows, 'row')} {too_long} (the first is {first})."
            raise UserError("rows-too-long", message, "Raise --max-row-tokens, or split the rows.")
        notify(tally.findings()[-1])
