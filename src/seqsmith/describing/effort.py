"""What training was allowed, what it took, and on which machine and software."""

from collections.abc import Iterator

from seqsmith.describing.wording import Runs, duration, listed, span
from seqsmith.findings import counted
from seqsmith.models.family import StoredRun
from seqsmith.runs.journal import read_events
from seqsmith.runs.record import RunRecord
from seqsmith.settings.schema import TrainSettings
from seqsmith.settings.values import parse_duration


def budget_sentences(settings: TrainSettings, record: RunRecord, *, each: bool = False) -> Iterator[str]:
    limits = [
        settings.time and duration([parse_duration(settings.time)]),
        span([settings.epochs], "epoch"),
        span([settings.steps], "step"),
    ]
    if budget := listed(limits, "or"):
        first = ", whichever came first" * (sum(map(bool, limits)) > 1)
        yield f"The budget was {budget}{' for each model' * each}{first}."
    if settings.patience:
        end = "end" if budget or settings.schedule != "wsd" else "lower its rate and end"
        yield f"Training was set to {end} once {counted(settings.patience, 'validation')} in a row brought no gain."
    if record.earlier_budgets:
        changes = counted(len(record.earlier_budgets), "time")
        yield f"The budget was changed {changes} after training had begun, and the schedule was fitted to it anew."


def ending_sentences(run: StoredRun) -> Iterator[str]:
    for event in read_events(run.folder.metrics_file):
        if event["event"] == "callback":
            yield f"A stopping rule of our own ended training at step {event['step']:,}."


def course_sentence(runs: Runs) -> str:
    lasts = [run.folder.checkpoints.all()[-1] for run in runs]
    steps = span((last.step for last in lasts), "step")
    epochs = span((round(last.epoch, 1) or round(last.epoch, 4) for last in lasts), "epoch")
    time = duration([run.record.seconds for run in runs])
    who = "Each model" if len(runs) > 1 else "The model"
    return f"{who} trained for {steps} ({epochs}) in {time} ({_machines(runs)})."


def _machines(runs: Runs) -> str:
    machines = []
    for run in runs:
        if hardware := run.record.hardware:
            processes = f", {count} processes" if (count := run.settings.devices or 1) > 1 else ""
            machines.append(f"{hardware.name}{processes}, {hardware.precision}")
    return "; ".join(dict.fromkeys(machines))


def software_sentence(runs: Runs) -> str:
    def version(package: str) -> str:
        known = listed(dict.fromkeys(run.training.versions.get(package) for run in runs))
        return known and f" {known}"

    own, torch = version("seqsmith"), version("torch")
    return f"The software was seqsmith{own} [@seqsmith] on PyTorch{torch} [@paszke2019pytorch]."
