"""What `--model best` chose, and what came of it."""

from seqsmith.display.text import metrics_line, scores_line
from seqsmith.findings import counted
from seqsmith.jobs.summaries import closing_rows, plan_rows
from seqsmith.models.family import StoredRun
from seqsmith.models.registry import open_run
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.record import LeaderRecord
from seqsmith.settings.values import format_duration


def plan_of(leader: RunFolder, processes: int) -> dict[str, str]:
    runs = list(map(open_run, leader.members()))
    first = plan_rows(runs[0], 1, estimate=False)
    rows: dict[str, str] = {name: first[name] for name in ("data", "sets", "columns", "units") if name in first}
    if leader.record_as(LeaderRecord).folded:
        total = runs[0].training.rows.train + runs[0].training.rows.valid
        rows["data"] = f"{total:,} to train; each member holds out about {runs[0].training.rows.valid:,} other ones"
    rows["model"] = f"best: a vote of {len(runs)} members, trained {min(processes, len(runs))} at a time"
    for run in runs:
        rows[run.folder.path.name] = f"{_kind(run)}, for up to {plan_rows(run, 1, estimate=False)['budget']}"
    return rows


def member_line(member: RunFolder) -> str:
    run = open_run(member)
    scores = member.checkpoints.find("last").metrics
    scored = counted(min(run.training.rows.valid, run.settings.valid_rows or 0), "row")
    return f"{_kind(run)}, {counted(run.record.step, 'step')}: {metrics_line(scores)}  (on {scored})"


def summary_of(leader: RunFolder) -> dict[str, str]:
    record = leader.record_as(LeaderRecord)
    rows = {"trained": f"{counted(len(leader.members()), 'member')} in {format_duration(record.seconds)}"}
    for member in leader.members():
        left_out = "" if member.path.name in record.voters else "; far behind the best, so it has no vote"
        rows[member.path.name] = member_line(member) + left_out
    if record.folded:
        rows["mean"] = scores_line(record.best, record.baseline, "rough, and the vote is usually better")
    else:
        rows["vote"] = scores_line(record.best, record.baseline)
    return rows | closing_rows(leader, "mean" if record.folded else "vote")


def _kind(run: StoredRun) -> str:
    return f"{run.family.name} of width {run.settings.width}, {'backwards' if run.settings.backwards else 'forwards'}"
