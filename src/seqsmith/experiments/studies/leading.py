"""Lay out a study's members, train them side by side, and have each predict the rows that it did not see."""

import hashlib
import shutil
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from seqsmith.data.given import InMemory
from seqsmith.display.reporter import Reporter
from seqsmith.experiments.best.advice import for_one_model, is_a_vote
from seqsmith.experiments.best.crew import Turn, train_members
from seqsmith.experiments.best.leading import resume_best
from seqsmith.experiments.best.lineup import Lineup, as_one_process, processes_for
from seqsmith.experiments.groups import members_missing
from seqsmith.experiments.studies.design import Design, plan_study
from seqsmith.experiments.studies.results import conclude, predict_held_out
from seqsmith.findings import Findings, Notify, UserError, counted
from seqsmith.jobs.call import Call, detachable, refuse_torchrun
from seqsmith.jobs.job import resume_run
from seqsmith.jobs.supervising import supervising
from seqsmith.preparation.encoding import TextSplits
from seqsmith.preparation.identity import destination, leader_record, move_in, require_same_leader
from seqsmith.preparation.prepare import planned_hardware, prepare, scratch_folder
from seqsmith.preparation.splits import read_splits, with_held_out
from seqsmith.processes.stopping import Stopped, StopRequest
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.record import BEST, GROUP, LeaderRecord
from seqsmith.settings.parsing import parse, subset
from seqsmith.settings.schema import Machine, Resumable, TrainSettings


@detachable
def train_study(call: Call, settings: TrainSettings, in_memory: InMemory, design: Design) -> Path:
    refuse_torchrun("--folds or --sizes")
    call.callbacks.refuse("a study by --folds or --sizes")
    with Reporter(quiet=call.quiet) as reporter, scratch_folder() as scratch:
        splits = read_splits(settings, in_memory, scratch, reporter.notice, whole=True)
        if not isinstance(splits, TextSplits):
            message = "--folds and --sizes need the pairs as text, and fairseq's data is encoded."
            raise UserError("bad-setting", message, "Give the files that it was made from, without --config.")
        facts = {name: each for name, each in vars(design).items() if each}
        # Other groups give other folds, on which the members that there are may have trained.
        grouped = hashlib.sha256(splits.train.digest.encode() + splits.train.keys.tobytes()).hexdigest()
        record = leader_record(GROUP, settings, splits.digests | {"data": grouped}, facts)
        folder = destination(settings, record.data, GROUP, vars(design))
        require_same_leader(folder, record)
        study, pairs, marks = plan_study(design, splits)
        members = {part.name: mark for part, mark in zip(study.parts, marks, strict=True)}
        missing = [name for name in members if not RunFolder(folder.path / name).config_file.exists()]
        votes = is_a_vote(splits, settings)
        own = settings if votes else for_one_model(settings, splits, reporter.notice)
        own = parse(TrainSettings, own.model_dump(exclude_unset=True, exclude={"devices", "out", "track", "test"}))
        with as_one_process(processes_for(settings, planned_hardware(settings, reporter.notice))):
            for done, name in enumerate(missing):
                reporter.show_progress(f"checking {name}", done, len(missing))
                # The data's faults are told once, by the member that has the most of it.
                notify = reporter.notice if name == missing[-1] else lambda _: None
                _prepare_member(
                    RunFolder(scratch / name / "run"), own, _own_splits(splits, members[name], own), votes, notify
                )
        with supervising(folder, record, settings.memo, settings.track, reporter) as stop:
            study.store(folder, pairs)
            with folder.editing(LeaderRecord) as record:
                record.needs = {name: int(mark.sum()) for name, mark in members.items()}
            for name in missing:
                shutil.rmtree(folder.path / name, ignore_errors=True)
                (folder.path / name).mkdir()
                move_in(RunFolder(scratch / name / "run"), RunFolder(folder.path / name))
            _lead(call, folder, StudyTurn(subset(Resumable, settings), None, retyped=True), stop, reporter)
    return folder.path


def resume_study(call: Call, folder: RunFolder, given: Resumable) -> Path:
    refuse_torchrun("A group")
    call.callbacks.refuse("a study by --folds or --sizes")
    record = folder.record_as(LeaderRecord)
    if not record.needs or not all(RunFolder(folder.path / name).config_file.exists() for name in record.needs):
        raise members_missing(folder)
    if given.memo:
        folder.write_memo(given.memo)
    with Reporter(quiet=call.quiet) as reporter, supervising(folder, record, "", given.track, reporter) as stop:
        _lead(call, folder, StudyTurn(given, None), stop, reporter)
    return folder.path


def _own_splits(splits: TextSplits, marks: np.ndarray, settings: TrainSettings) -> TextSplits:
    """A member is a run like any other on that much data, so without --valid it holds out rows of its own."""
    train = splits.train.part(marks)
    return TextSplits(train, with_held_out(splits.valid, train, settings), [], splits.digests | {"test": None})


def _prepare_member(
    member: RunFolder, settings: TrainSettings, splits: TextSplits, votes: bool, notify: Notify
) -> None:
    member.path.mkdir(parents=True)
    if votes:
        lineup = Lineup(settings, splits, member.path.parent, member.path, notify)
        member.write_record(replace(leader_record(BEST, settings, splits.digests, {}), status="stopped"))
        lineup.lay_out(member)
    else:
        findings = Findings(notify, settings.allow)
        run = prepare(member, settings, splits, planned_hardware(settings, findings), member.path, findings)
        member.write_record(replace(run.record, status="stopped"))


def _lead(call: Call, folder: RunFolder, turn: "StudyTurn", stop: StopRequest, reporter: Reporter) -> None:
    hardware, members, started = planned_hardware(turn.given, reporter.notice), folder.members(), time.monotonic()
    at_once = min(len(members), processes_for(turn.given, hardware))
    reporter.say(f"Training {counted(len(members), 'model')}, {at_once} at a time. The budget applies to each.", "bold")
    call.under_way(folder)

    def look() -> None:
        stop.raise_if_made()
        done = sum(member.record().status == "finished" for member in members)
        reporter.show_progress(f"{done} of {len(members)} are trained", done, len(members))

    try:
        train_members(folder, members, hardware, turn, look)
    finally:
        with folder.editing(LeaderRecord) as record:
            record.seconds = round(record.seconds + time.monotonic() - started, 2)
    reporter.end_progress()
    conclude(folder, reporter)


@dataclass(frozen=True)
class StudyTurn(Turn):
    retyped: bool = False

    def train(self, needs: dict[Path, int], stop_file: Path, launcher: int) -> bool:
        stop, call = StopRequest(stop_file, launcher), Call(quiet=True, ends_process=False, launcher=launcher)
        given = parse(Resumable, self.given.model_dump(exclude_unset=True, exclude={"devices", "memo", "track"}))
        for member in map(RunFolder, needs):
            try:
                stop.raise_if_made()
                resume = resume_best if member.kind() == BEST else resume_run
                resume(replace(call, started=time.monotonic()), member, given, retyped=self.retyped)
                predict_held_out(member, subset(Machine, given))
            except (Stopped, SystemExit, KeyboardInterrupt):
                return False
        return True
