"""The plan before a run, and the summary after it."""

from seqsmith.data.pairs import REVERSE
from seqsmith.display.text import metric_title
from seqsmith.findings import counted
from seqsmith.metrics.own import shortened
from seqsmith.models.family import StoredRun
from seqsmith.outcomes.scores import example_pairs, score_rows, symbols_scored
from seqsmith.outcomes.standing import command_to_try
from seqsmith.phones import name_of_spaced_symbols
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.record import Estimate, TrainingRecord
from seqsmith.settings.schema import TrainSettings
from seqsmith.settings.values import Interval, format_bytes, format_duration


def plan_rows(run: StoredRun, ranks: int, *, estimate: bool) -> dict[str, str]:
    record, settings, hardware = run.training, run.settings, run.training.hardware
    processes = f", {ranks} ranks" if ranks > 1 else ""
    rows = {
        "data": _data_row(record),
        "sets": _sets_row(run),
        "columns": _columns_row(settings),
        "units": _units_row(run),
        "model": _model_row(run),
        "budget": budget_row(settings),
        "training": _training_row(run),
        "validation": _validation_row(run),
        "device": f"{hardware.device} ({hardware.name}), {settings.precision}{processes}" if hardware else "",
        "estimate": _estimate_row(record.estimate) if estimate and record.estimate else "",
    }
    return {label: value for label, value in rows.items() if value}


def budget_row(settings: TrainSettings) -> str:
    budgets = [settings.time, settings.epochs and counted(settings.epochs, "epoch")]
    budgets.append(settings.steps and counted(settings.steps, "step"))
    unbudgeted = "until validation stops improving" if settings.patience else "until it is stopped"
    return " or ".join(str(budget) for budget in budgets if budget) or unbudgeted


def _training_row(run: StoredRun) -> str:
    settings = run.settings
    sizes = {"token": settings.batch_tokens, "row": settings.batch_size}
    batch = " or ".join(counted(size, unit) for unit, size in sizes.items() if size)
    if settings.ways.batches_per_update > 1:
        batch = f"{settings.ways.batches_per_update} × {batch}"
    parts = [
        f"optimizer {settings.optimizer}, learning rate {settings.lr:g}, warm-up {settings.warmup}",
        settings.schedule == "cosine" and "cosine decay",
        f"batch {batch}",
        settings.dropout is not None and f"dropout {settings.dropout:g}",
        settings.join_rows and f"rows joined in {settings.join_rows:.0%} of steps",
        settings.made_up_stems and f"made-up stems in {settings.made_up_stems:.0%} of rows",
        run.shortlist and f"each step scoring a shortlist of {run.shortlist:,} or more",
        settings.label_smoothing and f"label smoothing {settings.label_smoothing:g}",
    ]
    return ", ".join(str(part) for part in parts if part)


def _validation_row(run: StoredRun) -> str:
    settings, symbols = run.settings, symbols_scored(run.folder)
    if not (rows := run.training.rows.validated(settings.valid_rows)):
        return "none"
    metrics = ", ".join(metric_title(shortened(name), symbols) for name in settings.metric)
    row = f"{metrics} on {rows:,} rows every {_interval_text(str(settings.eval_every))}, beam {settings.beam}"
    return row + (f", patience {settings.patience}" if settings.patience else "")


def _data_row(record: TrainingRecord) -> str:
    rows = record.rows
    counts = {
        "to train": rows.train,
        "to validate" if record.data["valid"] else "held out to validate": rows.valid,
        "to test": rows.test,
        "left out": sum(rows.dropped.values()),
    }
    return ", ".join(f"{count:,} {use}" for use, count in counts.items() if count)


def _sets_row(run: StoredRun) -> str:
    tags, weights = run.record.columns.get("tags"), ":".join(f"{each:g}" for each in run.settings.weights)
    facts = {
        f"tagged {', '.join(tags or ())}": tags,
        f"drawn in the ratio {weights}": weights,
        f"in both directions, with the tag {REVERSE} for the other one": run.settings.both_directions,
    }
    return "; ".join(fact for fact, holds in facts.items() if holds)


def _model_row(run: StoredRun) -> str:
    network, settings = run.record.network, run.settings
    name = settings.model or run.family.name
    row = f"{name}: {run.family.describe(run)}, {network.weights['all'] / 1e6:.2f}M weights"
    if settings.backwards:
        row += ", backwards"
    if settings.lora:
        row += f", LoRA of rank {settings.lora}"
    if settings.chat_template:
        row += ", through its chat template"
    if network.new_ids:
        row += f", {counted(len(network.new_ids), 'new token')}"
    return row


def _estimate_row(estimate: Estimate) -> str:
    time = f"{format_duration(max(1, estimate.seconds_per_epoch))} an epoch"
    if estimate.steps:
        time = f"{counted(estimate.steps, 'step')} in {format_duration(max(1, estimate.seconds or 0))}"
    memory, disk = format_bytes(estimate.memory_bytes), format_bytes(estimate.disk_bytes)
    return f"about {time}, {memory} of memory, {disk} of disk at its peak"


def _columns_row(settings: TrainSettings) -> str:
    if not (settings.template or settings.source):
        return ""
    parts = {
        "inputs": settings.template or f"column {settings.source}",
        "tags": settings.features and f"column {settings.features}",
        "outputs": " and ".join(f"column {each}" for each in settings.target) or "each answer",
    }
    row = ", ".join(f"{part} from {place}" for part, place in parts.items() if place)
    return row + ("; the first row is a header" if settings.header else "")


def _units_row(run: StoredRun) -> str:
    if not (units := run.training.vocabulary):
        return ""
    pairs = example_pairs(run.folder)
    sides = (units.source, [pair.source for pair in pairs]), (units.target, [pair.target for pair in pairs])
    names = [name_of_spaced_symbols(texts) if unit == "word" and texts else unit for unit, texts in sides]
    source, target = ("letter" if name == "char" else name for name in names)
    return f"{source}s → {target}s, with a vocabulary of {units.size:,}"


def _interval_text(text: str) -> str:
    every = Interval.parse(text)
    parts = [*(counted(each, "step") for each in every.steps), *(counted(each, "epoch") for each in every.epochs)]
    return " and ".join([*parts, format_duration(max(1, every.seconds))] if every.seconds else parts)


def summary_rows(folder: RunFolder) -> dict[str, str]:
    record = folder.record()
    trained = f"{counted(record.step, 'step')} in {format_duration(record.seconds)}"
    return {"trained": trained} | score_rows(folder) | {"next": command_to_try(folder)}
