"""The commands. Each imports what it needs when it runs, so that the light ones never wait for PyTorch."""

import os
import shlex
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from seqsmith.cli.flags import Json, takes
from seqsmith.data.lines import STDIN
from seqsmith.findings import UserError, counted
from seqsmith.settings.parsing import parse
from seqsmith.settings.schema import Columns, Decoding, Machine, Resumable, Scoring, TrainSettings

if TYPE_CHECKING:
    from seqsmith.metrics.scoring import Scores
    from seqsmith.workflows.using import LoadedCheckpoint

Data = Annotated[Path, Parameter(help="One table (TSV, CSV, JSON, JSON Lines), or two line-aligned files.")]
RunName = Annotated[str, Parameter(help="A run's folder or name, with @best, @last, @epoch-3 or @step-1200.")]
Config = Annotated[Path | None, Parameter(help="A YAML file of settings, which flags override.")]
Quiet = Annotated[bool, Parameter(negative="", show_default=False, help="Write only to the run's log.")]


@takes(Columns)
def pairs(*data: Data, **settings: Any) -> None:
    """Print the pairs as they are understood, one JSON object a line."""
    from seqsmith.data.pairs import PairReader
    from seqsmith.display.reporter import Reporter
    from seqsmith.runs.files import json_text

    reader, reporter = PairReader(_required(data), parse(Columns, settings)), Reporter()
    for pair in reader:
        print(json_text(pair.as_record()))
    sys.stdout.flush()
    for finding in reader.notices + reader.tally.findings():
        reporter.notice(finding)
    header = f" The first row is a header: {', '.join(reader.columns.names)}." if reader.columns.header else ""
    reporter.say(f"Read {counted(reader.tally.kept, 'pair')}.{header}")


@takes(TrainSettings, without=("data",))
def check(*data: Data, config: Config = None, json: Json = False, **settings: Any) -> None:
    """Find what would go wrong in training, and show the plan. It takes train's flags, and leaves no run."""
    from seqsmith.runs.files import json_text
    from seqsmith.workflows.check import check

    report = check(list(data) or None, config=config, **settings)
    if json:
        print(json_text(asdict(report)))
    if not report.ok:
        sys.exit(2)


@takes(TrainSettings, without=("data",))
def train(*data: Data, config: Config = None, quiet: Quiet = False, **settings: Any) -> None:
    """Check, then train a model. Typed again, the command goes on with its unfinished run."""
    started = _process_start()
    from seqsmith.workflows.train import train_from

    _print_run(train_from(started, {"data": list(data) or None}, config, settings, quiet=quiet).path)


@takes(Resumable, defaults_from_run=True)
def resume(
    run: Annotated[str, Parameter(help="A run's folder or name.")], /, *, quiet: Quiet = False, **settings: Any
) -> None:
    """Go on with a run from its last checkpoint. A new budget, counted from the run's start, extends it."""
    started = _process_start()
    from seqsmith.workflows.resume import resume_from

    _print_run(resume_from(started, run, settings, quiet=quiet).path)


@takes(Decoding, Columns, Machine, without=("target",), defaults_from_run=True)
def predict(
    run: RunName,
    file: Annotated[
        Path,
        Parameter(
            help="Lines, or a table like the training table. Default: standard input.",
            show_default=False,
            allow_leading_hyphen=False,
        ),
    ] = STDIN,
    /,
    *,
    json: Json = False,
    **settings: Any,
) -> None:
    """Write one line out for each line or row in, in order."""
    from seqsmith.display.text import one_line
    from seqsmith.runs.files import json_text

    if file != STDIN and not os.path.lexists(file):
        fix = (
            f"To give the text itself, pipe it in: echo {shlex.quote(str(file))} | seqsmith predict {shlex.quote(run)}"
        )
        raise UserError("unreadable-file", f"There is no file {file}.", fix)
    loaded = _load(run, settings)
    typing = file == STDIN and sys.stdin.isatty()
    if typing:
        tags = ", a tab, and its tags" if loaded.known.features else ""
        print(f"Type an input{tags} on each line. Ctrl-D ends.", file=sys.stderr)
    for prediction in loaded.predict_typed(sys.stdin, settings) if typing else loaded.predict_file(file, settings):
        nbest = [{"prediction": text, "score": round(value, 6)} for text, value in prediction.nbest]
        if json:
            print(json_text(nbest[0] | {"nbest": nbest}))
        elif settings.get("nbest", "1") not in ("1", "auto"):
            print("\t".join(f"{one_line(text)}\t{value:.4f}" for text, value in prediction.nbest if text or value))
        else:
            print(one_line(prediction.text))


@takes(Scoring, Decoding, Columns, Machine, without=("nbest",), defaults_from_run=True)
def evaluate(
    run: RunName,
    /,
    *data: Data,
    per_example: Annotated[
        Path | None, Parameter(help="Write each row's prediction and its target's log-probability, as JSON Lines.")
    ] = None,
    json: Json = False,
    **settings: Any,
) -> None:
    """Measure a run on pairs."""
    files = _required(data)
    _print_scores(_load(run, settings).evaluate(files, settings, per_example).scores, json)


@takes(Scoring)
def score(
    hyp: Annotated[Path, Parameter(help="A system's outputs, one a line.")],
    /,
    *ref: Annotated[Path, Parameter(help="References, one a line; several files for several references.")],
    json: Json = False,
    **settings: Any,
) -> None:
    """Measure any system's output against references."""
    from seqsmith.display.reporter import Reporter
    from seqsmith.workflows.score import score_files

    _print_scores(score_files(hyp, ref, parse(Scoring, settings), Reporter().notice), json)


def _process_start() -> float:
    """By `time.monotonic`. A time budget covers the whole command, Python's own start included."""
    import psutil

    return time.monotonic() - min(5.0, max(0.0, time.time() - psutil.Process().create_time()))


def _print_run(path: Path) -> None:
    if os.environ.get("RANK", "0") == "0":
        print(path)


def _required(data: tuple[Path, ...]) -> list[Path]:
    from seqsmith.data.pairs import as_files

    files = as_files(data)
    if not files:
        raise UserError("no-data", "No data was given.", "Name a table, or two line-aligned files.")
    return files


def _load(run: str, settings: dict[str, Any]) -> "LoadedCheckpoint":
    """Takes the hardware's settings out of `settings`."""
    from seqsmith.workflows.using import LoadedCheckpoint

    return LoadedCheckpoint(run, parse(Machine, {name: settings.pop(name, None) for name in Machine.model_fields}))


def _print_scores(scores: "Scores", json: bool) -> None:
    from seqsmith.display.text import metric_value
    from seqsmith.runs.files import json_text

    if json:
        print(json_text(asdict(scores)))
        return
    print(f"{'examples':10}{scores.examples:>8,}")
    for name, value in scores.metrics.items():
        print(f"{name:10}{metric_value(name, value):>8}  {scores.signatures[name]}")
