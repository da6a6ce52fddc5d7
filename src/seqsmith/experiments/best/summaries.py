"""What `--model best` chose, and what came of it."""

from seqsmith.findings import counted
from seqsmith.jobs.summaries import budget_row, plan_rows
from seqsmith.models.registry import open_run
from seqsmith.outcomes.scores import member_kind, member_rows, score_rows
from seqsmith.outcomes.standing import command_to_try
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.record import LeaderRecord
from seqsmith.settings.values import format_duration


def plan_of(leader: RunFolder, processes: int) -> dict[str, str]:
    runs = list(map(open_run, leader.members()))
    first = plan_rows(runs[0], 1, estimate=False)
    rows: dict[str, str] = {name: first[name] for name in ("data", "sets", "columns", "units") if name in first}
    if leader.record_as(LeaderRecord).folded:
        total = runs[0].training.rows.train + runs[0].training.rows.valid
        rows["data"] = f"{total:,} to train; each member is tested on about {runs[0].training.rows.valid:,} of them"
    rows["model"] = f"best: a vote of {len(runs)} members, trained {min(processes, len(runs))} at a time"
    for run in runs:
        rows[run.folder.path.name] = f"{member_kind(run.folder)}, for up to {budget_row(run.settings)}"
    return rows


def summary_of(leader: RunFolder) -> dict[str, str]:
    count = sum(bool(each.checkpoints.all()) for each in leader.members())
    trained = f"{counted(count, 'member')} in {format_duration(leader.record().seconds)}"
    return {"trained": trained} | member_rows(leader) | score_rows(leader) | {"next": command_to_try(leader)}
