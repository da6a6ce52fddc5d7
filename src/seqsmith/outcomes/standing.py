"""How a run stands: why it is in its state, and the command that takes it further."""

import time
from dataclasses import dataclass

from seqsmith.metrics.own import is_own
from seqsmith.outcomes.scores import example_pairs
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.hints import given_input, quoted
from seqsmith.runs.owner import Owner
from seqsmith.runs.record import SCRIPT, SEARCH, LeaderRecord, ModelRecord
from seqsmith.settings.values import format_duration


@dataclass(frozen=True)
class Standing:
    cause: str
    advice: str = ""
    command: str = ""  # which the advice leads up to

    def __str__(self) -> str:
        return " ".join(filter(None, (self.cause, self.advice, self.command)))


def standing_of(folder: RunFolder) -> Standing:
    record, owner = folder.record(), Owner.of(folder.path)
    elsewhere = f"Process {owner.pid} on {owner.host}" if owner and not owner.is_local else ""
    match folder.status(record):
        case "finished":
            return Standing("It ran to its end.", *_way_to_use(folder))
        case "running":
            cause = f"{elsewhere or 'A process on this machine'} is running it."
            return Standing(cause, "To follow it:", f"seqsmith logs -f {quoted(folder.path)}")
        case "stopped" if _was_pruned(folder):
            return Standing("The search ended it early, because it was behind the other trials.")
        case "lost" if owner and elsewhere:
            silence = format_duration(time.time() - owner.heartbeat)
            cause = f"{elsewhere} was running it, and has given no sign of life for {silence}."
        case "lost":
            cause = "Its process is gone. It was probably killed, or the machine ran out of memory or was turned off."
        case "failed":
            cure = record.cure or f"`seqsmith explain {quoted(folder.log_file)}` may know the cause."
            cause = f"{(record.error or 'It failed').rstrip('.')}. {cure}"
        case _:
            has_begun = record.step or folder.leader() is None
            cause = "It was stopped before its end." if has_begun else "It has not begun."
    return Standing(cause, *_way_on(folder))


def _was_pruned(folder: RunFolder) -> bool:
    leader = folder.leader()
    trials = (leader and leader.search_results()) or {"trials": []}
    return any(
        each["state"] == "PRUNED" and f"trial-{each['number']:03d}" == folder.path.name for each in trials["trials"]
    )


def _way_on(folder: RunFolder) -> tuple[str, str]:
    record, leader = folder.record(), folder.leader()
    if leader and leader.status() == "running":
        return f"It is part of {leader.name}, which is still running:", f"seqsmith logs -f {quoted(leader.path)}"
    if leader and leader.status() != "finished":
        return _way_on(leader)
    if isinstance(record, LeaderRecord) and record.kind == SEARCH:
        advice = "To go on with its trials, start the same search again, from the folder where you began it"
        advice += ", with your password in place of ***" * ("***" in record.typed)
        return f"{advice}{':' if record.typed else '.'}", record.typed
    if isinstance(record, LeaderRecord) and record.kind == SCRIPT:
        return "A script cannot be resumed, but `seqsmith run` can start it again. It was:", record.given["command"]
    runs = folder.members() or [folder]
    if not any(each.config_file.exists() for each in runs):
        return "It was not yet set up, so type its `seqsmith train` command again.", ""
    advice = "To go on from its last checkpoint:"
    if not any(each.checkpoints.all() for run in runs for each in run.trained_runs()):
        advice = "It has no checkpoint yet, so this starts it from the beginning:"
    return advice, f"seqsmith resume {quoted(folder.path)}{_own_metrics(runs[0])}"


def _own_metrics(run: RunFolder) -> str:
    """A run never loads the code that it names, so the user must name it again."""
    metrics = run.config()[0].metric if run.config_file.exists() else []
    return " --metric FILE:FUNCTION" * sum(map(is_own, metrics))


def _way_to_use(folder: RunFolder) -> tuple[str, str]:
    if folder.kind() == SCRIPT:
        return "To read what it printed:", f"seqsmith logs {quoted(folder.path)}"
    if folder.is_study():
        return (
            "It has scores, but no model to use. For one, train again without --folds and --sizes.",
            "",
        )
    return "To try it:", command_to_try(folder)


def command_to_try(folder: RunFolder) -> str:
    if folder.trained_runs()[0].record_as(ModelRecord).columns.get("speakers"):
        return f"seqsmith chat {quoted(folder.path)}"
    predict = f"seqsmith predict {quoted(folder.path)}"
    for example in example_pairs(folder)[:1]:
        cells = [example.source, ";".join(example.features)]
        if len(example.source) <= 100 and "".join(cells).isprintable() and "\\" not in example.source:
            return given_input(predict, cells if example.features else [example.source])
    return f"{predict} FILE"
