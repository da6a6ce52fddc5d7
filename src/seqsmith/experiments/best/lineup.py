"""Plan the members, and lay each out as a run that is ready to be resumed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from seqsmith.data.batches.corpus import write_corpus, write_weights
from seqsmith.data.pairs import Pair
from seqsmith.data.stored import store_pairs
from seqsmith.data.tokenizers.cutting import shortened
from seqsmith.experiments.best.members import A_TRANSDUCER, budgets_of, choose_members
from seqsmith.experiments.variants import Variants
from seqsmith.findings import Notify, UserError
from seqsmith.hardware import Hardware
from seqsmith.inference.validators import validation_sample
from seqsmith.models.family import StoredRun
from seqsmith.models.native import OPTIONAL_SETTINGS
from seqsmith.planning.recipe import between
from seqsmith.planning.workload import Workload
from seqsmith.preparation.encoding import TextSplits
from seqsmith.preparation.prepare import planned_hardware
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.record import LeaderRecord, RowCounts
from seqsmith.settings.parsing import flag, parse
from seqsmith.settings.schema import Files, Scale, TrainSettings
from seqsmith.settings.values import parse_duration

_FOLDS, _MOST_ROWS_FOR_FOLDS = 20, 3000
# A member is judged once, at its end: a few rows would choose a checkpoint by chance.
# Label smoothing would make the probabilities untrue.
JUDGED_AT_THE_END = {
    "label_smoothing": 0.0,
    "eval_every": "1h",
    "average": False,
    "keep": 1,
    "save_every": "1m",
    "length_penalty": 0.0,
}


def processes_for(settings: Scale, hardware: Hardware) -> int:
    """One to a core, since a second thread gives a small model little."""
    return settings.devices or (torch.get_num_threads() if hardware.device.type == "cpu" else 1)


class Lineup:
    """Making one checks the data and rehearses each family."""

    def __init__(self, settings: TrainSettings, splits: TextSplits, scratch: Path, out: Path, notify: Notify) -> None:
        for name in ("backwards", *sorted({*OPTIONAL_SETTINGS} - {"width"})):
            if getattr(settings, name):
                message = f"{flag(name)} cannot be used with --model best, which mixes families and directions."
                raise UserError("bad-setting", message, "Leave one of the two out.")
        self._settings, self._splits, self._folds = settings, splits, _folds(splits)
        self.processes = processes_for(settings, planned_hardware(settings, notify))
        shared = settings.model_dump(exclude_unset=True, exclude={"devices", "out", "memo"})
        self._variants: dict[str | None, Variants] = {}

        def rehearse(model: str | None, notify: Notify) -> StoredRun:
            own = parse(TrainSettings, shared | {"model": model})
            self._variants[model] = Variants(own, splits, scratch / str(bool(model)), notify)
            return self._variants[model].template({}, out)

        with as_one_process(self.processes):
            self.template = rehearse(A_TRANSDUCER, notify)
            network = self.template.record.network
            hardware = self._variants[A_TRANSDUCER].hardware.safe_for(network, asked=False, notify=notify)
            workload = Workload.of(settings, self.template.corpus(), self.template.tokenizer, hardware)
            assert self.template.training.profile
            self.members = choose_members(workload, self.template.training.profile, self.processes)
            for model in {each.model for each in self.members} - self._variants.keys():
                rehearse(model, lambda _: None)  # the data's faults are told once
        self._budgets = budgets_of(self.members, settings, self.processes)

    def lay_out(self, leader: RunFolder) -> None:
        """The leader's settings come last, to say that all is there."""
        settings = self._settings
        valid_rows = settings.valid_rows or round(between(100, 4 * parse_duration(settings.time or "1h"), 2000))
        defaults = {name: value for name, value in JUDGED_AT_THE_END.items() if name not in settings.model_fields_set}
        with as_one_process(self.processes):
            for at, (member, budget) in enumerate(zip(self.members, self._budgets, strict=True)):
                changes = defaults | budget | {"backwards": member.backwards, "seed": settings.seed + at}
                self._variants[member.model].make(
                    RunFolder(leader.path / f"member-{at + 1}"),
                    changes,
                    settings.memo,
                    valid_rows,
                    own_data=partial(_write_data, held_out=self._folds[at % len(self._folds)] if self._folds else []),
                )
        leader.data.mkdir(exist_ok=True)
        store_pairs(leader.valid_file, [] if self._folds else validation_sample(self._splits.valid, valid_rows))
        store_pairs(leader.test_file, self._splits.test)
        files = self.template.settings.model_dump(include=set(Files.model_fields))  # by their absolute paths
        with leader.editing(LeaderRecord) as record:
            record.folded = bool(self._folds)
            record.needs = {f"member-{at}": member.epochs for at, member in enumerate(self.members, 1)}
        leader.write_config(settings.model_copy(update=files), ["backwards"], given_only=True)


@contextmanager
def as_one_process(processes: int) -> Iterator[None]:
    """A plan goes by the threads that are at hand."""
    threads = torch.get_num_threads()
    torch.set_num_threads(max(1, threads // processes))
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _folds(splits: TextSplits) -> list[list[Pair]]:
    """With little data and no --valid, each member holds out other rows, and so the vote has learned from all."""
    if splits.digests["valid"] or len(splits.train) + len(splits.valid) > _MOST_ROWS_FOR_FOLDS:
        return []
    splits.train.take_back()
    keyed = list(splits.train.keyed())
    keys = sorted({key for key, _ in keyed})
    count = min(_FOLDS, max(2, len(keys) // 2))
    return [[pair for key, pair in keyed if key in own] for own in (set(keys[at::count]) for at in range(count))]


def _write_data(folder: RunFolder, template: StoredRun, held_out: list[Pair]) -> RowCounts:
    """The test rows are left to the vote. These files replace links, which must not be written through."""
    rows = replace(template.training.rows, test=0)
    folder.test_file.unlink()
    store_pairs(folder.test_file, [])
    if not held_out:
        return rows
    for file in (folder.data / "train.ids", folder.data / "train.lengths", folder.valid_file):
        file.unlink()
    corpus = template.corpus()
    batch = corpus.batch(np.arange(rows.train))
    sources, targets = batch.sources.lists(), batch.targets.lists()
    tokenizer, limits = template.tokenizer, template.record.row_limits
    held = {
        tuple(shortened(tokenizer, pair, tokenizer.encode_source(pair), limits.source_room(0), limits.truncate))
        for pair in held_out
    }
    kept = [row for row, ids in enumerate(sources) if tuple(ids) not in held]
    write_corpus(folder.data, ((sources[row], targets[row]) for row in kept))
    if corpus.weights is not None:
        (folder.data / "train.weights").unlink()
        write_weights(folder.data, corpus.weights[kept])
    store_pairs(folder.valid_file, held_out)
    return replace(rows, train=len(kept), valid=len(held_out))
