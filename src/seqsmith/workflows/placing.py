"""Find a run's folder, and tell whether what is there already is the same run."""

import hashlib
import json
import re
import shutil
from pathlib import Path

from seqsmith.findings import UserError
from seqsmith.runs.files import replace_text
from seqsmith.runs.folder import RunFolder, home
from seqsmith.settings.config_file import HARDWARE_SETTINGS
from seqsmith.settings.parsing import flag
from seqsmith.settings.schema import Columns, Files, TrainSettings

# These may change when a run goes on. The data is compared by content, wherever it lies.
ADJUSTABLE = {"memo", "allow", "save_every", "keep", *HARDWARE_SETTINGS}
_INCIDENTAL = {"out", *ADJUSTABLE, *Files.model_fields}


def destination(settings: TrainSettings, digests: dict[str, str | None]) -> RunFolder:
    folder = RunFolder(Path(settings.out).expanduser() if settings.out else home() / _default_name(settings, digests))
    folder.require_usable()
    return folder


def _default_name(settings: TrainSettings, digests: dict[str, str | None]) -> str:
    """The same data and settings give the same name, which is how a command typed again finds its run."""
    essence = [settings.model_dump(exclude=_INCIDENTAL - {"keep", "save_every"}, exclude_defaults=True), digests]
    digest = hashlib.sha256(json.dumps(essence, sort_keys=True).encode()).hexdigest()
    stem = re.sub(r"[^\w-]+", "-", Path(settings.data[0]).name.split(".")[0]).strip("-") if settings.data else ""
    return f"{stem[:40] or 'run'}-{digest[:6]}"


def require_same_run(folder: RunFolder, settings: TrainSettings, digests: dict[str, str | None]) -> None:
    stored, automatic = folder.config()
    labels = {"data": "the training data", "valid": "the validation data", "test": "the test data"}
    differences = [
        f"{labels[name]} differs" for name, digest in folder.record()["data"].items() if digest != digests[name]
    ]
    for name in (name for name in TrainSettings.model_fields if name not in _INCIDENTAL):
        before, now = getattr(stored, name), getattr(settings, name)
        # Other columns show as other data.
        if before != now and not (name in automatic and now in (None, [])) and name not in Columns.model_fields:
            differences.append(f"{flag(name)} was {_shown(before)}, now {_shown(now)}")
    if differences:
        message = f"{folder.path} holds another run: {'; '.join(differences)}."
        raise UserError("other-run", message, "Give a new --out, or type the command as it was.")


def _shown(value: object) -> str:
    return "not given" if value in (None, []) else ", ".join(value) if isinstance(value, list) else str(value)


def move_in(prepared: RunFolder, folder: RunFolder) -> None:
    """The record comes first, so that the folder is known for a run, and the settings last, to say it is whole."""
    folder.update_record(**prepared.record())
    for part in filter(Path.is_dir, prepared.path.iterdir()):
        shutil.rmtree(folder.path / part.name, ignore_errors=True)
        shutil.move(part, folder.path / part.name)
    replace_text(folder.config_file, prepared.config_file.read_text(encoding="utf-8"))
