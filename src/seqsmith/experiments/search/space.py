"""Which settings a search varies, and over what."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from seqsmith.findings import UserError
from seqsmith.models.registry import native_family
from seqsmith.settings.parsing import flag, parse, setting_name
from seqsmith.settings.schema import Budget, Identity, Memo, PairSettings, Scale, Tracking, TrainSettings, Vocabulary
from seqsmith.settings.values import parse_duration

Space = dict[str, BaseDistribution]
GivenSpace = str | Iterable[str] | Mapping[str, Any]

# Trials must be scored alike, and in one place.
_FIXED = {
    *(name for group in (PairSettings, Identity, Memo, Tracking, Scale) for name in group.model_fields),
    *("metric", "rouge_units", "valid_rows", "device"),
}
_RANGE = re.compile(r"(?P<low>.+?)\.\.(?P<high>[^:]+)(?P<log>:\s*log)?")
_FORMS = "Write it as lr=1e-4..1e-2:log, warmup=100..1000 or dropout=0.1,0.3."


def space_texts(given: GivenSpace) -> list[str]:
    if not isinstance(given, Iterable):
        raise UserError("bad-space", f"--space cannot be of the type {type(given).__name__}.", _FORMS)
    if not isinstance(given, Mapping):
        return [given] if isinstance(given, str) else list(given)
    for name in (name for name, values in given.items() if isinstance(values, tuple)):
        raise UserError(
            "bad-space", f"The tuple for {name} could be a range or choices.", 'Give "LOW..HIGH", or a list.'
        )
    return [
        f"{name}={','.join(map(str, values)) if isinstance(values, list) else values}" for name, values in given.items()
    ]


def parse_space(texts: Iterable[str], settings: TrainSettings) -> Space:
    space: Space = {}
    for text in texts:
        typed, _, values = (part.strip() for part in text.partition("="))
        name = setting_name(typed)
        if not values:
            raise UserError("bad-space", f"--space {text!r} gives no values.", _FORMS)
        if name in _FIXED:
            raise UserError(
                "bad-space", f"{flag(name)} must be the same in every trial.", "Give it one value, outside --space."
            )
        if name in space or name in settings.model_fields_set:
            fix = "A value of its own pins a setting, and --space varies it: keep one of the two."
            raise UserError("bad-space", f"{flag(name)} is given twice.", fix)
        space[name] = _distribution(name, values, text)
    if settings.metric[:1] == ["loss"] and _varies_vocabulary(space):
        raise UserError(
            "bad-space", "Losses over different vocabularies cannot be compared.", "Choose another --metric."
        )
    return space


def _varies_vocabulary(space: Space) -> bool:
    """A model that is not trained from scratch brings a vocabulary of its own."""
    models = getattr(space.get("model"), "choices", ())
    return bool(space.keys() & {*Vocabulary.model_fields, "tokenizer"}) or not all(map(native_family, models))


def default_space(plan: TrainSettings, pinned: set[str], *, from_scratch: bool) -> Space:
    """Round the automatic plan. A pretrained model keeps its shape and its dropout."""
    assert plan.lr is not None
    space: Space = {
        "lr": FloatDistribution(plan.lr / (3 if from_scratch else 5), plan.lr * (3 if from_scratch else 5), log=True),
        "label_smoothing": FloatDistribution(0.0, 0.3 if from_scratch else 0.2),
    }
    if plan.batch_tokens and not pinned & {"batch_tokens", "batch_size"}:
        space["batch_tokens"] = IntDistribution(max(1, plan.batch_tokens // 2), plan.batch_tokens * 2, log=True)
    if plan.dropout is not None:
        space["dropout"] = FloatDistribution(0.0, max(0.2, min(0.45, round(plan.dropout * 2, 2))))
    if from_scratch:
        space["weight_decay"] = FloatDistribution(0.02, max(1.0, 3 * (plan.weight_decay or 0)), log=True)
    if from_scratch and plan.width and not pinned & {"model", "width", "heads"}:
        space["width"] = CategoricalDistribution([plan.width // 32 * 24, plan.width, plan.width // 32 * 48])
    space = {name: distribution for name, distribution in space.items() if name not in pinned}
    if not space:
        raise UserError(
            "bad-space", "Every setting that would be searched is given a value.", "Leave one out, or give --space."
        )
    return space


def largest_budget(space: Space) -> dict[str, Any]:
    """For trial 0. No budget is automatic, and without one that trial would outlast all the others."""
    budget: dict[str, Any] = {}
    for name in space.keys() & Budget.model_fields:
        if isinstance(each := space[name], IntDistribution):
            budget[name] = each.high
        elif isinstance(each, CategoricalDistribution) and all(each.choices):
            choices: list[Any] = list(each.choices)
            budget[name] = max(choices, key=parse_duration if name == "time" else int)
    return budget


def holds(distribution: BaseDistribution, value: Any) -> bool:
    if isinstance(distribution, CategoricalDistribution):
        return value in distribution.choices
    assert isinstance(distribution, FloatDistribution | IntDistribution)
    return isinstance(value, int | float) and distribution.low <= value <= distribution.high


def describe(distribution: BaseDistribution) -> str:
    if isinstance(distribution, CategoricalDistribution):
        return ",".join(map(str, distribution.choices))
    assert isinstance(distribution, FloatDistribution | IntDistribution)
    return f"{distribution.low:.5g}..{distribution.high:.5g}{':log' * distribution.log}"


def _distribution(name: str, values: str, text: str) -> BaseDistribution:
    def value(typed: str) -> Any:
        parsed = getattr(parse(TrainSettings, {name: typed.strip()}), name)
        return typed.strip() if isinstance(parsed, list) else parsed

    if not (match := _RANGE.fullmatch(values)) or name in ("model", "tokenizer", "prefix"):
        return CategoricalDistribution(list(dict.fromkeys(map(value, values.split(",")))))
    low, high, log = value(match["low"]), value(match["high"]), bool(match["log"])
    if not all(type(end) in (int, float) for end in (low, high)):
        raise UserError("bad-space", f"--space {text!r}: {flag(name)} has no range.", "List its values with commas.")
    if low >= high or (log and low <= 0):
        problem = "the lower end comes first" if low >= high else "a log range must start above 0"
        raise UserError("bad-space", f"--space {text!r}: {problem}.", _FORMS)
    return IntDistribution(low, high, log=log) if type(low) is int else FloatDistribution(low, high, log=log)
