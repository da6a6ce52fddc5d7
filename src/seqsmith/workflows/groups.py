"""`--seeds`: the same run several times over, one after another."""

import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from seqsmith.data.pairs import Data
from seqsmith.display.reporter import Reporter
from seqsmith.display.text import mean_line
from seqsmith.findings import UserError
from seqsmith.runs.folder import GROUP, RunFolder
from seqsmith.runs.listing import mean_and_spread
from seqsmith.runs.stopping import StopRequest
from seqsmith.settings.parsing import parse, subset
from seqsmith.settings.schema import Optimization, Resumable, TrainSettings
from seqsmith.workflows.calls import Call
from seqsmith.workflows.checking import scratch_folder
from seqsmith.workflows.conducting import conduct, refuse_torchrun
from seqsmith.workflows.placing import destination, leader_record, require_same_leader
from seqsmith.workflows.run import Run
from seqsmith.workflows.supervising import supervising
from seqsmith.workflows.variants import Variants


def parse_seeds(seeds: str | int | Iterable[int], given: dict[str, Any]) -> list[int]:
    if given.get("seed") is not None:
        raise UserError("bad-setting", "--seed and --seeds both set the seed.", "Give only one.")
    texts = str(seeds).split(",") if isinstance(seeds, str | int) else list(map(str, seeds))
    if len(texts) < 2 or not all(text.strip().isdecimal() for text in texts) or len({*map(int, texts)}) < len(texts):
        raise UserError("bad-setting", f"--seeds cannot be {seeds!r}.", "Give two or more different ones, as in 1,2,3.")
    return [parse(Optimization, {"seed": text}).seed for text in texts]


def train_group(settings: TrainSettings, in_memory: dict[str, Data], seeds: list[int], call: Call) -> Run:
    refuse_torchrun("--seeds")
    with Reporter(quiet=call.quiet) as reporter, scratch_folder() as scratch:
        variants = Variants(settings, in_memory, scratch, reporter.notice)
        record = leader_record(GROUP, settings, variants.splits.digests, {})
        folder = destination(settings, variants.splits.digests, GROUP, seeds)
        require_same_leader(folder, record)
        members = {seed: RunFolder(folder.path / f"seed-{seed}") for seed in seeds}
        missing = {seed: member for seed, member in members.items() if not member.config_file.exists()}
        if missing:
            variants.template({"seed": next(iter(missing))}, folder.path)
        with supervising(folder, record, settings.memo, settings.track, reporter) as stop:
            folder.update_record(seeds=sorted({*seeds, *folder.record().get("seeds", ())}))
            for seed, member in missing.items():
                variants.make(member, {"seed": seed}, settings.memo)
            _train_members(folder, subset(Resumable, settings), stop, reporter, call, retyped=True)
    return Run(folder.path)


def resume_group(folder: RunFolder, given: Resumable, call: Call) -> Run:
    refuse_torchrun("A group")
    if sum(member.config_file.exists() for member in folder.members()) < len(folder.record().get("seeds", [None])):
        message = f"{folder.path} was cut short before it was set up, or has lost a member."
        raise UserError("damaged-run", message, "Type its `seqsmith train` command again.")
    if given.memo:
        folder.write_memo(given.memo)
        given = parse(Resumable, given.model_dump(exclude_unset=True, exclude={"memo"}))
    track = given.track or [name for member in folder.members()[:1] for name in member.config()[0].track]
    with Reporter(quiet=call.quiet) as reporter, supervising(folder, {}, given.memo, track, reporter) as stop:
        _train_members(folder, given, stop, reporter, call, retyped=False)
    return Run(folder.path)


def _train_members(
    folder: RunFolder, given: Resumable, stop: StopRequest, reporter: Reporter, call: Call, *, retyped: bool
) -> None:
    call.under_way(folder.path)
    members = folder.members()
    for number, member in enumerate(members, 1):
        stop.raise_if_made()
        reporter.say(f"{member.name}, {number} of {len(members)}", "bold")
        own_call = replace(Call(quiet=call.quiet), started=time.monotonic())
        conduct(lambda _ranks, _reporter, own, member=member: own(member), given, own_call, retyped=retyped)  # type: ignore[misc]
    tests = [(member.record().get("test") or {}).get("metrics", {}) for member in members]
    rows = {"best": _means([member.best_metrics() for member in members]), "test": _means(tests)}
    rows["next"] = f"seqsmith predict {folder.path}   (all of them, as an ensemble)"
    reporter.table(f"Mean and standard deviation of {len(members)} seeds", {k: v for k, v in rows.items() if v})


def _means(each: list[dict[str, Any]]) -> str:
    names = [name for name in (each[0] if each else ()) if all(metrics.get(name) is not None for metrics in each)]
    return "  ".join(f"{name} {mean_line(name, *mean_and_spread([one[name] for one in each]))}" for name in names)
