"""Runs that differ only in some settings, as in a group, a search or a vote. The data is encoded once."""

import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from seqsmith.findings import Findings, Notify, UserError
from seqsmith.models.family import StoredRun
from seqsmith.models.native import OPTIONAL_SETTINGS, NativeFamily
from seqsmith.models.registry import asks_for_best, native_family
from seqsmith.planning.workload import Workload
from seqsmith.preparation.encoding import Splits
from seqsmith.preparation.identity import fixed_settings
from seqsmith.preparation.prepare import planned_hardware, prepare
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.record import RowCounts, TrainingRecord
from seqsmith.settings.parsing import parse
from seqsmith.settings.schema import Beam, Budget, Optimization, Saving, Shape, TrainSettings

# These change neither the tokenizer nor the first weights.
_PLANNED_AFTER_ENCODING = {
    *(name for group in (Optimization, Budget, Saving, Beam) for name in group.model_fields),
    *("patience", "eval_every"),
}
# Scores must be of the same rows, and what the rehearsal found to fit in memory holds.
_NEVER_PLANNED_AGAIN = ("valid_rows", "micro_batch_tokens")


def refuse_best(settings: TrainSettings, what: str) -> None:
    if asks_for_best(settings):
        message = f"{what} cannot be used with --model best, which chooses its own members and seeds."
        raise UserError("bad-setting", message, "Give it --model transducer, or leave --model out.")


def _family_to_shape(settings: TrainSettings) -> NativeFamily | None:
    """None unless the weights are new and the shape is ours to choose."""
    return None if settings.ways.data_is_encoded else native_family(settings.model)


class Variants:
    def __init__(self, settings: TrainSettings, splits: Splits, scratch: Path, notify: Notify) -> None:
        self._settings, self._splits, self._scratch, self._notify = settings, splits, scratch, notify
        self.hardware, self.family = planned_hardware(settings, notify), _family_to_shape(settings)
        self._templates: dict[str, StoredRun] = {}
        self._placed: dict[Path, Path] = {}

    @property
    def unheeded_settings(self) -> set[str]:
        return {*OPTIONAL_SETTINGS} - {*self.family.shape_settings, *self.family.own_settings} if self.family else set()

    def template(self, changes: dict[str, Any], out: Path) -> StoredRun:
        """A checked and rehearsed run that is never trained, with those of the changes that encoding depends on."""
        early = {name: value for name, value in changes.items() if not self._comes_after_encoding(name, value)}
        if (key := repr(sorted(early.items()))) not in self._templates:
            folder = RunFolder(self._scratch / f"template-{len(self._templates)}")
            shutil.rmtree(folder.path, ignore_errors=True)
            findings = Findings(self._notify, self._settings.allow)
            self._templates[key] = prepare(folder, self._with(early), self._splits, self.hardware, out, findings)
        return self._templates[key]

    def make(
        self,
        folder: RunFolder,
        changes: dict[str, Any],
        memo: str,
        valid_rows: int | None = None,
        own_data: Callable[[RunFolder, StoredRun], RowCounts] | None = None,
    ) -> None:
        """Lay a run ready to be resumed. The automatic settings are worked out again round the changes.

        `own_data` may replace files of its data, given the template.
        """
        settings, template = self._with(changes), self.template(changes, folder.path)
        before, record, profile = template.settings, template.training.for_new_run(), template.training.profile
        assert profile is not None
        hardware = self.hardware.safe_for(record.network, asked=False, notify=self._notify)
        workload = Workload.of(settings, template.corpus(), template.tokenizer, hardware)
        choices = settings.model_dump(include={name for name, value in changes.items() if value is not None})
        family = _family_to_shape(settings)  # it need not be `self.family`, since a search may vary --model
        if family and changes.keys() & Shape.model_fields:
            choices |= family.plan_shape(workload, profile.vocab_size)
            profile = family.profile(settings.model_copy(update=choices), profile.vocab_size)
        profile = replace(profile, shortlist=choices.get("shortlist", before.shortlist))
        planned = template.family.plan(workload, profile)
        choices |= {name: value for name, value in planned.items() if name not in _NEVER_PLANNED_AGAIN}
        resolved = before.model_copy(update=choices | {"memo": memo, "valid_rows": valid_rows or before.valid_rows})

        folder.path.mkdir(exist_ok=True)
        folder.write_record(
            replace(record, status="stopped", estimate=None, profile=profile, fixed_settings=fixed_settings(resolved))
        )
        for file in template.folder.path.glob("*/*"):
            self._place(file, folder.path / file.relative_to(template.folder.path))
        if own_data:
            folder.write_record(replace(folder.record_as(TrainingRecord), rows=own_data(folder, template)))
        folder.write_memo(memo)
        still_automatic = [name for name in template.folder.config()[1] if changes.get(name) is None]
        folder.write_config(resolved, [name for name in still_automatic if getattr(resolved, name) is not None])

    def _comes_after_encoding(self, name: str, value: Any) -> bool:
        if family := self.family:
            if name == "model":
                return value in family.presets
            if name in OPTIONAL_SETTINGS or name == "backwards":
                # Any other is refused as the network is made.
                return name in ("backwards", *family.shape_settings, *family.own_settings)
        elif name in ("join_rows", "shortlist", "made_up_stems", "attention_dropout", "activation_dropout"):
            # A Hugging Face model refuses these as it is made.
            return False
        # A bare config's first weights are drawn from the seed, and stored.
        return name in _PLANNED_AFTER_ENCODING and not (name == "seed" and os.path.isfile(self._settings.model or ""))  # noqa: PTH113

    def _with(self, changes: dict[str, Any]) -> TrainSettings:
        return parse(TrainSettings, self._settings.model_dump(exclude_unset=True) | changes)

    def _place(self, file: Path, to: Path) -> None:
        """A hard link where the drive has them: these files never change, and each copy of a run is still whole."""
        to.parent.mkdir(exist_ok=True)
        to.unlink(missing_ok=True)
        try:
            to.hardlink_to(self._placed.get(file, file))
        except OSError:
            shutil.copyfile(file, to)
        self._placed[file] = to
