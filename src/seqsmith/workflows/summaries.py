"""The plan before a run, and the summary after it."""

import shlex
from typing import Any

from seqsmith.display.text import metrics_line
from seqsmith.findings import counted
from seqsmith.inference.predictor import Predictor
from seqsmith.runs.folder import RunFolder
from seqsmith.settings.schema import TrainSettings
from seqsmith.settings.values import format_duration
from seqsmith.workflows.reading import stored_pairs


def plan_rows(folder: RunFolder, settings: TrainSettings, predictor: Predictor) -> dict[str, str]:
    record, tokenizer = folder.record(), predictor.tokenizer
    weights = sum(parameter.numel() for parameter in predictor.network.parameters())
    budgets = [settings.time, settings.epochs and counted(settings.epochs, "epoch")]
    budgets.append(settings.steps and counted(settings.steps, "step"))
    batch = counted(settings.batch_size, "row") if settings.batch_size else f"{settings.batch_tokens:,} tokens"
    patience = f", patience {settings.patience}" if settings.patience else ""
    every = f"{settings.eval_every} steps" if str(settings.eval_every).isdecimal() else settings.eval_every
    rows = {
        "data": _data_row(record),
        "columns": _columns_row(settings),
        "units": f"{tokenizer.source} → {tokenizer.target}, vocabulary {len(tokenizer):,}",
        "model": f"{settings.model}: {settings.encoder_layers}+{settings.decoder_layers} layers of width "
        f"{settings.width}, {weights / 1e6:.2f}M weights",
        "budget": " or ".join(str(budget) for budget in budgets if budget) or "until validation stops improving",
        "training": f"{settings.optimizer}, lr {settings.lr:g}, warm-up {settings.warmup}, batch {batch}, "
        f"dropout {settings.dropout:g}",
        "validation": f"{', '.join(settings.metric)} on {min(record['rows']['valid'], settings.valid_rows):,} rows "
        f"every {every}, beam {settings.beam}{patience}",
        "device": f"{predictor.hardware.device} ({predictor.hardware.name}), {predictor.hardware.precision}",
        "folder": str(folder.path),
    }
    return {label: value for label, value in rows.items() if value}


def _data_row(record: dict[str, Any]) -> str:
    rows = record["rows"]
    parts = [
        f"{rows['train']:,} to train",
        f"{rows['valid']:,} {'to' if record['data']['valid'] else 'held out to'} validate",
    ]
    parts += [f"{rows['test']:,} to test"] * bool(rows["test"])
    parts += [f"{sum(rows['dropped'].values()):,} left out"] * bool(rows["dropped"])
    return ", ".join(parts)


def _columns_row(settings: TrainSettings) -> str:
    if not settings.source:
        return ""
    features = f" with features {settings.features}" if settings.features else ""
    return f"{settings.source}{features} → {', '.join(settings.target)}" + (
        ", under a header" if settings.header else ""
    )


def summary_rows(folder: RunFolder) -> dict[str, str]:
    record, best = folder.record(), folder.checkpoints.best()
    rows = {"trained": f"{counted(record['step'], 'step')} in {format_duration(record['seconds'])}"}
    if best:
        rows["best"] = f"{metrics_line(best.metrics)}  (step {best.step:,}{', averaged weights' * best.averaged})"
    if record.get("test"):
        rows["test"] = metrics_line(record["test"]["metrics"])
    return rows | {"next": _command_to_try(folder)}


def _command_to_try(folder: RunFolder) -> str:
    predict = f"seqsmith predict {shlex.quote(str(folder.path))}"
    example = stored_pairs(folder.data / "valid.jsonl")[0]
    cells = [example.source, ";".join(example.features)]
    if len(example.source) > 100 or not "".join(cells).isprintable() or "\\" in example.source:
        return f"{predict} FILE"
    typed = shlex.join(["printf", r"%s\t%s\n", *cells] if example.features else ["echo", example.source])
    return f"{typed} | {predict}"
