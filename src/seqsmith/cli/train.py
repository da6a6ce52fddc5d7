"""The commands that read data and train."""

import os
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import psutil
from cyclopts import Parameter

from seqsmith.api.run import Run
from seqsmith.cli.arguments import Config, Data, Detach, Json, OwnMetrics, Quiet, WholeRun, print_json, say
from seqsmith.cli.flags import takes
from seqsmith.data.readers.lines import STDIN
from seqsmith.findings import UserError
from seqsmith.jobs.call import Call, detachable
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.hints import quoted
from seqsmith.runs.record import LeaderRecord
from seqsmith.settings.schema import Resumable, ScriptSettings, Searching, TrainSettings

_MOST_USED = "time out model valid source target features detach"

Seeds = Annotated[str | None, Parameter(help="Such as 1,2,3: a group of runs, each with the whole budget.")]
Folds = Annotated[
    str | None, Parameter(help="Cross-validate: this many runs, each scored on rows that it did not see.")
]
Sizes = Annotated[str | None, Parameter(help="Such as 25,50,100: a learning curve, from runs on that many pairs.")]


@takes(TrainSettings, without=("data",), first=_MOST_USED)
def check(
    *data: Data,
    config: Config = None,
    seeds: Seeds = None,
    folds: Folds = None,
    sizes: Sizes = None,
    detach: Detach = False,
    quiet: Quiet = False,
    json: Json = False,
    **settings: Any,
) -> None:
    from seqsmith.api.check import check

    report = check(
        list(data) or None, config=config, seeds=seeds, folds=folds, sizes=sizes, detach=detach, quiet=quiet, **settings
    )
    if json:
        print_json(asdict(report))
    if not report.ok:
        sys.exit(2)


@takes(TrainSettings, without=("data",), first=_MOST_USED)
def train(
    *data: Data,
    config: Config = None,
    seeds: Seeds = None,
    folds: Folds = None,
    sizes: Sizes = None,
    detach: Detach = False,
    quiet: Quiet = False,
    **settings: Any,
) -> None:
    _refuse_piped_data(data, detach=detach)
    print_run(
        _train(this_call(quiet=quiet, detach=detach), list(data) or None, config, settings, (seeds, folds, sizes))
    )


@detachable
def _train(
    call: Call, data: list[Path] | None, config: Path | None, settings: dict[str, Any], repeats: tuple[str | None, ...]
) -> Path:
    """Apart, so that with --detach only the process that trains waits for PyTorch."""
    from seqsmith.api.arguments import Repeats
    from seqsmith.api.train import train_from

    return train_from(call, {"data": data}, config, settings, Repeats(*repeats))


@takes(Resumable, defaults_from_run=True, first="time epochs steps detach")
def resume(
    run: WholeRun, /, *, metric: OwnMetrics = None, detach: Detach = False, quiet: Quiet = False, **settings: Any
) -> None:
    call = this_call(quiet=quiet, detach=detach)
    from seqsmith.api.resume import resume_from

    print_run(resume_from(call, run, settings | {"metric": metric}))


@takes(Searching, TrainSettings, without=("data",), first=f"trials space {_MOST_USED}")
def search(
    *data: Data,
    config: Config = None,
    json: Json = False,
    detach: Detach = False,
    quiet: Quiet = False,
    **settings: Any,
) -> None:
    from seqsmith.api.search import search
    from seqsmith.display.listings import importances_line, search_table
    from seqsmith.outcomes.scores import symbols_scored
    from seqsmith.runs.listing import interrupted_trials

    _refuse_piped_data(data, detach=detach)
    run = search(list(data) or None, config=config, detach=detach, quiet=quiet, **settings)
    folder, results = RunFolder(run.path), run.search or {"best": None, "trials": []}
    if json:
        print_json(results)
    elif run.status == "running":
        print_run(run)
    else:
        table = search_table(results, interrupted_trials(folder), symbols_scored(folder))
        print(table, importances_line(results), sep="\n\n")
        if winner := folder.winner():
            again = f"seqsmith train --config {quoted(folder.config_file)}"
            say(f"The name {run.name} now loads the winner, {winner.path.name}. To train that again: {again}")


@takes(ScriptSettings)
def run(
    script: Annotated[str, Parameter(help="A Python file, or any program.")],
    /,
    *arguments: Annotated[str, Parameter(help="The script's own, after --.")],
    detach: Annotated[Detach, Parameter(help="Go on in the background.")] = False,
    quiet: Quiet = False,
    **settings: Any,
) -> None:
    from seqsmith.api.run_script import run_script

    result = run_script(script, *arguments, detach=detach, quiet=quiet, **settings)
    if detach:
        print_run(result)
    else:
        say(f"{result.name} has {result.status}.")
        sys.exit(RunFolder(result.path).record_as(LeaderRecord).exit_status)


def this_call(*, quiet: bool, detach: bool) -> Call:
    """A time budget covers the whole command, Python's own start included."""
    age = min(5.0, max(0.0, time.time() - psutil.Process().create_time()))
    return Call(quiet=quiet, detach=detach, started=time.monotonic() - age)


def _refuse_piped_data(data: tuple[Path, ...], *, detach: bool) -> None:
    if detach and STDIN in data:
        raise UserError("bad-setting", "A detached run cannot read standard input.", "Save the pairs in a file.")


def print_run(path: os.PathLike[str]) -> None:
    if os.environ.get("RANK", "0") == "0":
        if (run := Run(path)).status == "running":
            name = quoted(run.name)
            say(f"It goes on in the background: `seqsmith ps`, `seqsmith logs -f {name}`, `seqsmith stop {name}`.")
        print(run.path)
