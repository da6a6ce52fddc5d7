"""The commands that list and manage runs. They import neither PyTorch nor the settings, to start at once."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from cyclopts import Parameter

from seqsmith.cli.arguments import Json, Table, WholeRun, print_json, say, switch, table_writer
from seqsmith.display import listings
from seqsmith.display.text import visible
from seqsmith.findings import UserError, counted
from seqsmith.runs import managing
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import find_run, find_whole_run, home, require_runs
from seqsmith.runs.listing import family_rows, list_runs
from seqsmith.runs.record import GROUP
from seqsmith.settings.values import parse_duration

_STOP_OUTCOMES = {
    "idle": "{name} is not running; it is {status}.",
    "saved": "{name} has {status} at step {step:,}.",
    "killed": "{name} did not answer in time, and was killed.",
}


def ps(
    *,
    all: Annotated[bool, switch("Also those that have ended.", alias="-a")] = False,
    json: Json = False,
    out: Table = None,
) -> None:
    every = list_runs()
    rows = [vars(row) for row in every if all or row.status == "running"]
    table_writer(out)(rows)
    if json:
        print_json(rows)
    elif rows:
        print(listings.runs_table(rows))
    else:
        say(
            f"Nothing is running. `seqsmith ps -a` lists {counted(len(every), 'run')}."
            if every
            else f"{home()} holds no runs."
        )


def logs(
    run: WholeRun,
    /,
    *,
    follow: Annotated[bool, switch("Go on showing it until the run ends.", alias="-f")] = False,
    lines: Annotated[int | None, Parameter(alias="-n", help="Only this many of the last lines.")] = None,
) -> None:
    folder = find_whole_run(run)
    log = managing.LogTail(folder.log_file)
    so_far = log.new_text().splitlines(keepends=True)
    print("".join(so_far if lines is None else so_far[max(0, len(so_far) - lines) :]), end="", flush=True)
    for text in managing.follow_log(folder, log) if follow else ():
        print(text, end="", flush=True)
    _say_what_next(folder)


def stop(
    *runs: WholeRun,
    timeout: Annotated[str | None, Parameter(help="How long it has to save. Default: 2m; for a script, 20s.")] = None,
) -> None:
    try:
        seconds = parse_duration(timeout) if timeout else None
    except ValueError as error:
        raise UserError("bad-setting", f"--timeout cannot be {timeout!r}: {error}.") from None
    for folder in _whole_runs(runs):
        outcome = managing.stop(folder, seconds)
        row = family_rows(folder, folder.name)[0]
        say(_STOP_OUTCOMES[outcome].format(**vars(row)))
        _say_what_next(folder, with_cause=outcome == "idle")


def memo(
    run: WholeRun,
    text: Annotated[str | None, Parameter(help="Leave it out to print the memo.", allow_leading_hyphen=True)] = None,
    /,
) -> None:
    if text is None:
        print(find_whole_run(run).memo())
    else:
        find_whole_run(run).write_memo(text)


def checkpoints(run: WholeRun, /, *, json: Json = False, out: Table = None) -> None:
    folder, _ = find_run(run)
    if folder.kind() == GROUP:
        fix = f"Name one of its runs, such as {next(iter(folder.members()), folder).path}."
        raise UserError("bad-setting", f"{folder.name} is a group.", fix)
    rows = folder.chosen().checkpoints.listing()
    table_writer(out)(rows)
    for manifest in folder.chosen().checkpoints.unreadable():
        say(f"{manifest} is damaged, so that checkpoint is not listed.")
    if json:
        print_json(rows)
    elif rows:
        from seqsmith.outcomes.scores import symbols_scored

        print(listings.checkpoints_table(rows, symbols_scored(folder)))
    else:
        say(f"{folder.name} has no checkpoint.")


def rm(*runs: WholeRun) -> None:
    folders = _whole_runs(runs)
    managing.remove(folders)
    say(f"Deleted {', '.join(str(folder.path) for folder in folders)}.")


def _say_what_next(folder: RunFolder, *, with_cause: bool = True) -> None:
    """For a run that has ended early."""
    with suppress(UserError):  # a damaged run's log is still worth reading
        if folder.status() not in ("running", "finished"):
            from seqsmith.outcomes.standing import standing_of

            standing = standing_of(folder)
            say(visible(str(standing if with_cause else replace(standing, cause=""))))


def _whole_runs(runs: tuple[str, ...]) -> list[RunFolder]:
    require_runs(runs)
    return [find_whole_run(run) for run in runs]
