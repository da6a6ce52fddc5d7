"""Settings in YAML: a user's own file, or the `config.yaml` of a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from seqsmith.findings import UserError
from seqsmith.settings.parsing import parse, setting_name
from seqsmith.settings.schema import Budget, Columns, Files, Machine, Saving, Scale, TrainSettings

HARDWARE_SETTINGS = (*Machine.model_fields, *Scale.model_fields)

# A flag from one of these sets replaces whatever the file gives for the whole set.
_ALTERNATIVES = (set(Budget.model_fields), {"batch_tokens", "batch_size"})
_PLAN_IGNORES = {"out", "memo", "track", "seed", *Saving.model_fields, "test", *HARDWARE_SETTINGS}
_NOTHING = ("", "~", "null", "Null", "NULL")


def with_config(path: Path | None, given: Mapping[str, Any], *, replan: bool = False) -> TrainSettings:
    """The file's settings, overridden by those given. With `replan`, a run's automatic ones are left open."""
    values = _read_for_new_run(path, replan=replan or not given.keys() <= _PLAN_IGNORES) if path else {}
    for names in _ALTERNATIVES:
        if any(given.get(name) is not None for name in names):
            values = {name: value for name, value in values.items() if name not in names}
    return parse(TrainSettings, {**values, **given})


def read_stored_config(path: Path) -> tuple[TrainSettings, list[str]]:
    """The settings in a file, and the names that it lists as automatic."""
    values = _read_mapping(path)
    automatic = values.pop("automatic", None)
    return parse(TrainSettings, values, origin=str(path)), automatic if isinstance(automatic, list) else []


def _read_for_new_run(path: Path, *, replan: bool) -> dict[str, Any]:
    settings, automatic = read_stored_config(path)
    # A run's automatic values hold only while what they were worked out from is the same.
    stale = set(automatic) if replan else {*HARDWARE_SETTINGS, *Columns.model_fields}.intersection(automatic)
    # Whether the metrics leave this machine is for the user to say, not for a run that was copied here.
    values = settings.model_dump(exclude_unset=True, exclude=stale | ({"track"} if automatic else set()))
    for name in values.keys() & Files.model_fields:
        values[name] = [_here_or_beside(file, path) for file in values[name]]
    return values


def config_text(settings: TrainSettings, automatic: list[str]) -> str:
    values = settings.model_dump(exclude={"out"}) | {"automatic": automatic}
    return yaml.safe_dump(values, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100)


def _here_or_beside(file: str, config: Path) -> str:
    beside = config.parent / file
    return str(beside) if beside.exists() and not Path(file).exists() else file


class _TextLoader(yaml.BaseLoader):
    """Leaves every value as typed, for the settings to convert: YAML would read `no` or `010` its own way."""

    def construct_scalar(self, node: Any) -> Any:
        return None if node.style is None and node.value in _NOTHING else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        values = {}
        for key, value in node.value:
            name = setting_name(str(key.value))
            if name in values:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is set twice", problem_mark=key.start_mark)
            values[name] = self.construct_object(value, deep=True)
        return values


def _read_mapping(path: Path) -> dict[str, Any]:
    fix = "Write one `setting: value` a line."
    try:
        values = yaml.load(path.read_bytes(), _TextLoader)
    except OSError as error:
        raise UserError("unreadable-file", f"Cannot read {path}: {error.strerror}.", "Check the path.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError("bad-config", f"{path}, line {line}: {error.problem}.", fix) from None
    except (yaml.YAMLError, RecursionError):
        raise UserError("bad-config", f"{path} is not readable as YAML.", "Save it as UTF-8 text.") from None
    if not isinstance(values, dict | None):
        raise UserError("bad-config", f"{path} does not hold settings.", fix)
    return values or {}
