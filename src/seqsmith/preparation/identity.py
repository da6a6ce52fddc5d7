"""Find a run's folder, and tell whether what is there already is the same run."""

import hashlib
import json
import re
import shutil
from pathlib import Path
from typing import Any

from seqsmith.findings import UserError
from seqsmith.runs.files import replace_text
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import home, refuse_place_in_run
from seqsmith.runs.record import SEARCH, TRAINING, Digests, LeaderRecord
from seqsmith.settings.parsing import differences
from seqsmith.settings.schema import Budget, Columns, Files, Resumable, Saving, TrainSettings

# The data is compared by content, wherever it lies, and other columns show as other data.
_NOT_COMPARED = {"out", "allow", *Resumable.model_fields, *Files.model_fields, *Columns.model_fields}
# Without --out, these make another run all the same.
_IN_THE_NAME = {*Saving.model_fields, *Budget.model_fields}


def fixed_settings(settings: TrainSettings) -> dict[str, Any]:
    """Those that cannot change once a run has begun."""
    return settings.model_dump(exclude=_NOT_COMPARED | {"patience"})


def destination(settings: TrainSettings, digests: Digests, kind: str = TRAINING, facts: object = None) -> RunFolder:
    """`facts` are what else tells one group or search from another."""
    name = _default_name(settings, [digests, kind, facts])
    folder = RunFolder(Path(settings.out).expanduser() if settings.out else home() / name)
    if not folder.exists():
        refuse_place_in_run(folder.path)
    folder.require_usable(logs_allowed=settings.ways.folder_may_hold_logs)
    if folder.exists() and (held := folder.record().made_by or folder.kind()) != kind:
        raise UserError("other-run", f"{folder.path} already holds another kind of run: {held}.", "Give a new --out.")
    return folder


def _default_name(settings: TrainSettings, facts: list[object]) -> str:
    """The same data and settings give the same name, which is how a command typed again finds its run."""
    essence = [settings.model_dump(exclude=_NOT_COMPARED - _IN_THE_NAME, exclude_defaults=True), *facts]
    digest = hashlib.sha256(json.dumps(essence, sort_keys=True).encode()).hexdigest()
    first = Path([*settings.data, *settings.mix, ""][0])
    stem = re.sub(r"[^\w-]+", "-", first.name.split(".")[0]).strip("-")
    return f"{stem[:40] or 'run'}-{digest[:6]}"


def require_same_run(folder: RunFolder, settings: TrainSettings, digests: Digests) -> None:
    stored, automatic = folder.config()
    now = settings.model_dump(exclude=_NOT_COMPARED)
    left_to_us = {name for name in automatic if now.get(name) in (None, [])}
    _require_same(folder, digests, stored.model_dump(exclude=_NOT_COMPARED | left_to_us), now)


def leader_record(kind: str, settings: TrainSettings, digests: Digests, facts: dict[str, Any]) -> LeaderRecord:
    """A group's budget may grow. A search's may not, or its trials could not be compared."""
    free = _NOT_COMPARED - set(Budget.model_fields if kind == SEARCH else ())
    return LeaderRecord(kind=kind, data=digests, given=settings.model_dump(exclude=free, exclude_defaults=True) | facts)


def essence_of(record: LeaderRecord) -> str:
    return hashlib.sha256(json.dumps([record.data, record.given], sort_keys=True).encode()).hexdigest()


def require_same_leader(folder: RunFolder, record: LeaderRecord) -> None:
    if folder.exists():
        before, now = folder.record_as(LeaderRecord).given, record.given
        unset = dict.fromkeys(before | now)
        _require_same(folder, record.data, unset | before, unset | now)


def _require_same(folder: RunFolder, digests: Digests, before: dict[str, Any], now: dict[str, Any]) -> None:
    labels = {"data": "the training data", "valid": "the validation data", "test": "the test data"}
    found = [f"{labels[name]} differs" for name, digest in folder.record().data.items() if digest != digests[name]]
    if found := found + differences(before, now):
        message = f"{folder.path} holds another run: {'; '.join(found)}."
        raise UserError("other-run", message, "Give a new --out, or type the command as it was.")


def move_in(prepared: RunFolder, folder: RunFolder) -> None:
    """The record comes first, so that the folder is known for a run, and the settings last, to say it is whole."""
    folder.write_record(prepared.record())
    for part in filter(Path.is_dir, prepared.path.iterdir()):
        shutil.rmtree(folder.path / part.name, ignore_errors=True)
        try:
            part.rename(folder.path / part.name)
        except OSError:  # it is on another drive, or held open; what stays behind goes with the temporary folder
            shutil.copytree(part, folder.path / part.name, copy_function=shutil.copyfile, dirs_exist_ok=True)
    folder.write_memo(prepared.memo())
    replace_text(folder.config_file, prepared.config_file.read_text(encoding="utf-8"))
