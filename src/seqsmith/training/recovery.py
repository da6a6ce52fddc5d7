"""What to do when the numbers stay non-finite: go back, and try again more carefully."""

from typing import Any

from seqsmith.findings import Finding, Notify, UserError
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.record import Recovery, TrainingRecord

LONGEST_STREAK = 8
_MOST_ROLLBACKS = 5
_HIGHEST_RETRIED_RATE = 0.01


class Diverged(Exception):
    def __init__(self, first_bad_step: int) -> None:
        self.first_bad_step = first_bad_step


def roll_back(folder: RunFolder, first_bad_step: int, precision: str, lr: float, notify: Notify) -> None:
    """Record safer settings, which hold for the rest of the run, and drop the checkpoints that may be spoiled."""
    recovery = folder.record_as(TrainingRecord).recovery or Recovery(0, {})
    if recovery.rollbacks >= _MOST_ROLLBACKS:
        message = f"Training diverged at step {first_bad_step:,}, after {_MOST_ROLLBACKS} tries at lower rates."
        raise UserError(
            "diverged", message, "Look for corrupt rows, or start anew with clipping on and a far lower --lr."
        )
    if precision != "fp32":
        change: dict[str, Any] = {"precision": "fp32"}
        cure = "in fp32"
    else:
        lower = float(f"{min(lr / 3, _HIGHEST_RETRIED_RATE):.2g}")
        change, cure = {"lr": lower}, f"with the rate lowered to {lower:g}"
    # The weights went wrong in the update before the first bad loss. A finite validation clears a checkpoint.
    for checkpoint in folder.checkpoints.all():
        if checkpoint.step >= first_bad_step - 1 and not checkpoint.merit:
            folder.checkpoints.remove(checkpoint)
    with folder.editing(TrainingRecord) as record:
        record.recovery = Recovery(recovery.rollbacks + 1, recovery.settings | change)
    back_to = next((each.name for each in reversed(folder.checkpoints.all())), "the start")
    message = f"From step {first_bad_step:,} the loss or gradient was not finite. Going back to {back_to}, {cure}."
    notify(Finding("rolled-back", "repaired", message))
