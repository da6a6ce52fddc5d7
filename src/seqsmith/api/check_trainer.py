"""The public way to check a Hugging Face Trainer."""

from typing import Any

from seqsmith.display.reporter import Reporter
from seqsmith.findings import Report, UserError
from seqsmith.libraries import require_extra


def check_trainer(trainer: Any, *, quiet: bool = False) -> Report:
    """Find what would make `trainer.train()` fail or mislearn, errors first. The Trainer is not changed."""
    require_extra("pretrained", "transformers", "check_trainer")
    import transformers

    from seqsmith.interop import trainer_check

    if not isinstance(trainer, transformers.Trainer):
        message = f"check_trainer takes a transformers.Trainer, not a {type(trainer).__name__}."
        raise UserError("not-a-trainer", message, "To check data for seqsmith itself, call seqsmith.check.")
    findings, reporter = trainer_check.check_trainer(trainer), Reporter(quiet=quiet)
    for finding in findings:
        reporter.notice(finding)
    if not findings:
        reporter.say("No problems found.", "bold green")
    return Report(findings, {})
