"""Turn flags, keywords or a file's keys into settings, or into one clear message."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from seqsmith.findings import UserError, suggestion
from seqsmith.metrics.own import shortened
from seqsmith.settings.schema import Settings

S = TypeVar("S", bound=Settings)

# What fairseq and Hugging Face call our settings.
_ELSEWHERE = {
    "learning_rate": "lr",
    "num_train_epochs": "epochs",
    "max_epoch": "epochs",
    "max_update": "steps",
    "max_tokens": "batch_tokens",
    "num_beams": "beam",
    "max_new_tokens": "max_length",
    "warmup_ratio": "warmup",
    "warmup_steps": "warmup",
    "output_dir": "out",
    "save_dir": "out",
}
# For these, "auto" is a name or a text like any other.
_TAKEN_LITERALLY = {
    "memo", "out", "data", "mix", "valid", "test", "sheet", "source", "target", "features", "group_by",
    "add_tokens", "prefix", "system", "at", "by",
}  # fmt: skip


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def setting_name(typed: str) -> str:
    return typed.removeprefix("--").replace("-", "_").lower()


def parse(kind: type[S], values: Mapping[str, Any], origin: str = "") -> S:
    """Validate `values`, of which None and 'auto' are left to us. `origin` names the file they came from."""
    place = f" in {origin}" if origin else ""
    _require_known(values, list(kind.model_fields), place)
    given = {name: value for name, value in values.items() if not _is_automatic(name, value)}
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        problems = error.errors()
        where = problems[0]["loc"][:1]
        # A value that fits no side of a union fails once for each side.
        reasons = [_reason(problem["msg"]) for problem in problems if problem["loc"][:1] == where]
        reason = ", or ".join(dict.fromkeys(reasons))
        if not where:
            raise UserError("bad-setting", f"{reason}{place}.") from None
        name = str(where[0])
        shown, value = name if origin else flag(name), given[name]
        value = ", ".join(map(str, value)) if isinstance(value, list) else value
        raise UserError("bad-setting", f"{shown}{place} cannot be {value!r}: {reason}.") from None


def parse_groups(values: Mapping[str, Any], *kinds: type[Settings]) -> list[dict[str, Any]]:
    """Share `values` out among groups of settings. Each share is validated, and holds only what was given."""
    _require_known(values, [name for kind in kinds for name in kind.model_fields], "")
    shares = [{name: value for name, value in values.items() if name in kind.model_fields} for kind in kinds]
    return [parse(kind, share).model_dump(exclude_unset=True) for kind, share in zip(kinds, shares, strict=True)]


def _require_known(values: Mapping[str, Any], known: list[str], place: str) -> None:
    for name in values:
        if name not in known:
            fix = suggestion(_ELSEWHERE.get(name, name), known) + "docs/reference/settings.md lists the settings."
            raise UserError("unknown-setting", f"Unknown setting {name!r}{place}.", fix)


def subset(kind: type[S], settings: Settings) -> S:
    """The part of `settings` that one group declares."""
    return kind.model_validate(settings.model_dump(include=set(kind.model_fields), exclude_unset=True))


def _is_automatic(name: str, value: Any) -> bool:
    return value is None or (value in ("auto", ["auto"]) and name not in _TAKEN_LITERALLY)


def _reason(message: str) -> str:
    message = message.removeprefix("Value error, ").split(", unable to parse")[0]
    return message.replace("Input should", "it should").replace(" after validation", "")


def differences(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """For the settings in `before`, how each has changed."""

    def shown(value: Any) -> str:
        if value in (None, []):
            return "not given"
        return ", ".join(shortened(str(each)) for each in value) if isinstance(value, list) else str(value)

    before, now = flattened(before), flattened(now)
    return [
        f"{flag(name)} was {shown(value)}, now {shown(now.get(name))}"
        for name, value in before.items()
        if value != now.get(name)
    ]


def flattened(settings: Mapping[str, Any]) -> dict[str, Any]:
    """With the block of fairseq's settings spread out among the others."""
    return {**settings, **(settings.get("fairseq") or {}), "fairseq": bool(settings.get("fairseq"))}
