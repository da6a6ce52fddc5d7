"""From pairs to a planned run: the tokenizer, the encoded data, the first weights and the resolved settings."""

import platform
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from seqsmith._version import __version__
from seqsmith.data.corpus import Corpus, write_corpus
from seqsmith.data.length_cap import LengthCap
from seqsmith.data.stored import store_pairs
from seqsmith.findings import Notify
from seqsmith.hardware import Hardware
from seqsmith.planning.data_checks import check_data, suggest_tokens
from seqsmith.planning.metrics import choose_metrics
from seqsmith.planning.recipe import plan_recipe
from seqsmith.planning.workload import Workload, budget_flops
from seqsmith.runs.folder import TRAINING, RunFolder, new_record
from seqsmith.settings.schema import Columns, Files, TrainSettings
from seqsmith.training.state import serialize
from seqsmith.workflows.encoding import check_held_out, encode_rows
from seqsmith.workflows.placing import fixed_settings
from seqsmith.workflows.reading import Splits
from seqsmith.workflows.starts.base import Start

_SAMPLE_ROWS = 200_000


def prepare(folder: RunFolder, start: Start, splits: Splits, hardware: Hardware, notify: Notify) -> None:
    """Fill an empty folder with all that training needs."""
    settings, train = start.settings, splits.train
    sample = train.sample(_SAMPLE_ROWS)
    given = {"validation": splits.valid if splits.digests["valid"] else [], "test": splits.test}
    for finding in (
        *check_data(train, given),
        *suggest_tokens(sample, [*settings.add_tokens, *settings.roles.values()]),
    ):
        notify(finding)

    tokenizer, limits = (
        start.make_tokenizer(train, sample, budget_flops(settings, hardware.nominal_flops)),
        start.limits(),
    )
    folder.data.mkdir(parents=True)
    cuts_meant = "max_row_tokens" in settings.model_fields_set
    write_corpus(
        folder.data,
        encode_rows(train, tokenizer, limits, notify, cut_sources=start.cuts_sources, cuts_meant=cuts_meant),
    )
    tokenizer.save(folder.tokenizer)
    store_pairs(folder.data / "valid.jsonl", splits.valid)
    store_pairs(folder.data / "test.jsonl", splits.test)
    for finding in check_held_out({"validation": splits.valid, "test": splits.test}, tokenizer, limits):
        notify(finding)

    corpus = Corpus(folder.data, joined=limits.joined)
    workload = Workload.of(settings, corpus, hardware)
    profile = start.make_network(folder, workload)
    if start.network:
        folder.model.mkdir(exist_ok=True)
        folder.start_weights.write_bytes(serialize(start.network.weights()))
    hardware = hardware.safe_for(start.facts, asked=bool(settings.precision), notify=notify)
    choices = {
        **train.reader.columns.model_dump(include=set(Columns.model_fields)),
        **start.choices,
        **plan_recipe(workload, profile),
        "metric": settings.metric or choose_metrics(sample),
        "device": str(hardware.device),
        "precision": hardware.precision,
    }
    _write_config(folder, settings, choices)
    folder.write_memo(settings.memo)
    dropped = {reason: count for reason, (count, _) in train.reader.tally.dropped.items()}
    folder.update_record(
        **new_record(TRAINING),
        parent=start.parent,
        data=splits.digests,
        rows={"train": len(corpus), "valid": len(splits.valid), "test": len(splits.test), "dropped": dropped},
        columns=train.reader.columns.model_dump(),
        network=start.facts,
        profile=asdict(profile),
        fixed_settings=fixed_settings(folder.config()[0]),
        row_limits=asdict(limits),
        length_cap=asdict(LengthCap.fit(corpus.source_lengths, corpus.target_lengths)),
        versions={"seqsmith": __version__, "torch": str(torch.__version__), "python": platform.python_version()},
        hardware=hardware.facts(),
    )


def _write_config(folder: RunFolder, settings: TrainSettings, choices: dict[str, Any]) -> None:
    automatic = [
        name for name, value in choices.items() if getattr(settings, name) in (None, []) and value not in (None, [])
    ]
    files = {name: [str(Path(file).absolute()) for file in getattr(settings, name)] for name in Files.model_fields}
    folder.write_config(settings.model_copy(update=choices | files), automatic)
