"""Runs that differ only in some settings, as a group's and a search's do. The data is read and encoded once."""

import os
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

from seqsmith.data.pairs import Data
from seqsmith.findings import Findings, Notify
from seqsmith.planning.recipe import plan_recipe
from seqsmith.planning.size import SIZES, plan_architecture, profile_of
from seqsmith.planning.workload import Workload
from seqsmith.runs.folder import TRAINING, RunFolder, new_record
from seqsmith.settings.parsing import parse
from seqsmith.settings.plan import Profile
from seqsmith.settings.schema import Beam, Budget, Optimization, Saving, Shape, TrainSettings
from seqsmith.workflows.checking import planned_hardware, prepare_and_rehearse
from seqsmith.workflows.placing import fixed_settings
from seqsmith.workflows.reading import read_splits
from seqsmith.workflows.stored import open_corpus

# These change neither the tokenizer nor the first weights.
_PLANNED_AFTER_ENCODING = {
    *(name for group in (Optimization, Budget, Saving, Beam) for name in group.model_fields),
    *("patience", "eval_every"),
}
# Another network refuses these, as it is made.
_OURS_ALONE = ("join_rows", "attention_dropout", "activation_dropout")
# Scores must be of the same rows, and what the rehearsal found to fit in memory holds.
_NEVER_PLANNED_AGAIN = ("valid_rows", "micro_batch_tokens")


class Variants:
    def __init__(self, settings: TrainSettings, in_memory: dict[str, Data], scratch: Path, notify: Notify) -> None:
        self.settings, self._scratch, self._notify = settings, scratch, notify
        self.hardware = planned_hardware(settings, notify)
        self.splits = read_splits(settings, in_memory, scratch, notify)
        self._templates: dict[str, RunFolder] = {}
        self._placed: dict[Path, Path] = {}

    @property
    def from_scratch(self) -> bool:
        return self.settings.model in (None, *SIZES)

    def template(self, changes: dict[str, Any], out: Path) -> RunFolder:
        """A checked and rehearsed run that is never trained, with those of the changes that encoding depends on."""
        early = {name: value for name, value in changes.items() if not self._comes_after_encoding(name, value)}
        if (key := repr(sorted(early.items()))) not in self._templates:
            folder = RunFolder(self._scratch / f"template-{len(self._templates)}")
            shutil.rmtree(folder.path, ignore_errors=True)
            findings = Findings(self._notify, self.settings.allow)
            prepare_and_rehearse(folder, self._with(early), self.splits, self.hardware, out, findings)
            self.hardware.release_memory()
            self._templates[key] = folder
        return self._templates[key]

    def make(self, folder: RunFolder, changes: dict[str, Any], memo: str, valid_rows: int | None = None) -> None:
        """Lay a run ready to be resumed. The automatic settings are worked out again round the changes."""
        settings, template = self._with(changes), self.template(changes, folder.path)
        (before, automatic), record = template.config(), template.record()
        workload, profile = Workload.of(settings, open_corpus(template), self.hardware), Profile(**record["profile"])
        choices = settings.model_dump(include={name for name, value in changes.items() if value is not None})
        if self.from_scratch and changes.keys() & Shape.model_fields and settings.model in (None, *SIZES):
            size, shape = plan_architecture(settings, workload, profile.vocab_size)
            choices, profile = choices | {"model": size, **asdict(shape)}, profile_of(shape, profile.vocab_size)
        planned = plan_recipe(workload, profile)
        choices |= {name: value for name, value in planned.items() if name not in _NEVER_PLANNED_AGAIN}
        resolved = before.model_copy(update=choices | {"memo": memo, "valid_rows": valid_rows or before.valid_rows})

        folder.path.mkdir(exist_ok=True)
        record |= new_record(TRAINING) | {"status": "stopped", "estimate": None, "profile": asdict(profile)}
        folder.update_record(**record | {"fixed_settings": fixed_settings(resolved)})
        for file in template.path.glob("*/*"):
            self._place(file, folder.path / file.relative_to(template.path))
        folder.write_memo(memo)
        still_automatic = [name for name in automatic if changes.get(name) is None]
        folder.write_config(resolved, [name for name in still_automatic if getattr(resolved, name) is not None])

    def _comes_after_encoding(self, name: str, value: Any) -> bool:
        if name in Shape.model_fields or name in _OURS_ALONE:
            return self.from_scratch and (name != "model" or value in SIZES)
        # A bare config's first weights are drawn from the seed, and stored.
        return name in _PLANNED_AFTER_ENCODING and not (name == "seed" and os.path.isfile(self.settings.model or ""))  # noqa: PTH113

    def _with(self, changes: dict[str, Any]) -> TrainSettings:
        return parse(TrainSettings, self.settings.model_dump(exclude_unset=True) | changes)

    def _place(self, file: Path, to: Path) -> None:
        """A hard link where the drive has them: these files never change, and each copy of a run is still whole."""
        to.parent.mkdir(exist_ok=True)
        to.unlink(missing_ok=True)
        try:
            to.hardlink_to(self._placed.get(file, file))
        except OSError:
            shutil.copyfile(file, to)
        self._placed[file] = to
