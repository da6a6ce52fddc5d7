"""The models that some names stand for: each member of a group, and with @all each checkpoint that was kept."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from seqsmith.display.reporter import Reporter
from seqsmith.findings import UserError
from seqsmith.inference.loaded import LoadedModel
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import Reference, find_run, require_runs
from seqsmith.runs.record import BEST, GROUP
from seqsmith.settings.schema import Machine

# What the snapshots of several seeds share: the name that was given, and with @all the step.
Stage = tuple[str, int | None]


@dataclass(frozen=True)
class Snapshot:
    model: LoadedModel
    run: str
    seed: int
    step: int
    stage: Stage

    @property
    def columns(self) -> dict[str, object]:
        return {"run": self.run, "seed": self.seed, "step": self.step}


def snapshots(references: Sequence[Reference], machine: Machine, reporter: Reporter) -> Iterator[Snapshot]:
    """One is in memory at a time."""
    require_runs(references)
    found = [
        (folder, member, checkpoint, selector)
        for folder, selector in map(find_run, references)
        for member in (folder.members() if folder.kind() == GROUP else [folder])
        for checkpoint in _checkpoints(member, selector)
    ]
    for done, (folder, member, checkpoint, selector) in enumerate(found):
        reporter.show_progress(f"{member.name}@{checkpoint}", done, len(found))
        model = LoadedModel(f"{member.path}@{checkpoint}", machine, reporter.notice)
        step = int(model.origins[0].checkpoint.removeprefix("step-"))
        stage = (folder.name, step) if selector == "all" else (f"{folder.name}@{selector}".removesuffix("@best"), None)
        settings = member.config()[0] if member.kind() == BEST else model.settings
        yield Snapshot(model, member.name, settings.seed, step, stage)
    reporter.end_progress()


def _checkpoints(run: RunFolder, selector: str) -> list[str]:
    if selector != "all":
        return [selector]
    if run.kind() == BEST:
        message = f"{run.name} is a vote, whose members keep only their last checkpoints."
        raise UserError("no-checkpoint", message, "Leave out @all, or train with --model transducer --keep all.")
    return [f"step-{each.step}" for each in run.chosen().checkpoints.all() if not each.interim] or ["last"]
