"""Bring a run's stored settings up to date before it trains: a new budget, and the machine it is on now."""

import math
from dataclasses import replace
from typing import Any

import torch

from seqsmith.data.batches.order import batch_order
from seqsmith.findings import Finding, Notify, UserError, counted, warning
from seqsmith.hardware import Hardware, choose_hardware, present_devices
from seqsmith.jobs.session import Ready, Session
from seqsmith.models.family import StoredRun
from seqsmith.models.registry import open_run
from seqsmith.planning.recipe import micro_batch_tokens
from seqsmith.runs.drives import reporting_disk_faults
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.record import TrainingRecord
from seqsmith.settings.config_file import HARDWARE_SETTINGS
from seqsmith.settings.parsing import differences
from seqsmith.settings.plan import Recipe
from seqsmith.settings.schema import Budget, TrainSettings
from seqsmith.settings.values import format_duration, parse_duration
from seqsmith.training.device_check import trusted_hardware


def make_ready(session: Session, folder: RunFolder, *, retyped: bool) -> Ready:
    """If `retyped`, the settings that the session was given come from a whole `train` command."""
    if (session.given.devices or folder.config()[0].devices or 1) > 1:
        session.call.callbacks.refuse("a run on several devices")
    session.own(folder)
    with reporting_disk_faults(folder.path):
        return _bring_up_to_date(
            open_run(folder), session.given.model_dump(exclude_unset=True), session.reporter.notice, retyped=retyped
        )


def _bring_up_to_date(run: StoredRun, given: dict[str, Any], notify: Notify, *, retyped: bool) -> Ready:
    folder, record, stored, automatic = run.folder, run.training, run.settings, run.folder.config()[1]
    if edits := differences(record.fixed_settings, stored.model_dump()):
        message = f"{folder.config_file} was edited: {'; '.join(edits)}."
        raise UserError("other-run", message, "Undo that, or start a new run from the file with `train --config`.")
    run.require_intact(folder.data, folder.tokenizer)
    budget = {name: given.get(name) for name in Budget.model_fields}
    budgets = [*record.earlier_budgets, stored.model_dump(include=set(budget))]
    # The first command, typed again, does not undo an extension.
    extends = any(budget.values()) and budget not in (budgets if retyped else budgets[-1:])
    if any(budget.values()) and not extends and budget != budgets[-1]:
        now = ", ".join(f"--{name} {value}" for name, value in budgets[-1].items() if value)
        message = f"This run's budget has since become {now}, which holds."
        notify(warning("budget-replaced", message, "For a run with the old one, give a new --out."))
    # The first command, typed again, does not undo a later `seqsmith memo`.
    if "memo" in given and not (retyped and given["memo"] == stored.memo):
        folder.write_memo(given["memo"])
    if record.status == "finished" and not extends:
        return Ready(run, None)
    changes = {name: value for name, value in given.items() if name not in budget}
    if extends:
        changes |= budget
        if "patience" in automatic:
            changes["patience"] = None
        _require_budget_left(run, stored.model_copy(update=changes))
    machine, hardware = _for_this_machine(stored, automatic, given, record, notify)
    settings = stored.model_copy(update=changes | machine)
    worked_out = [name for name in machine if name not in given and machine[name] != getattr(stored, name)]
    automatic = [name for name in dict.fromkeys([*automatic, *worked_out]) if name not in changes]
    # The status first: a new budget on a run still marked as finished would never be trained.
    record.status, record.hardware = "running", hardware.facts()
    record.earlier_budgets = budgets if extends else budgets[:-1]
    folder.write_record(record)
    folder.write_config(settings, automatic)
    return Ready(replace(run, settings=settings), hardware)


def step_limit(run: StoredRun, settings: TrainSettings) -> float:
    recipe = Recipe.of(settings)
    return recipe.step_limit(batch_order(run.corpus(), recipe).steps_per_epoch) or math.inf


def _require_budget_left(run: StoredRun, settings: TrainSettings) -> None:
    step, seconds = run.record.step, run.record.seconds
    if step >= step_limit(run, settings) or (settings.time and seconds >= parse_duration(settings.time)):
        per_epoch = batch_order(run.corpus(), Recipe.of(settings)).steps_per_epoch
        done = f"{counted(step, 'step')} ({step / per_epoch:.1f} epochs) in {format_duration(seconds)}"
        raise budget_spent(run.folder, done)


def budget_spent(folder: RunFolder, done: str) -> UserError:
    message = f"{folder.path} has already trained for {done}, which uses up this budget."
    return UserError("budget-spent", message, "A budget counts from the run's start: give a larger one.")


def _for_this_machine(
    stored: TrainSettings, automatic: list[str], given: dict[str, Any], record: TrainingRecord, notify: Notify
) -> tuple[dict[str, Any], Hardware]:
    """Its settings, and the hardware itself. What was asked for earlier holds while it can."""
    assert record.hardware and record.profile  # only a run that was never trained lacks them
    earlier, before = stored.model_dump(include=set(HARDWARE_SETTINGS) - set(automatic)), record.hardware
    earlier_device = earlier.get("device") if stored.device in present_devices() else None
    hardware = trusted_hardware(given.get("device") or earlier_device, None, notify)
    same_kind = hardware.device.type == torch.device(before.device).type
    asked = (earlier if same_kind else {}) | given
    moved = not same_kind or (hardware.device.type == "cuda" and hardware.name != before.name)
    if (
        hardware.device.type == "cuda"
        and "devices" not in given
        and (asked.get("devices") or 1) > torch.cuda.device_count()
    ):
        asked["devices"], moved = torch.cuda.device_count(), True
    if moved:
        now = f"{asked.get('devices') or 1} × {hardware.name}"
        message = f"The run was on {before.name}; it goes on with {now}, in the same batches."
        notify(Finding("other-hardware", "repaired", message))
    hardware = choose_hardware(str(hardware.device), asked.get("precision"), notify)
    hardware = hardware.safe_for(record.network, asked=False, notify=notify)
    hardware.require_count(asked.get("devices") or 1)
    on_cpu = hardware.device.type == "cpu"
    part = micro_batch_tokens(record.profile.width, on_cpu=on_cpu) if moved else stored.micro_batch_tokens
    settings = {
        "device": str(hardware.device),
        "precision": hardware.precision,
        "devices": asked.get("devices"),
        "micro_batch_tokens": asked.get("micro_batch_tokens") or part,
    }
    return settings, hardware
