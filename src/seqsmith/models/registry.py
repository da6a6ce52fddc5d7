"""The families, and which of them a run or a --model belongs to."""

from contextlib import suppress
from pathlib import Path

from seqsmith.findings import Notify, UserError, suggestion, warning
from seqsmith.models.family import Family, StoredRun
from seqsmith.models.huggingface.family import HuggingFaceFamily
from seqsmith.models.lstm.family import LSTM
from seqsmith.models.native import NativeFamily
from seqsmith.models.start import TextStart
from seqsmith.models.transducer.family import TRANSDUCER
from seqsmith.models.transformer.family import TRANSFORMER
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.hints import published_model
from seqsmith.runs.home import find_model, find_run, run_names
from seqsmith.runs.record import BEST, ModelRecord, TrainingRecord
from seqsmith.settings.schema import TrainSettings

_NATIVE: list[NativeFamily] = [TRANSFORMER, TRANSDUCER, LSTM]
_LATER_WORDS = {BEST, *(family.name for family in _NATIVE[1:])}
_HUGGING_FACE = HuggingFaceFamily()
FAMILIES: dict[str, Family] = {family.name: family for family in (*_NATIVE, _HUGGING_FACE)}


def open_run(folder: RunFolder) -> StoredRun:
    record = folder.record_as(ModelRecord)
    if record.network.kind not in FAMILIES:
        message = f"{folder.path} holds a kind of model that this seqsmith lacks: {record.network.kind}."
        raise UserError("newer-format", message, "Upgrade seqsmith.")
    settings = folder.config()[0]
    fixed = record.fixed_settings if isinstance(record, TrainingRecord) else {}
    if lost := [name for name, value in fixed.items() if value is not None and getattr(settings, name, "") is None]:
        message = f"{folder.config_file} has lost its value for {lost[0]}."
        raise UserError("damaged-run", message, f"Put back `{lost[0]}: {fixed[lost[0]]}`, or copy the run again.")
    return StoredRun(folder, record, settings, FAMILIES[record.network.kind])


def open_untuned(name: str, like: RunFolder | None, notify: Notify) -> StoredRun:
    """A Hugging Face model, which reads and decodes `like` a run if one is given."""
    return _HUGGING_FACE.untuned(name, open_run(like) if like else None, notify)


def is_users_model(name: str | None) -> bool:
    """A word that --model learned after the first release gives way to a run or a folder of that name."""
    if name is None or name not in _LATER_WORDS:
        return False
    try:
        folder, _ = find_run(name)
    except UserError:
        return Path(name).is_file() or Path(name, "config.json").is_file()
    # Unless that is what the word itself made, as with `--model best --out best`.
    return folder.kind() != BEST and not (
        folder.config_file.exists() and folder.config()[0].model in (name, f"new:{name}")
    )


def asks_for_best(settings: TrainSettings) -> bool:
    """A run cannot start from itself, so `--model best --out best` can be typed again."""
    if settings.model == BEST and is_users_model(BEST):
        with suppress(UserError):
            return bool(settings.out) and find_run(BEST)[0].path.resolve() == Path(settings.out or "").resolve()
        return False
    return settings.model in (BEST, f"new:{BEST}")


def native_family(model: str | None) -> NativeFamily | None:
    """The family that this value of --model asks new weights of. None for a run or a Hugging Face model."""
    return next((family for family in _NATIVE if model in family.presets and not is_users_model(model)), None)


def choose_start(settings: TrainSettings, notify: Notify) -> TextStart:
    if family := native_family(settings.model):
        return family.start(settings, notify)
    name = str(settings.model)
    if is_users_model(name):
        message = f"--model {name} starts from your own {name}, since a run or a folder has that name."
        notify(warning("model-name-taken", message, f"For seqsmith's {name}, write --model new:{name}."))
    try:
        folder, selector = find_model(name)
    except UserError as error:
        if error.code != "no-such-run":
            raise
    else:
        parent = open_run(folder)
        return parent.family.start_from(parent, folder.checkpoints.find(selector), settings, notify)
    if name.endswith(".pt") and Path(name).is_file():
        fix = f"Make a run of it first: seqsmith fairseq import {name} --data BIN"
        raise UserError("model-unreadable", f"{name} is a checkpoint without its dictionaries.", fix)
    presets = [preset for family in _NATIVE for preset in family.presets if preset and ":" not in preset]
    return _HUGGING_FACE.start(
        settings, notify, published_model(name) or suggestion(name, [*presets, BEST, *run_names()])
    )
