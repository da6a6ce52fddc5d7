"""Lead the members from their plan to their vote."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from seqsmith.display.reporter import Reporter
from seqsmith.experiments.best.crew import Turn, has_steps_left, train_members
from seqsmith.experiments.best.lineup import Lineup, processes_for
from seqsmith.experiments.best.summaries import plan_of, summary_of
from seqsmith.experiments.best.verdict import conclude, haste_notice, seconds_to_conclude
from seqsmith.findings import UserError, counted
from seqsmith.inference.baseline import baseline_notice
from seqsmith.jobs.call import Call, refuse_torchrun
from seqsmith.jobs.continuing import budget_spent
from seqsmith.jobs.supervising import supervising
from seqsmith.models.family import StoredRun
from seqsmith.models.registry import open_run
from seqsmith.outcomes.scores import member_line
from seqsmith.preparation.encoding import TextSplits
from seqsmith.preparation.identity import destination, leader_record, require_same_leader
from seqsmith.preparation.prepare import planned_hardware
from seqsmith.processes.stopping import StopRequest
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.integrity import checksums_of, require_intact
from seqsmith.runs.record import BEST, LeaderRecord, Limits
from seqsmith.settings.parsing import parse, subset
from seqsmith.settings.schema import Budget, Machine, Resumable, TrainSettings
from seqsmith.settings.values import format_duration, parse_duration
from seqsmith.training.pacing import Clock

_SECONDS_BETWEEN_RECORDS = 5


def place_of_vote(settings: TrainSettings, splits: TextSplits) -> tuple[RunFolder, LeaderRecord]:
    record, folder = leader_record(BEST, settings, splits.digests, {}), destination(settings, splits.digests, BEST)
    require_same_leader(folder, record)
    return folder, record


def train_best(call: Call, settings: TrainSettings, splits: TextSplits, scratch: Path, reporter: Reporter) -> Path:
    refuse_torchrun("--model best")
    call.callbacks.refuse("--model best")
    (folder, record), given = place_of_vote(settings, splits), subset(Resumable, settings)
    if folder.config_file.exists():
        return _resume(call, folder, given, reporter, retyped=True)
    lineup = Lineup(settings, splits, scratch, folder.path, reporter.notice)
    with supervising(folder, record, settings.memo, settings.track, reporter) as stop:
        lineup.lay_out(folder)
        _lead(call, folder, given, 0.0, stop, reporter)
    return folder.path


def resume_best(call: Call, folder: RunFolder, given: Resumable, *, retyped: bool = False) -> Path:
    refuse_torchrun("--model best")
    call.callbacks.refuse("--model best")
    if given.memo:
        folder.write_memo(given.memo)
    with Reporter(quiet=call.quiet) as reporter:
        return _resume(call, folder, given, reporter, retyped=retyped)


def _resume(call: Call, folder: RunFolder, typed: Resumable, reporter: Reporter, *, retyped: bool) -> Path:
    """All that can be refused is refused before the run is touched."""
    (stored, automatic), record = folder.config(), folder.record_as(LeaderRecord)
    old, new = (each.model_dump(include=set(Budget.model_fields)) for each in (stored, typed))
    # The first command, typed again, does not undo an extension.
    extends = any(new.values()) and new != old and not (retyped and new in record.earlier_budgets)
    kept = subset(Resumable, stored).model_dump(exclude_unset=True)
    given = parse(Resumable, kept | typed.model_dump(exclude_unset=True) | (new if extends else old))
    hardware, members = planned_hardware(given, reporter.notice), list(map(open_run, folder.members()))
    for each in (folder, *folder.members()):
        require_intact(each, each.record(), each.data)
    seconds = record.seconds
    if folder.status(record) == "lost":  # what was not saved is not counted
        seconds = min(seconds, sum(each.record.seconds for each in members) / processes_for(given, hardware))
    reopened = _members_to_extend(folder, members, given, seconds) if extends else []
    with supervising(folder, record, "", given.track, reporter) as stop:
        for run in reopened:
            run.folder.write_record(replace(run.record, status="stopped"))
        if extends:
            with folder.editing(LeaderRecord) as edited:
                edited.earlier_budgets.append(old)
            folder.write_config(stored.model_copy(update=new), automatic, given_only=True)
        if record.status == "finished" and not extends:
            reporter.table(f"{folder.path} is already finished; a larger budget would extend it", summary_of(folder))
        else:
            _lead(call, folder, given, seconds, stop, reporter)
    return folder.path


def _members_to_extend(folder: RunFolder, members: list[StoredRun], budget: Budget, seconds: float) -> list[StoredRun]:
    if budget.time and parse_duration(budget.time) <= seconds:
        raise budget_spent(folder, format_duration(seconds))
    needs = folder.record_as(LeaderRecord).needs
    if going_on := [run for run in members if has_steps_left(run, budget, needs[run.folder.path.name])]:
        return going_on
    message = f"Each member of {folder.path} has already trained for all the steps that this budget allows it."
    raise UserError("budget-spent", message, "To train them further all the same, give larger --epochs or --steps.")


def _lead(
    call: Call, folder: RunFolder, given: Resumable, earlier: float, stop: StopRequest, reporter: Reporter
) -> None:
    clock, hardware = Clock(call.started, earlier), planned_hardware(given, reporter.notice)
    reporter.table("Plan", plan_of(folder, processes_for(given, hardware)) | {"folder": str(folder.path)})
    seconds, deadline = parse_duration(given.time) if given.time else None, None
    if seconds:
        deadline = call.started + seconds - earlier - min(seconds / 2, seconds_to_conclude(folder, hardware))
    with folder.editing(LeaderRecord) as record:
        record.budget, record.hardware = Limits(seconds=seconds), hardware.facts()
        record.checksums = record.checksums or checksums_of(folder)
    call.under_way(folder)
    waiting = [member for member in folder.members() if member.record().status != "finished"]
    watch = _Watch(folder, waiting, clock, seconds, stop, reporter)
    try:
        train_members(folder, waiting, hardware, Turn(given, deadline), watch.look)
        watch.look()
        reporter.end_progress()
        conclude(folder, subset(Machine, given))
    finally:
        watch.record_seconds()
    record = folder.record_as(LeaderRecord)
    for finding in (*baseline_notice(record.best, record.baseline), *haste_notice(folder, given)):
        reporter.notice(finding)
    reporter.table("Finished", summary_of(folder))


@dataclass
class _Watch:
    """Passes on what the members have to say, and keeps the leader's record of the time."""

    folder: RunFolder
    waiting: list[RunFolder]
    clock: Clock
    seconds: float | None
    stop: StopRequest
    reporter: Reporter

    def __post_init__(self) -> None:
        self.waiting, self._recorded = list(self.waiting), 0.0

    def look(self) -> None:
        self.stop.raise_if_made()
        for member in [each for each in self.waiting if each.record().status == "finished"]:
            self.waiting.remove(member)
            self.reporter.say(f"{member.path.name}  {member_line(member)}")
        self.reporter.show_progress(f"{counted(len(self.waiting), 'member')} to go", self.clock.seconds, self.seconds)
        if self.clock.seconds - self._recorded > _SECONDS_BETWEEN_RECORDS:
            self.record_seconds()

    def record_seconds(self) -> None:
        with suppress(OSError, UserError), self.folder.editing(LeaderRecord) as record:
            record.seconds = self._recorded = round(self.clock.seconds, 2)
