"""Find a run's folder, and tell whether what is there already is the same run."""

import hashlib
import json
import re
import shutil
from pathlib import Path
from typing import Any

from seqsmith.findings import UserError
from seqsmith.runs.files import replace_text
from seqsmith.runs.folder import RunFolder, home
from seqsmith.settings.parsing import differences
from seqsmith.settings.schema import Budget, Columns, Files, Resumable, TrainSettings

# The data is compared by content, wherever it lies, and other columns show as other data.
_NOT_COMPARED = {"out", "allow", *Resumable.model_fields, *Files.model_fields, *Columns.model_fields}
# Without --out, these make another run all the same.
_IN_THE_NAME = {"keep", "save_every", *Budget.model_fields}


def fixed_settings(settings: TrainSettings) -> dict[str, Any]:
    """Those that cannot change once a run has begun."""
    return settings.model_dump(exclude=_NOT_COMPARED | {"patience"})


def destination(settings: TrainSettings, digests: dict[str, str | None]) -> RunFolder:
    folder = RunFolder(Path(settings.out).expanduser() if settings.out else home() / _default_name(settings, digests))
    folder.require_usable()
    return folder


def _default_name(settings: TrainSettings, digests: dict[str, str | None]) -> str:
    """The same data and settings give the same name, which is how a command typed again finds its run."""
    essence = [settings.model_dump(exclude=_NOT_COMPARED - _IN_THE_NAME, exclude_defaults=True), digests]
    digest = hashlib.sha256(json.dumps(essence, sort_keys=True).encode()).hexdigest()
    stem = re.sub(r"[^\w-]+", "-", Path(settings.data[0]).name.split(".")[0]).strip("-") if settings.data else ""
    return f"{stem[:40] or 'run'}-{digest[:6]}"


def require_same_run(folder: RunFolder, settings: TrainSettings, digests: dict[str, str | None]) -> None:
    stored, automatic = folder.config()
    labels = {"data": "the training data", "valid": "the validation data", "test": "the test data"}
    found = [f"{labels[name]} differs" for name, digest in folder.record()["data"].items() if digest != digests[name]]
    now = settings.model_dump(exclude=_NOT_COMPARED)
    left_to_us = {name for name in automatic if now.get(name) in (None, [])}
    found += differences(stored.model_dump(exclude=_NOT_COMPARED | left_to_us), now)
    if found:
        message = f"{folder.path} holds another run: {'; '.join(found)}."
        raise UserError("other-run", message, "Give a new --out, or type the command as it was.")


def move_in(prepared: RunFolder, folder: RunFolder) -> None:
    """The record comes first, so that the folder is known for a run, and the settings last, to say it is whole."""
    folder.update_record(**prepared.record())
    for part in filter(Path.is_dir, prepared.path.iterdir()):
        shutil.rmtree(folder.path / part.name, ignore_errors=True)
        shutil.move(part, folder.path / part.name, copy_function=shutil.copyfile)
    replace_text(folder.config_file, prepared.config_file.read_text(encoding="utf-8"))
