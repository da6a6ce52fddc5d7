"""Whether `--model best` means a vote for this data, and telling those who did not ask for it when it would pay."""

from typing import TypeGuard

from seqsmith.findings import Finding, Notify, warning
from seqsmith.models.native import OPTIONAL_SETTINGS
from seqsmith.models.registry import asks_for_best, is_users_model
from seqsmith.planning.words import are_words
from seqsmith.preparation.encoding import Splits, TextSplits
from seqsmith.runs.hints import quoted
from seqsmith.runs.record import BEST
from seqsmith.settings.parsing import flag, parse
from seqsmith.settings.schema import Budget, PairSettings, TrainSettings

_SAMPLE_ROWS = 5000
_MOST_ROWS_TO_ADVISE = 10_000


def is_a_vote(splits: Splits, settings: TrainSettings) -> TypeGuard[TextSplits]:
    return asks_for_best(settings) and _suits_a_vote(splits, settings)


def _suits_a_vote(splits: Splits, settings: TrainSettings) -> TypeGuard[TextSplits]:
    if "subword" in (settings.source_units, settings.target_units) or not isinstance(splits, TextSplits):
        return False
    return are_words(splits.train.sample(_SAMPLE_ROWS))


def for_one_model(settings: TrainSettings, splits: Splits, notify: Notify) -> TrainSettings:
    """Of a run that is no vote."""
    if not asks_for_best(settings):
        _advise_best(settings, splits, notify)
        return settings
    message = "These pairs are not short words that keep their order, so --model best trains one Transformer."
    notify(Finding("best-is-transformer", "repaired", message))
    return parse(TrainSettings, settings.model_dump(exclude_unset=True, exclude={"model"}))


def _advise_best(settings: TrainSettings, splits: Splits, notify: Notify) -> None:
    """Not to those who have asked for something about a Transformer."""
    has_wishes = any(getattr(settings, name) for name in ("model", "backwards", *OPTIONAL_SETTINGS))
    if has_wishes or not isinstance(splits, TextSplits) or len(splits.train) > _MOST_ROWS_TO_ADVISE:
        return
    if not _suits_a_vote(splits, settings):
        return
    model = f"new:{BEST}" if is_users_model(BEST) else BEST
    kept = {*PairSettings.model_fields, *Budget.model_fields, "source_units", "target_units"} - {"data"}
    words = ["seqsmith", "train", *settings.data, "--model", model]
    for name, value in settings.model_dump(include=kept, exclude_defaults=True).items():
        if isinstance(value, bool):
            words.append(flag(name if value else f"no_{name}"))
        elif name in ("valid", "test") and not settings.mix:
            words += [flag(name), *value]
        else:
            words += [
                word for each in (value if isinstance(value, list) else [value]) for word in (flag(name), str(each))
            ]
    cure = "Run: " + " ".join(map(quoted, words)) if settings.data else f'Add model="{model}".'
    message = "On a list of words like this, --model best is usually more accurate than this Transformer."
    notify(warning("better-model", message, cure))
