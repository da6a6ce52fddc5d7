"""Settings in YAML: a user's own file, or the `config.yaml` of a run."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from seqsmith.charsets import guess_charset
from seqsmith.findings import UserError, damaged, unreadable
from seqsmith.settings.parsing import parse, setting_name
from seqsmith.settings.schema import Budget, Columns, Machine, Saving, Scale, TrainSettings

HARDWARE_SETTINGS = (*Machine.model_fields, *Scale.model_fields)

# A flag from one of these sets replaces whatever the file gives for the whole set.
_ALTERNATIVES = (set(Budget.model_fields), {"batch_tokens", "batch_size"})
_PLAN_IGNORES = {"out", "memo", "track", "seed", *Saving.model_fields, "test", *HARDWARE_SETTINGS}
_NOTHING = ("", "~", "null", "Null", "NULL")
_MOST_BYTES = 1 << 20
_SETTING = re.compile(r"(?m)^([\w-]+)[ \t\u00a0]*[:=：][ \t\u00a0]*")
_CURLY_QUOTES = re.compile(r"(?m)^([\w-]+: )[“‘]([^'\n]*)[”’](\s*)$")
_HIDDEN_VALUE = re.compile(r"\s*(?:(?:add[_-]tokens|memo|prefix)\s*:\s*\[?|-)\s*#[^\s#]")


def with_config(path: Path | None, given: Mapping[str, Any], *, replan: bool = False) -> TrainSettings:
    """The file's settings, overridden by those given. With `replan`, a run's automatic ones are left open."""
    values = _read_for_new_run(path, replan=replan or not given.keys() <= _PLAN_IGNORES) if path else {}
    for names in _ALTERNATIVES:
        if any(given.get(name) is not None for name in names):
            values = {name: value for name, value in values.items() if name not in names}
    return parse(TrainSettings, {**values, **given})


def read_stored_config(path: Path) -> tuple[TrainSettings, list[str]]:
    """A run's settings, and the names of those that were automatic."""
    if not path.exists() or not isinstance((values := _read_mapping(path)).get("automatic"), list):
        raise damaged(path)  # that list is written last, so a file that was cut short lacks it
    return _settings_in(values, path)


def _settings_in(values: dict[str, Any], path: Path) -> tuple[TrainSettings, list[str]]:
    automatic = values.pop("automatic", None)
    return parse(TrainSettings, values, origin=str(path)), automatic if isinstance(automatic, list) else []


def _read_for_new_run(path: Path, *, replan: bool) -> dict[str, Any]:
    settings, automatic = _settings_in(_read_mapping(path), path)
    # A run's automatic values hold only while what they were worked out from is the same.
    stale = set(automatic) if replan else {*HARDWARE_SETTINGS, *Columns.model_fields}.intersection(automatic)
    # Whether the metrics leave this machine is for the user to say, not for a run that was copied here.
    values = settings.model_dump(exclude_unset=True, exclude=stale | ({"track"} if automatic else set()))
    files = settings.with_paths(lambda file: _here_or_beside(file, path))
    return values | {name: files[name] for name in values.keys() & files}


def config_text(settings: TrainSettings, automatic: list[str], *, given_only: bool = False) -> str:
    flagless = [name for name, field in TrainSettings.model_fields.items() if not field.description]
    left_out = {"out", *(name for name in flagless if getattr(settings, name) is None)}
    values = settings.model_dump(exclude=left_out, exclude_unset=given_only) | {"automatic": automatic}
    return yaml.safe_dump(values, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100)


def _here_or_beside(file: str, config: Path) -> str:
    beside = config.parent / file
    return str(beside) if beside.exists() and not Path(file).exists() else file


class _TextLoader(yaml.BaseLoader):
    """Leaves every value as typed, for the settings to convert: YAML would read `no` or `010` its own way."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # a few lines of them can stand for gigabytes
            raise yaml.MarkedYAMLError(
                problem="* starts an alias, unless it is in quotes", problem_mark=self.peek_event().start_mark
            )
        return super().compose_node(parent, index)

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


def _text_of(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(_MOST_BYTES + 1)
    if len(content) > _MOST_BYTES:
        raise UserError("bad-config", f"{path} is over 1 MB.", "Give a file of settings; data goes before the flags.")
    try:
        return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeError:
        return content.decode(guess_charset(content, str(path)))


def _as_yaml(text: str, path: Path) -> str:
    """Mend what YAML forbids but is plain enough, and refuse what it would misread."""
    if "\nautomatic: [" in text:
        return text  # a run's own, in which every value is as it must be
    for number, line in enumerate(text.splitlines(), 1):
        if _HIDDEN_VALUE.match(line):
            message = f"{path}, line {number}: YAML takes what follows # for a comment."
            raise UserError("bad-config", message, "Put the value in quotes, or a space after the # of a comment.")
    text = _CURLY_QUOTES.sub(r"\1'\2'\3", _SETTING.sub(r"\1: ", text))
    return re.sub(r"(?m)^\t+|[\t\u00a0]+(?=$|#)", lambda gap: "  " * len(gap[0]), text)


def _read_mapping(path: Path) -> dict[str, Any]:
    fix = "Write one `setting: value` a line."
    try:
        values = yaml.load(_as_yaml(_text_of(path), path), _TextLoader)
    except OSError as error:
        raise unreadable(path, error.strerror) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError("bad-config", f"{path}, line {line}: {error.problem}.", fix) from None
    except (yaml.YAMLError, RecursionError, ValueError):
        raise UserError("bad-config", f"{path} is not readable as YAML.", "Save it as UTF-8 text.") from None
    if not isinstance(values, dict | None):
        raise UserError("bad-config", f"{path} does not hold settings.", fix)
    return values or {}
