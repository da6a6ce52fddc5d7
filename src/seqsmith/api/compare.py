"""Runs side by side: their scores, the settings in which they differ, and on given data a paired test."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from seqsmith.api.comparing.entrants import Entrant, Scored, UntunedEntrant
from seqsmith.api.comparing.stored import scores_on_test_rows, validation_scores
from seqsmith.data.pairs import Data
from seqsmith.display.text import told_apart
from seqsmith.findings import UserError, counted
from seqsmith.runs.home import require_runs, spread_out
from seqsmith.runs.record import BEST, GROUP
from seqsmith.settings.parsing import flag, flattened

_FEW_ROWS = 50
_ONE_WAY = "`seqsmith compare --data FILE` scores all the runs on one set, in one way."


def compare(*runs: str | os.PathLike[str], data: Data | None = None, **settings: Any) -> dict[str, Any]:
    """What `seqsmith compare --json` prints. With `data`, each run is scored on it and tested against the first."""
    references = [os.fspath(run) for run in spread_out(runs)]
    require_runs(references)
    if data is None and settings:
        raise UserError("bad-setting", f"{flag(next(iter(settings)))} has no effect here.", "Add --data.")
    entrants = list(map(Entrant.named, references))
    rows = _described(entrants)
    if data is None:
        trained = list(map(_with_stored_scores, entrants))
        scores, tested = list(map(validation_scores, trained)), list(map(scores_on_test_rows, trained))
        more = [{"test": each and each.summary()} for each in tested]
    else:
        from seqsmith.api.comparing.measuring import scores_on  # it needs PyTorch

        (scores, tests), tested = scores_on(data, entrants, settings), []
        more = [{"against_first": test} for test in tests]
    rows = [row | each.summary() | extra for row, each, extra in zip(rows, scores, more, strict=True)]
    # A loss is always measured, so it makes runs unlike only if it is what one of them is judged by.
    unlike = _in_unlike_units(rows)
    judged_unlike = any(name != "loss" or "loss" in (next(iter(row["metrics"]), "") for row in rows) for name in unlike)
    notes = [*_notes_on_rows(scores, "validation" if data is None else "given")]
    notes += _notes_on_rows(list(filter(None, tested)), "test")
    if unlike:
        notes.append(f"Scores in different units cannot be compared, and stand on separate lines: {', '.join(unlike)}.")
    comparable = len({each.rows for each in scores}) == 1 and not judged_unlike
    return {"runs": rows, "comparable": comparable, "notes": notes + [_ONE_WAY] * (data is None and not comparable)}


def _with_stored_scores(entrant: Entrant | UntunedEntrant) -> Entrant:
    if isinstance(entrant, UntunedEntrant) or entrant.is_export:
        raise UserError("bad-setting", f"{entrant.name} is not a run, so it has no stored scores.", "Add --data.")
    return entrant


def _described(entrants: Sequence[Entrant | UntunedEntrant]) -> list[dict[str, Any]]:
    """An untuned model has no settings, and would otherwise make all of the runs' seem to differ."""
    settings = {each: _settings_of(each) for each in entrants if isinstance(each, Entrant)}
    names = dict.fromkeys(name for own in settings.values() for name in own)
    values = {name: [own.get(name) for own in settings.values()] for name in names}
    differing = [name for name, (first, *others) in values.items() if any(each != first for each in others)]
    shown = told_apart([each.name for each in entrants], [each.reference for each in entrants])
    return [
        {"name": name, "status": each.folder.status(), "memo": each.folder.memo()}
        | {"settings": {setting: settings[each].get(setting) for setting in differing}, "files": _file_names(each)}
        if isinstance(each, Entrant)
        else {"name": name, "status": "untuned", "memo": "", "settings": dict.fromkeys(differing), "files": {}}
        for each, name in zip(entrants, shown, strict=True)
    ]


def _file_names(entrant: Entrant) -> dict[str, str]:
    """Of its data, for which the settings hold only hashes."""
    stored = entrant.first.shown_settings()
    splits = (split for split in entrant.folder.record().data if split in stored)
    return {split: " ".join(Path(file).name for file in stored[split]) for split in splits}


def _settings_of(entrant: Entrant) -> dict[str, Any]:
    folder = entrant.folder
    own = folder.members()[-1] if folder.is_study() and folder.members() else folder  # the one with the most data
    settings = (own if own.kind() == BEST else own.trained_runs()[0]).shown_settings()
    settings = {name: value for name, value in flattened(settings).items() if name != "fairseq"}
    # Data is the same if it says the same, wherever it lies.
    settings |= {name: digest and f"#{digest[:6]}" for name, digest in folder.record().data.items()}
    if folder.is_study():
        settings |= {name: each for name, each in folder.shown_settings().items() if name in ("folds", "sizes")}
    elif folder.kind() == GROUP:
        settings["seed"] = [member.config()[0].seed for member in folder.members()]
    return settings


def _in_unlike_units(rows: Sequence[dict[str, Any]]) -> list[str]:
    units = [row["units"] for row in rows]
    names = dict.fromkeys(name for each in units for name in each)
    return [name for name in names if len({each[name] for each in units if name in each}) > 1]


def _notes_on_rows(scores: Sequence[Scored], kind: str) -> Iterator[str]:
    if len({each.rows for each in scores}) > 1:
        yield f"These scores are from different {kind} rows."
    if (fewest := min((each.examples for each in scores if each.examples), default=_FEW_ROWS)) < _FEW_ROWS:
        rows = counted(fewest, f"{kind} row")
        yield f"A score from only {rows} is rough: each row is {1 / fewest:.0%} of it."
