"""What a run's page shows. It comes from the same functions as what the commands print."""

from typing import Any

from seqsmith.data.readers.known import KnownColumns
from seqsmith.display import listings
from seqsmith.findings import UserError
from seqsmith.outcomes.scores import example_pairs, member_rows, score_rows, study_rows, symbols_scored
from seqsmith.outcomes.standing import standing_of
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.listing import Row, family_rows, interrupted_trials
from seqsmith.runs.managing import log_end
from seqsmith.runs.record import BEST, SCRIPT, SEARCH, TRAINING, LeaderRecord, ModelRecord
from seqsmith.web.curves import learning_curve
from seqsmith.web.trying import has_rows_to_report


def facts_of(folder: RunFolder) -> dict[str, Any]:
    """The standing and the log are there even if the rest of the run is damaged, or not yet written."""
    row, *members = family_rows(folder, folder.name)
    facts = {"row": row, "members": members, "standing": standing_of(folder), "log": log_end(folder.log_file)}
    try:
        return facts | _details(folder, row) | {"problem": None}
    except UserError as error:
        is_set_up = row.kind != TRAINING or folder.config_file.exists() or row.step
        return facts | {"problem": str(error) if is_set_up else "There is nothing more to show yet."}


def _details(folder: RunFolder, row: Row) -> dict[str, Any]:
    first, symbols, is_study = folder.trained_runs()[0], symbols_scored(folder), folder.is_study()
    scored = folder.chosen() if row.kind == SEARCH else folder
    checkpoints = scored.checkpoints.listing()
    has_model = not is_study and bool(first.checkpoints.all())
    return {
        "symbols": symbols,
        "scores": study_rows(folder) if is_study else score_rows(scored),
        "is_study": is_study,
        "learning_curve": learning_curve(folder.record_as(LeaderRecord).study, symbols) if is_study else None,
        "member_lines": member_rows(folder) if row.kind == BEST else {},
        "trials": _trials(folder, symbols),
        "checkpoints": listings.checkpoints_table(checkpoints, symbols) if scored.kind() == TRAINING else None,
        "steps": [each["step"] for each in checkpoints],
        "may_have_model": row.kind != SCRIPT and not is_study,
        "has_model": has_model,
        "has_report": has_model and has_rows_to_report(folder),
        "known": KnownColumns(**first.record_as(ModelRecord).columns) if has_model else KnownColumns(),
        "example": next(iter(example_pairs(folder)), None),
        "settings": first.shown_settings(),
        "automatic": first.config()[1] if first.config_file.exists() else [],
    }


def _trials(folder: RunFolder, symbols: str) -> dict[str, Any] | None:
    if not (results := folder.search_results()):
        return None
    table = listings.search_table(results, interrupted_trials(folder), symbols)
    return {"table": table, "importances": listings.importances_line(results)}
