"""Run a user's own script as a run."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

from seqsmith.api.run import Run
from seqsmith.findings import UserError
from seqsmith.jobs.call import Call
from seqsmith.jobs.scripts import supervise_script
from seqsmith.runs.home import spread_out
from seqsmith.runs.trackers.tracking import require_trackers
from seqsmith.settings.parsing import parse
from seqsmith.settings.schema import ScriptSettings


def run_script(
    script: str | os.PathLike[str], *arguments: str, detach: bool = False, quiet: bool = False, **settings: Any
) -> Run:
    """Run a Python file, or any program. A script that fails raises nothing: its run's status is `failed`."""
    given = parse(ScriptSettings, settings)
    require_trackers(given.track)
    command = [*_program(os.fspath(script)), *map(str, spread_out(arguments))]
    return Run(supervise_script(Call(quiet=quiet, detach=detach), Path(script).stem, command, given))


def _program(script: str) -> list[str]:
    here = shutil.which(str(Path(script).absolute()))
    if os.path.isfile(script) and (script.endswith(".py") or not here):  # noqa: PTH113
        return ["sh" if script.endswith(".sh") else sys.executable, script]
    if found := here or shutil.which(script):
        return [found]
    raise UserError("unreadable-file", f"There is no script or program {script}.", "Check the path.")
