"""A row for each run, from its record alone: a thousand are listed within a second."""

import statistics
from dataclasses import dataclass, field, replace
from typing import Any

from seqsmith.findings import UserError
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import known_runs
from seqsmith.runs.journal import last_event
from seqsmith.runs.owner import live_owner
from seqsmith.runs.record import BEST, GROUP, SEARCH, TRAINING, LeaderRecord, RunRecord


@dataclass(frozen=True)
class Row:
    name: str
    status: str
    memo: str = ""
    step: int = 0
    best: float | None = None  # of `metric`; for a group, the mean
    metric: str | None = None
    spread: float | None = None  # the standard deviation, where `best` is a mean of members
    progress: float | None = None  # the share of its budget that is used
    seconds: float = 0.0
    device: str | None = None
    kind: str = TRAINING
    created: str = ""
    error: str | None = None
    path: str = ""
    members: list[str] = field(default_factory=list)


def list_runs() -> list[Row]:
    """The oldest first. A run's members follow it."""
    families = [family_rows(folder, folder.path.name) for folder in known_runs()]
    return [row for family in sorted(families, key=lambda rows: rows[0].created) for row in family]


def family_rows(folder: RunFolder, name: str) -> list[Row]:
    """The run's own row, and then its members'."""
    row = _row(folder, name)
    if row.kind not in (GROUP, SEARCH, BEST):
        return [row]
    members = [_row(member, f"{name}/{member.path.name}") for member in folder.members()]
    scored = [member for member in members if member.best is not None]
    row = replace(
        row,
        step=sum(member.step for member in members),
        seconds=row.seconds or sum(member.seconds for member in members),
        members=[member.name for member in members],
    )
    if row.kind == GROUP and scored:
        row = replace(row, progress=statistics.fmean(member.progress or 0.0 for member in members))
        if not folder.is_study():  # whose score is from the rows that its members did not see
            best, spread = mean_and_spread([member.best or 0.0 for member in scored])
            row = replace(row, best=best, spread=spread, metric=scored[0].metric)
    elif row.kind == BEST and scored and folder.record_as(LeaderRecord).folded:
        row = replace(row, spread=mean_and_spread([member.best or 0.0 for member in scored])[1])
    return [row, *members]


def interrupted_trials(search: RunFolder) -> dict[int, str]:
    """How its unfinished trials stand. The study calls them running, so that a worker takes them up again."""
    results, status = search.search_results() or {"trials": []}, search.status()
    here = {int(member.path.name.removeprefix("trial-")): member for member in search.members()}
    elsewhere = "on another machine" if search.shown_settings().get("storage") else "lost"
    return {
        number: _row(here[number], "").status if number in here else elsewhere
        for number in (trial["number"] for trial in results["trials"] if trial["state"] == "RUNNING")
        if status != "running" or number not in here
    }


def mean_and_spread(values: list[float]) -> tuple[float, float | None]:
    return round(statistics.fmean(values), 4), round(statistics.stdev(values), 4) if len(values) > 1 else None


def means_and_spreads(each: list[dict[str, Any]]) -> dict[str, tuple[float, float | None]]:
    """Of the metrics that all the runs have."""
    names = [name for name in (each[0] if each else ()) if all(metrics.get(name) is not None for metrics in each)]
    return {name: mean_and_spread([metrics[name] for metrics in each]) for name in names}


def _row(folder: RunFolder, name: str) -> Row:
    # Whatever the record says: a process that is still there may still hold a GPU.
    path, alive = str(folder.path.absolute()), live_owner(folder.path) and "running"
    try:
        record = folder.record()
        status = alive or folder.status(record)
        # The record is as old as the last save.
        now = vars(record) | (last_event(folder.metrics_file) if status == "running" else {})
        metric, best = next(iter(record.best.items()), (None, None))
        return Row(
            name,
            status,
            folder.memo(),
            step=int(now.get("step") or 0),
            best=best,
            metric=metric,
            progress=1.0 if status == "finished" else _progress(record, now),
            seconds=float(now.get("seconds") or 0),
            device=record.hardware.device if record.hardware else None,
            kind=record.kind,
            created=record.created,
            error=record.error if status == "failed" else None,
            path=path,
        )
    except UserError as error:
        return Row(name, alive or "failed", error=error.message, path=path)
    except (ArithmeticError, TypeError, ValueError):
        return Row(name, alive or "failed", error=f"{folder.metrics_file} is damaged.", path=path)


def _progress(record: RunRecord, now: dict[str, Any]) -> float | None:
    shares = [now.get(unit, 0) / limit for unit, limit in vars(record.budget).items() if limit]
    return round(min(1.0, max(shares)), 3) if shares else None
