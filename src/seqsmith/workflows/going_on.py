"""Bring a run's stored settings up to date before it trains: a new budget, and the machine it is on now."""

import math
from typing import Any

import torch

from seqsmith.data.batching import batch_order
from seqsmith.findings import Finding, Notify, UserError, counted, warning
from seqsmith.hardware import choose_hardware, present_devices
from seqsmith.planning.recipe import micro_batch_tokens
from seqsmith.runs.folder import RunFolder
from seqsmith.settings.config_file import HARDWARE_SETTINGS
from seqsmith.settings.parsing import differences
from seqsmith.settings.plan import Recipe
from seqsmith.settings.schema import Budget, Resumable, TrainSettings
from seqsmith.settings.values import format_duration, parse_duration
from seqsmith.training.device_check import trusted_hardware
from seqsmith.workflows.stored import open_corpus


def make_ready(folder: RunFolder, given: dict[str, Any], notify: Notify, *, retyped: bool) -> bool:
    """Returns whether there is anything left to train.

    `given` holds the settings that were typed this time; if `retyped`, they are a whole `train` command.
    """
    (stored, automatic), record = folder.config(), folder.record()
    if edits := differences(record["fixed_settings"], stored.model_dump()):
        message = f"{folder.config_file} was edited: {'; '.join(edits)}."
        raise UserError("other-run", message, "Undo that, or start a new run from the file with `train --config`.")
    given = {name: value for name, value in given.items() if name in Resumable.model_fields}
    budget = {name: given.get(name) for name in Budget.model_fields}
    budgets = [*record.get("earlier_budgets", []), stored.model_dump(include=set(budget))]
    # The first command, typed again, does not undo an extension.
    extends = any(budget.values()) and budget not in (budgets if retyped else budgets[-1:])
    if any(budget.values()) and not extends and budget != budgets[-1]:
        now = ", ".join(f"--{name} {value}" for name, value in budgets[-1].items() if value)
        notify(
            warning(
                "budget-replaced",
                f"This run's budget has since become {now}, which holds.",
                "For a run with the old one, give a new --out.",
            )
        )
    # The first command, typed again, does not undo a later `seqsmith memo`.
    if "memo" in given and not (retyped and given["memo"] == stored.memo):
        folder.write_memo(given["memo"])
    if record["status"] == "finished" and not extends:
        return False
    changes = {name: value for name, value in given.items() if name not in budget}
    if extends:
        changes |= budget
        if "patience" in automatic:
            changes["patience"] = None
        _require_budget_left(folder, stored.model_copy(update=changes))
    machine, facts = _for_this_machine(stored, automatic, given, record, notify)
    settings = stored.model_copy(update=changes | machine)
    worked_out = [name for name in machine if name not in given and machine[name] != getattr(stored, name)]
    automatic = [name for name in dict.fromkeys([*automatic, *worked_out]) if name not in changes]
    # The status first: a new budget on a run still marked as finished would never be trained.
    folder.update_record(status="running", hardware=facts, earlier_budgets=budgets if extends else budgets[:-1])
    folder.write_config(settings, automatic)
    return True


def _require_budget_left(folder: RunFolder, settings: TrainSettings) -> None:
    record, recipe = folder.record(), Recipe.of(settings)
    per_epoch = batch_order(open_corpus(folder), recipe).steps_per_epoch
    step, seconds = record["step"], record.get("seconds", 0)
    if step >= (recipe.step_limit(per_epoch) or math.inf) or (recipe.time and seconds >= parse_duration(recipe.time)):
        done = f"{counted(step, 'step')} ({step / per_epoch:.1f} epochs) in {format_duration(seconds)}"
        message = f"{folder.path} has already trained for {done}, which uses up this budget."
        raise UserError("budget-spent", message, "A budget counts from the run's start: give a larger one.")


def _for_this_machine(
    stored: TrainSettings, automatic: list[str], given: dict[str, Any], record: dict[str, Any], notify: Notify
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The hardware settings, and the facts for run.json. What was asked for earlier holds while it can."""
    earlier, before = stored.model_dump(include=set(HARDWARE_SETTINGS) - set(automatic)), record["hardware"]
    earlier_device = earlier.get("device") if stored.device in present_devices() else None
    hardware = trusted_hardware(given.get("device") or earlier_device, None, notify)
    same_kind = hardware.device.type == torch.device(before["device"]).type
    asked = (earlier if same_kind else {}) | given
    moved = not same_kind or (hardware.device.type == "cuda" and hardware.name != before["name"])
    if (
        hardware.device.type == "cuda"
        and "devices" not in given
        and (asked.get("devices") or 1) > torch.cuda.device_count()
    ):
        asked["devices"], moved = torch.cuda.device_count(), True
    if moved:
        now = f"{asked.get('devices') or 1} × {hardware.name}"
        notify(
            Finding(
                "other-hardware",
                "repaired",
                f"The run was on {before['name']}; it goes on with {now}, in the same batches.",
            )
        )
    hardware = choose_hardware(str(hardware.device), asked.get("precision"), notify)
    hardware = hardware.safe_for(record["network"], asked=False, notify=notify)
    hardware.require_count(asked.get("devices") or 1)
    part = (
        micro_batch_tokens(record["profile"]["width"], on_cpu=hardware.device.type == "cpu")
        if moved
        else stored.micro_batch_tokens
    )
    settings = {
        "device": str(hardware.device),
        "precision": hardware.precision,
        "devices": asked.get("devices"),
        "micro_batch_tokens": asked.get("micro_batch_tokens") or part,
    }
    return settings, hardware.facts()
