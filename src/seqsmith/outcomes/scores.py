"""A run's scores, as labelled lines."""

from contextlib import suppress

from seqsmith.data.pairs import Pair
from seqsmith.data.stored import stored_pairs
from seqsmith.display.text import metric_title, metric_value, metrics_line, scores_line, set_rows
from seqsmith.findings import UserError, counted
from seqsmith.metrics.measures import ROWS_TO_NAME, name_of_symbols
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.record import BEST, LeaderRecord, TrainingRecord


def example_pairs(folder: RunFolder) -> list[Pair]:
    """The first validation rows, if any can be read. They only serve to word things, so no fault in them matters."""
    with suppress(UserError):
        return stored_pairs(folder.trained_runs()[0].valid_file, ROWS_TO_NAME)
    return []


def symbols_scored(folder: RunFolder) -> str:
    return name_of_symbols([pair.references for pair in example_pairs(folder)])


def score_rows(folder: RunFolder) -> dict[str, str]:
    """The validation scores, those of each data set, and then the test scores."""
    record, symbols = folder.record(), symbols_scored(folder)
    label, metrics, notes = "best", record.best, list[str]()
    if isinstance(record, LeaderRecord) and record.kind == BEST:
        label, notes = ("mean", ["rough, and the vote is usually better"]) if record.folded else ("vote", [])
    elif best := folder.checkpoints.best():
        metrics, notes = {**best.metrics}, [f"step {best.step:,}", *["averaged weights"] * best.averaged]
    rows = {label: scores_line(metrics, record.baseline, symbols, *notes)} if metrics else {}
    rows |= set_rows(record.sets, symbols, label)
    if test := record.test:
        rows |= {"test": scores_line(test.metrics, test.baseline, symbols)} | set_rows(test.sets, symbols, "test")
    return rows


def study_rows(study: RunFolder) -> dict[str, str]:
    """For --folds and --sizes: each size's scores, with their intervals."""
    symbols = symbols_scored(study)
    return {
        counted(each["size"], "pair") if each["size"] else "all folds": "  ".join(
            f"{metric_title(name, symbols)} {metric_value(name, value)} "
            f"({' to '.join(metric_value(name, end) for end in each['intervals'][name])})"
            for name, value in each["metrics"].items()
        )
        for each in study.record_as(LeaderRecord).study
    }


def member_kind(member: RunFolder) -> str:
    family, settings = member.record_as(TrainingRecord).network.kind, member.config()[0]
    return f"{family} of width {settings.width}, {'backwards' if settings.backwards else 'forwards'}"


def member_line(member: RunFolder) -> str:
    """Of a member of a vote."""
    record = member.record_as(TrainingRecord)
    if not (saved := member.checkpoints.all()):
        return member_kind(member)
    scores = metrics_line(saved[-1].metrics, symbols_scored(member))
    scored = counted(record.rows.validated(member.config()[0].valid_rows), "row")
    return f"{member_kind(member)}, {counted(record.step, 'step')}" + f": {scores}  (on {scored})" * bool(scores)


def member_rows(vote: RunFolder) -> dict[str, str]:
    voters = vote.record_as(LeaderRecord).voters

    def remark(member: RunFolder) -> str:
        if not voters or member.path.name in voters:
            return ""
        return "; far behind the best, so it has no vote" if member.checkpoints.all() else "; there was no time for it"

    return {each.path.name: member_line(each) + remark(each) for each in vote.members() if each.config_file.exists()}
