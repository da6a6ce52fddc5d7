"""The types that settings have, and how a given value is read as one."""

import re
from collections.abc import Callable
from os import PathLike, fspath
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from seqsmith.metrics.own import require_form
from seqsmith.metrics.table import METRICS
from seqsmith.settings.values import Interval, parse_duration, parse_percent


def _path_text(value: Any) -> Any:
    return fspath(value) if isinstance(value, PathLike) else value


def _file_name(value: Any) -> Any:
    if callable(value) or isinstance(value, dict | list):
        raise ValueError("save it in a file, and name that")
    return _path_text(value)


def listed(value: Any) -> Any:
    return [_path_text(item) for item in (value if isinstance(value, list | tuple) else [value])]


def _whole(value: Any) -> Any:
    """As people write them: 10,000 and 1e4."""
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+|\d(\.\d+)?[eE]\+?\d{1,2}", value):
        return float(value.replace(",", ""))
    return value


def comma_separated(value: Any) -> Any:
    return [part for item in listed(value) for part in re.findall(r"[^\s,()\[\]]+", str(item))]


def parsable_by(parse: Callable[[str], object]) -> AfterValidator:
    def check(text: str) -> str:
        parse(text)
        return text

    return AfterValidator(check)


def text_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, UnicodeError):
        raise ValueError("give one that Python knows, such as cp949, cp1252 or shift_jis") from None


def role_and_token(text: str) -> tuple[str, str]:
    role, _, token = text.partition("=")
    role = role.strip().removesuffix("_token")
    if role not in ROLES or not token:
        raise ValueError(f"give ROLE=TEXT, where ROLE is one of {', '.join(ROLES)}")
    return role, token


def speaker_and_token(text: str) -> tuple[str, str]:
    speaker, _, token = text.partition("=")
    if not speaker.strip() or not token.strip():
        raise ValueError("give SPEAKER=TEXT, such as user=<usr>")
    return speaker.strip(), token


def listed_roles(value: Any) -> Any:
    return [f"{role}={token}" for role, token in value.items()] if isinstance(value, dict) else listed(value)


RougeUnits = Literal["word", "stem", "morpheme"]
Allowable = Literal["rows-too-long", "unspellable", "disk-too-small"]
ROLES = ("eos", "pad", "bos", "unk", "sep", "mask", "cls")
# Data may spell these. It never spells the tokens that start, pad or end a row.
ROLES_IN_TEXT = ("sep", "mask", "cls")
Units = Literal["char", "word", "subword"]
Count = Annotated[int, Field(ge=1), BeforeValidator(_whole)]
Natural = Annotated[int, Field(ge=0), BeforeValidator(_whole)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, lt=1)]
Texts = Annotated[list[str], BeforeValidator(listed)]
OneOrTwo = Annotated[Texts, Field(max_length=2)]
PathText = Annotated[str, BeforeValidator(_file_name)]
DurationText = Annotated[str, parsable_by(parse_duration)]
PercentText = Annotated[str, parsable_by(parse_percent)]
IntervalText = Annotated[str, parsable_by(Interval.parse)]


if TYPE_CHECKING:
    MetricName = str
else:
    MetricName = Literal[*METRICS] | Annotated[str, parsable_by(require_form)]
