"""The models that some names stand for: each member of a group, and with @all each checkpoint that was kept."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from seqsmith.data.pairs import Data
from seqsmith.data.readers.inputs import Input, read_inputs
from seqsmith.display.reporter import Reporter
from seqsmith.display.text import told_apart
from seqsmith.findings import Notify, UserError
from seqsmith.inference.loaded import LoadedModel
from seqsmith.metrics.scoring import comparable
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import Reference, find_run, require_runs
from seqsmith.runs.record import BEST, GROUP
from seqsmith.settings.schema import Columns, Machine

# What the snapshots of several seeds or folds share: the rest of their name, and with @all the step.
Stage = tuple[str, int | None]
_SEED_OR_FOLD = re.compile(r"[/-](seed|fold)-\d+$")


@dataclass(frozen=True)
class Snapshot:
    model: LoadedModel
    run: str
    seed: int
    step: int
    stage: Stage

    @property
    def columns(self) -> dict[str, object]:
        return {"run": self.run, "seed": self.seed, "step": self.step}


class Sheet:
    """The user's table. Each model takes its inputs from the columns that it was trained on."""

    def __init__(self, data: Data, columns: Columns, also: Mapping[str, str], notify: Notify) -> None:
        self._data = list(data) if isinstance(data, Iterator) else data
        self._columns, self._also, self._notify = columns, also, notify
        self._readings: dict[str, list[Input]] = {}

    def inputs_of(self, model: LoadedModel) -> list[Input]:
        if (way := model.known.model_dump_json(exclude={"case_folds"})) not in self._readings:
            inputs = read_inputs(self._data, self._columns, model.known, self._notify, also=self._also)
            self._readings[way] = list(inputs)
        return self._readings[way]


def stimulus_of(given: Input) -> Hashable:
    """The same for all the rows of a sheet that ask the same thing."""
    return comparable(given.pair.source), given.pair.features


def snapshots(references: Sequence[Reference], machine: Machine, reporter: Reporter) -> Iterator[Snapshot]:
    """One is in memory at a time."""
    require_runs(references)
    runs = list(map(find_run, references))
    places = {folder.path.resolve(): folder for folder, _ in runs}
    shown = told_apart([each.name for each in places.values()], [each.path for each in places.values()])
    names = dict(zip(places, shown, strict=True))
    found = [
        (folder, member, checkpoint, selector)
        for folder, selector in runs
        for member in (folder.members() if folder.kind() == GROUP else [folder])
        for checkpoint in _checkpoints(member, selector)
    ]
    for done, (folder, member, checkpoint, selector) in enumerate(found):
        reporter.show_progress(f"{member.name}@{checkpoint}", done, len(found))
        model = LoadedModel(f"{member.path}@{checkpoint}", machine, reporter.notice)
        step = int(model.origins[0].checkpoint.removeprefix("step-"))
        name = names[folder.path.resolve()] + member.name.removeprefix(folder.name)
        alike = name if member is folder else _SEED_OR_FOLD.sub("", name)
        stage = (alike, step) if selector == "all" else (f"{alike}@{selector}".removesuffix("@best"), None)
        settings = member.config()[0] if member.kind() == BEST else model.settings
        yield Snapshot(model, name, settings.seed, step, stage)
    reporter.end_progress()


def _checkpoints(run: RunFolder, selector: str) -> list[str]:
    if selector != "all":
        return [selector]
    if run.kind() == BEST:
        message = f"{run.name} is a vote, whose members keep only their last checkpoints."
        raise UserError("no-checkpoint", message, "Leave out @all, or train with --model transducer --keep all.")
    return [f"step-{each.step}" for each in run.chosen().checkpoints.all() if not each.interim] or ["last"]
