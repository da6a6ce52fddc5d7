"""From pairs to a planned run: the tokenizer, the encoded data, the first weights and the resolved settings."""

import platform
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from seqsmith._version import __version__
from seqsmith.data.corpus import Corpus
from seqsmith.data.length_cap import LengthCap
from seqsmith.hardware import Hardware
from seqsmith.planning.recipe import plan_recipe
from seqsmith.planning.workload import Workload, budget_flops
from seqsmith.runs.folder import TRAINING, RunFolder, new_record
from seqsmith.settings.schema import Files, TrainSettings
from seqsmith.training.tensor_files import write_tensors
from seqsmith.workflows.placing import Digests, fixed_settings
from seqsmith.workflows.starts.base import S, Start


def prepare(folder: RunFolder, start: Start[S], splits: S, digests: Digests, hardware: Hardware) -> None:
    """Fill an empty folder with all that training needs."""
    settings, notify = start.settings, start.notify
    folder.data.mkdir(parents=True)
    encoded = start.encode(folder, splits, budget_flops(settings, hardware.nominal_flops))
    encoded.tokenizer.save(folder.tokenizer)
    corpus = Corpus(folder.data, decoder_only=encoded.limits.decoder_only)
    workload = Workload.of(settings, corpus, hardware)
    profile = start.make_network(folder, workload)
    if start.network:
        folder.model.mkdir(exist_ok=True)
        write_tensors(folder.start_weights, start.network.weights())
    hardware = hardware.safe_for(start.facts, asked=bool(settings.precision), notify=notify)
    machine = {"device": str(hardware.device), "precision": hardware.precision}
    planned = plan_recipe(workload, profile)
    choices = planned | start.choices | machine
    _write_config(folder, settings, choices)
    folder.write_memo(settings.memo)
    folder.update_record(
        **new_record(TRAINING),
        parent=start.parent,
        data=digests,
        rows={"train": len(corpus)} | encoded.rows,
        columns=encoded.columns.model_dump(),
        inventory=encoded.inventory,
        network=start.facts,
        profile=asdict(profile),
        fixed_settings=fixed_settings(folder.config()[0]),
        row_limits=asdict(encoded.limits),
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
