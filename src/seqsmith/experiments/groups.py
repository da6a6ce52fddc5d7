"""`--seeds`: the same run several times over, one after another."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from seqsmith.data.pairs import Data
from seqsmith.display.reporter import Reporter
from seqsmith.display.text import mean_line
from seqsmith.experiments.variants import Variants, refuse_best
from seqsmith.findings import UserError
from seqsmith.jobs.call import Call, detachable, refuse_torchrun
from seqsmith.jobs.job import resume_run
from seqsmith.jobs.supervising import supervising
from seqsmith.preparation.identity import destination, leader_record, require_same_leader
from seqsmith.preparation.prepare import scratch_folder
from seqsmith.preparation.splits import read_splits
from seqsmith.processes.stopping import StopRequest
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.hints import quoted
from seqsmith.runs.listing import means_and_spreads
from seqsmith.runs.record import GROUP, LeaderRecord
from seqsmith.settings.parsing import parse, subset
from seqsmith.settings.schema import Optimization, Resumable, TrainSettings


def parse_seeds(seeds: str | int | Iterable[int], given: dict[str, Any]) -> list[int]:
    if given.get("seed") is not None:
        raise UserError("bad-setting", "--seed and --seeds both set the seed.", "Give only one.")
    texts = str(seeds).split(",") if isinstance(seeds, str | int) else list(map(str, seeds))
    if len(texts) < 2 or not all(text.strip().isdecimal() for text in texts) or len({*map(int, texts)}) < len(texts):
        raise UserError("bad-setting", f"--seeds cannot be {seeds!r}.", "Give two or more different ones, as in 1,2,3.")
    return [parse(Optimization, {"seed": text}).seed for text in texts]


@detachable
def train_group(call: Call, settings: TrainSettings, in_memory: dict[str, Data], seeds: list[int]) -> Path:
    refuse_torchrun("--seeds")
    refuse_best(settings, "--seeds")
    with Reporter(quiet=call.quiet) as reporter, scratch_folder() as scratch:
        splits = read_splits(settings, in_memory, scratch, reporter.notice)
        variants = Variants(settings, splits, scratch, reporter.notice)
        record = leader_record(GROUP, settings, splits.digests, {})
        folder = destination(settings, splits.digests, GROUP, seeds)
        require_same_leader(folder, record)
        members = {seed: RunFolder(folder.path / f"seed-{seed}") for seed in seeds}
        missing = {seed: member for seed, member in members.items() if not member.config_file.exists()}
        if missing:
            variants.template({"seed": next(iter(missing))}, folder.path)
        with supervising(folder, record, settings.memo, settings.track, reporter) as stop:
            with folder.editing(LeaderRecord) as record:
                record.seeds = sorted({*seeds, *record.seeds})
            for seed, member in missing.items():
                variants.make(member, {"seed": seed}, settings.memo)
            _train_members(folder, subset(Resumable, settings), stop, reporter, call, retyped=True)
    return folder.path


def resume_group(call: Call, folder: RunFolder, given: Resumable) -> Path:
    refuse_torchrun("A group")
    record = folder.record_as(LeaderRecord)
    if sum(member.config_file.exists() for member in folder.members()) < max(1, len(record.seeds)):
        raise members_missing(folder)
    if given.memo:
        folder.write_memo(given.memo)
        given = parse(Resumable, given.model_dump(exclude_unset=True, exclude={"memo"}))
    track = given.track or [name for member in folder.members()[:1] for name in member.config()[0].track]
    with Reporter(quiet=call.quiet) as reporter, supervising(folder, record, "", track, reporter) as stop:
        _train_members(folder, given, stop, reporter, call, retyped=False)
    return folder.path


def members_missing(group: RunFolder) -> UserError:
    message = f"{group.path} was cut short before it was set up, or has lost a member."
    return UserError("damaged-run", message, "Type its `seqsmith train` command again.")


def _train_members(
    folder: RunFolder, given: Resumable, stop: StopRequest, reporter: Reporter, call: Call, *, retyped: bool
) -> None:
    call.under_way(folder)
    members = folder.members()
    for number, member in enumerate(members, 1):
        stop.raise_if_made()
        reporter.say(f"{member.name}, {number} of {len(members)}", "bold")
        resume_run(Call(quiet=call.quiet, callbacks=call.callbacks), member, given, retyped=retyped)
    tests = [member.record().test_metrics for member in members]
    rows = {"best": _means([member.best_metrics() for member in members]), "test": _means(tests)}
    rows["next"] = f"seqsmith predict {quoted(folder.path)}   (all of them, as an ensemble)"
    reporter.table(f"Mean and standard deviation of {len(members)} seeds", {k: v for k, v in rows.items() if v})


def _means(each: list[dict[str, Any]]) -> str:
    return "  ".join(f"{name} {mean_line(name, *summary)}" for name, summary in means_and_spreads(each).items())
