"""Tell the user what a run is doing: live on a terminal, in plain lines elsewhere, and always in its log."""

import math
import time
import traceback
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.text import Text

from seqsmith.caller import current_caller
from seqsmith.display.notebook import NotebookBar, in_notebook
from seqsmith.display.text import event_line, sample_line, set_rows, visible
from seqsmith.findings import Finding, UserError
from seqsmith.settings.keywords import finding_for, worded_for
from seqsmith.settings.values import format_duration

_SECONDS_BETWEEN_PLAIN_LINES = 10
# "repaired" would suggest that the user's file was broken, or has been changed.
_LABELS = {"error": ("error: ", "bold red"), "warning": ("warning: ", "yellow"), "repaired": ("note: ", "cyan")}


@dataclass(frozen=True)
class StepReport:
    step: int
    steps_per_epoch: int
    seconds: float
    took: float
    seconds_left: float | None
    means: dict[str, float]  # since the last `train` event
    rows: int
    tokens: int
    nll: float  # summed over the tokens, like the objective
    objective: float
    gradient_norm: float
    skipped: bool
    loss_scale: float | None
    annealed: float = 1.0  # what the schedule's rate was multiplied by


class Reporter:
    """All of it goes to stderr. Text is never read as markup."""

    def __init__(self, *, quiet: bool = False) -> None:
        # A notebook paints standard error red.
        self._notebook_bar = NotebookBar() if in_notebook() else None
        self._console = Console(
            stderr=not self._notebook_bar,
            force_jupyter=False,
            markup=False,
            highlight=False,
            emoji=False,
            soft_wrap=True,
            quiet=quiet,
        )
        self._caller = current_caller()  # now, since other threads do not know it
        self._bar: Progress | None = None
        self._log: Path | None = None
        self._last_noticed: dict[str, Finding] = {}
        self._unlogged: list[str] = []
        self._last_plain_line = self._last_samples = -math.inf

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.end_progress()
        # The caller shows it. A run in the background has only its log.
        with suppress(OSError):
            if isinstance(error, UserError):
                self.log(f"error: {error} [{error.code}]")
            elif isinstance(error, Exception):
                self.log("".join(traceback.format_exception(error)))

    def log_to(self, file: Path) -> None:
        """From now on keep a log, starting with what has been said so far."""
        self._log = file
        self.log()

    def say(self, line: str = "", style: str = "") -> None:
        self._show(Text(line, style))

    def tell(self, message: str, style: str = "") -> None:
        """Like `say`, for a message that may name flags."""
        self._show(Text(worded_for(self._caller, message), style), Text(message))

    def notice(self, finding: Finding) -> None:
        if finding == self._last_noticed.get(finding.code):
            return
        self._last_noticed[finding.code] = finding
        label = _LABELS[finding.severity]
        shown, logged = (
            Text.assemble(label, visible(str(each)), (f" [{finding.code}]", "dim"))
            for each in (finding_for(self._caller, finding), finding)
        )
        self._show(shown, logged)  # the log keeps the flags, whoever reads it later

    def table(self, title: str, rows: Mapping[str, str]) -> None:
        self.tell(title, "bold")
        width = max(map(len, rows))
        for label, value in rows.items():
            self._show(Text.assemble((f"  {label:{width}}  ", "cyan"), visible(value)))

    def event(self, event: Mapping[str, Any]) -> None:
        line, now = event_line(event), time.monotonic()
        if event["event"] != "train":
            self.say(line, "bold green" if event.get("best") else "")
            for name, scores in set_rows(
                event.get("sets", {}) if event["step"] else {}, event.get("symbols", "")
            ).items():
                self.say(f"     {name}  {scores}", "dim")
        elif not self.shows_progress and now - self._last_plain_line > _SECONDS_BETWEEN_PLAIN_LINES:
            self._last_plain_line = now
            self.say(line)
        else:
            self.log(line)
        if event["step"] and now - self._last_samples > _SECONDS_BETWEEN_PLAIN_LINES and event.get("samples"):
            self._last_samples = now
            for sample in event["samples"]:
                self.say(sample_line(sample), "dim")

    def progress(self, report: StepReport) -> None:
        step, seconds, seconds_left, means = report.step, report.seconds, report.seconds_left, report.means
        if means:
            left = "until it stops improving" if seconds_left is None else f"{format_duration(seconds_left)} left"
            text = f"step {step:,}  loss {means['loss']:.3f}  {means['tokens_per_second']:,.0f} tokens/s  {left}"
            self.show_progress(text, seconds, None if seconds_left is None else seconds + seconds_left)

    def show_progress(self, text: str, seconds: float, total: float | None) -> None:
        if not self.shows_progress or self._console.quiet:
            return
        if self._notebook_bar:
            self._notebook_bar.show(text, total and seconds / total)
            return
        if self._bar is None:
            columns = BarColumn(bar_width=20), TextColumn("{task.description}", markup=False)
            self._bar = Progress(*columns, console=self._console, transient=True, refresh_per_second=4)
            self._bar.add_task(text, total=None)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], description=text, completed=seconds, total=total)

    @property
    def shows_progress(self) -> bool:
        return self._console.is_terminal or self._notebook_bar is not None

    def end_progress(self) -> None:
        if self._notebook_bar:
            self._notebook_bar.close()
        if self._bar:
            self._bar.stop()
            self._bar = None

    def _show(self, text: Text, logged: Text | None = None) -> None:
        try:
            self._console.print(text)
        except OSError:
            self._console.quiet = True  # the terminal has closed, and the run must still save
        self.log((logged or text).plain)

    def log(self, *lines: str) -> None:
        self._unlogged += lines
        if self._log:
            with self._log.open("a", encoding="utf-8", errors="backslashreplace", newline="\n") as log:
                log.writelines(f"{line}\n" for line in self._unlogged)
            self._unlogged.clear()
