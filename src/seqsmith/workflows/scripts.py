"""`seqsmith run`: a user's own script, with a run's name, memo, log, `ps` and `stop`."""

import itertools
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, get_args

import psutil

from seqsmith.display.reporter import Reporter
from seqsmith.display.text import visible
from seqsmith.explaining.logs import diagnose, log_lines
from seqsmith.explaining.telling import diagnosis_text
from seqsmith.findings import UserError, without_passwords
from seqsmith.metrics.scoring import LOWER_IS_BETTER
from seqsmith.runs.drives import reporting_disk_faults
from seqsmith.runs.folder import SCRIPT, RunFolder, new_record
from seqsmith.runs.home import home, spread_out
from seqsmith.runs.journal import EventTail
from seqsmith.runs.managing import SCRIPT_SECONDS, LogTail
from seqsmith.runs.processes import end, marked_processes, wait_until
from seqsmith.runs.reporting import script_environment
from seqsmith.runs.stopping import StopRequest
from seqsmith.runs.trackers.tracking import require_trackers
from seqsmith.settings.parsing import parse
from seqsmith.settings.schema import ScriptSettings
from seqsmith.settings.values import MetricName
from seqsmith.workflows.calls import Call, perform
from seqsmith.workflows.run import Run
from seqsmith.workflows.supervising import supervising

_LEFTOVER_SECONDS = 3
_SECRET_FLAG = re.compile(r"(?i)(-[\w-]*(?:password|token|secret|key)[= ])(?:'[^']*'|\S+)")


def run_script(
    script: str | os.PathLike[str], *arguments: str, detach: bool = False, quiet: bool = False, **settings: Any
) -> Run:
    """Run a Python file, or any program. A script that fails raises nothing: its run's status is `failed`."""
    given = parse(ScriptSettings, settings)
    require_trackers(given.track)
    command = [*_program(os.fspath(script)), *map(str, spread_out(arguments))]
    return perform(partial(_supervise, Path(script).stem, command, given), Call(quiet=quiet, detach=detach))


def _program(script: str) -> list[str]:
    if os.path.isfile(script) and (script.endswith(".py") or not os.access(script, os.X_OK)):  # noqa: PTH113
        return ["sh" if script.endswith(".sh") else sys.executable, script]
    if found := shutil.which(str(Path(script).absolute())) or shutil.which(script):
        return [found]
    raise UserError("unreadable-file", f"There is no script or program {script}.", "Check the path.")


def _supervise(stem: str, command: list[str], given: ScriptSettings, call: Call) -> Run:
    folder = _new_folder(stem, given.out)
    record = new_record(SCRIPT) | {"given": {"command": _without_secrets(command)}}
    with Reporter(quiet=call.quiet) as reporter, supervising(folder, record, given.memo, given.track, reporter) as stop:
        with folder.log_file.open("ab") as log:
            try:
                # Straight into the log, so that the script outlives any accident to this process.
                process = subprocess.Popen(
                    command,
                    stdout=log,
                    stderr=log,
                    env=os.environ | {"PYTHONUNBUFFERED": "1"} | script_environment(folder.path),
                    start_new_session=True,
                )
            except OSError as error:
                raise UserError("start-failed", f"Cannot start {command[0]}: {error.strerror}.") from None
        try:
            call.under_way(folder.path)
            _watch(folder, process, stop, quiet=call.quiet)
        finally:
            with suppress(psutil.Error):
                end([psutil.Process(process.pid)] if process.poll() is None else [], 0)
            if stop.signal:
                _let_children_save(folder, process.pid)
            _signal_group(process, signal.SIGTERM)
            end(marked_processes(folder.path), _LEFTOVER_SECONDS)
        status = process.wait()
        folder.update_record(exit_status=status if status >= 0 else 128 - status)
        stop.raise_if_made()
        if status:
            how = f"ended with status {status}" if status > 0 else f"was killed by {signal.Signals(-status).name}"
            folder.update_record(status="failed", error=f"The script {how}.")
            diagnosis = diagnose(itertools.chain(log_lines(folder.log_file), [f"The script {how}."]))
            for line in (f"{folder.name}: the script {how}.", *diagnosis_text(diagnosis)):
                reporter.say(visible(line))
    return Run(folder.path)


def _new_folder(stem: str, out: str | None) -> RunFolder:
    if out:
        folder = RunFolder(Path(out).expanduser())
        folder.require_usable()
        if folder.exists():
            raise UserError("other-run", f"{folder.path} already holds a run.", "Give a new --out.")
        return folder
    with reporting_disk_faults(home(), starting=True):
        home().mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            with suppress(FileExistsError):
                (path := home() / f"{stem}-{number}").mkdir()
                break
    return RunFolder(path)


def _watch(folder: RunFolder, process: "subprocess.Popen[bytes]", stop: StopRequest, *, quiet: bool) -> None:
    log, events, started, told = LogTail(folder.log_file), EventTail(folder.metrics_file), time.monotonic(), False
    best: dict[str, float] = {}
    while True:
        ended = process.poll() is not None
        if not quiet:
            with suppress(OSError):  # a closed terminal
                print(log.new_text(), end="", flush=True)
        if reported := events.new_events():
            best = _best_of(best, reported)
            folder.update_record(step=reported[-1]["step"], best=best)
        if ended:
            folder.update_record(seconds=round(time.monotonic() - started, 2))
            return
        if stop.signal and not told:
            _signal_group(process, signal.SIGINT if stop.signal == signal.SIGINT else signal.SIGTERM)
            told = True
        time.sleep(0.1)


def _let_children_save(folder: RunFolder, group: int) -> None:
    """A shell ends at once, while the program that it started may still be saving."""
    told: set[psutil.Process] = set()

    def all_ended() -> bool:
        left = set(marked_processes(folder.path))
        for child in left - told:
            with suppress(psutil.Error, OSError):
                # The group's signal missed it, and it has no parent left to pass that on.
                if hasattr(os, "getpgid") and os.getpgid(child.pid) != group and child.parent() not in left:
                    child.terminate()
                    told.add(child)
        return not left

    wait_until(all_ended, SCRIPT_SECONDS)


def _signal_group(process: "subprocess.Popen[bytes]", number: int) -> None:
    with suppress(OSError):
        os.killpg(process.pid, number) if hasattr(os, "killpg") else process.terminate()


def _without_secrets(command: list[str]) -> str:
    return without_passwords(_SECRET_FLAG.sub(r"\1***", shlex.join(command)))


def _best_of(best: dict[str, float], events: Sequence[dict[str, Any]]) -> dict[str, float]:
    """Of the metrics whose direction we know. The loss comes last, so that a score is what `ps` shows."""
    found = {}
    for name in get_args(MetricName):
        if values := [each[name] for each in (best, *events) if isinstance(each.get(name), int | float)]:
            found[name] = (min if name in LOWER_IS_BETTER else max)(values)
    return found
