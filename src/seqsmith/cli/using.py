"""The commands that use a model, or score its outputs."""

import os
import shlex
import sys
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from seqsmith.cli.arguments import Data, Json, ModelName, print_json, required_data, say, switch
from seqsmith.cli.flags import takes
from seqsmith.data.answers import TABLE_SUFFIXES, answers_text, require_table_suffix, warn_of_binary_suffix
from seqsmith.data.inputs import read_inputs
from seqsmith.data.lines import STDIN
from seqsmith.display.outputs import OutputFile
from seqsmith.display.text import metric_value, metrics_line, one_line
from seqsmith.findings import UserError, counted
from seqsmith.runs.files import json_text
from seqsmith.settings.parsing import parse, parse_groups
from seqsmith.settings.schema import Columns, Decoding, Machine, Scoring

if TYPE_CHECKING:
    from seqsmith.inference.predictor import Prediction
    from seqsmith.metrics.scoring import Scores
    from seqsmith.workflows.using import LoadedModel

InputFile = Annotated[
    Path,
    Parameter(
        help="Lines, or a table like the training table. Default: standard input.",
        show_default=False,
        allow_leading_hyphen=False,
    ),
]


@takes(Decoding, Columns, Machine, without=("target",), defaults_from_run=True)
def predict(
    run: ModelName,
    file: InputFile = STDIN,
    /,
    *,
    out: Annotated[Path | None, Parameter(help="Write to this file; a .csv, .tsv or .jsonl gets an id column.")] = None,
    id: Annotated[str | None, Parameter(help="The input's id column. Default: `id`, or else the row's number.")] = None,
    column: Annotated[str | None, Parameter(help="The name of the predictions' column. Default: prediction.")] = None,
    verbatim: Annotated[bool, switch("Do not guard cells that a spreadsheet would run as formulas.")] = False,
    json: Json = False,
    **settings: Any,
) -> None:
    if file != STDIN and not os.path.lexists(file):
        fix = (
            f"To give the text itself, pipe it in: echo {shlex.quote(str(file))} | seqsmith predict {shlex.quote(run)}"
        )
        raise UserError("unreadable-file", f"There is no file {file}.", fix)
    as_table = out is not None and out.suffix.lower() in TABLE_SUFFIXES and not json
    if id or column:
        require_table_suffix(out if as_table else None)
    output, model = out and OutputFile(out, [file]), load_model(run, settings)
    warn_of_binary_suffix(out, model.notify)
    columns, decoding = parse_groups(settings, Columns, Decoding)
    several = decoding.get("nbest", 1) > 1
    if as_table and several:
        raise UserError("bad-setting", "A table holds one prediction a row.", "For --nbest, add --json.")
    if file == STDIN and sys.stdin.isatty() and not output:
        say(f"Type an input{', a tab, and its tags' if model.known.features else ''} on each line. Ctrl-D ends.")
        for line in _lines(model.predict_typed(sys.stdin, decoding), json=json, several=several):
            print(line)
        return
    inputs = read_inputs(file, Columns(**columns), model.known, model.notify, id)
    predictions = model.predict(inputs.pairs, decoding)
    if output and as_table:
        rows = list(zip(inputs.ids, (each.text for each in predictions), strict=True))
        text = answers_text(
            output.path, (inputs.id_name, column or "prediction"), rows, model.notify, verbatim=verbatim
        )
    else:
        text = "".join(f"{line}\n" for line in _lines(predictions, json=json, several=several))
    if output:
        output.write(text)
        say(f"Wrote {counted(len(predictions), 'prediction')} to {output.path}.")
    else:
        print(text, end="")


@takes(Scoring, Decoding, Columns, Machine, without=("nbest",), defaults_from_run=True)
def evaluate(
    run: ModelName,
    /,
    *data: Data,
    per_example: Annotated[
        Path | None, Parameter(help="Write each row's prediction and its target's log-probability, as JSON Lines.")
    ] = None,
    report: Annotated[Path | None, Parameter(help="Write a .html page of intervals, breakdowns and errors.")] = None,
    by: Annotated[list[str] | None, Parameter(help="Break the report down by this column too.", negative="")] = None,
    json: Json = False,
    **settings: Any,
) -> None:
    from seqsmith.workflows.evaluating import evaluate_with_files

    files = required_data(data)
    _print_scores(evaluate_with_files(load_model(run, settings), files, settings, per_example, report, by or []), json)


@takes(Scoring)
def score(
    hyp: Annotated[Path, Parameter(help="A system's outputs, one a line.")],
    /,
    *ref: Annotated[Path, Parameter(help="References, one a line; several files for several references.")],
    json: Json = False,
    **settings: Any,
) -> None:
    from seqsmith.display.reporter import Reporter
    from seqsmith.workflows.score import score_files

    _print_scores(score_files(hyp, ref, parse(Scoring, settings), Reporter().notice), json)


def export(
    run: ModelName,
    /,
    *,
    to: Annotated[Literal["huggingface", "ctranslate2"], Parameter(help="The form to write.")],
    out: Annotated[Path, Parameter(help="A new folder.")],
    int8: Annotated[bool, switch("For CTranslate2: 8-bit weights, a quarter of the size.", name="--int8")] = False,
    json: Json = False,
) -> None:
    from seqsmith.workflows.export import export

    result = export(run, to=to, out=out, int8=int8)
    changed = f"{result['changed']:,} of {counted(result['examples'], 'output')} changed"
    say(f"Checked on validation rows: {changed}; {result['changed_greedy']:,} when greedy.")
    if result["before"]:
        say(f"  the run     {metrics_line(result['before'])}\n  the export  {metrics_line(result['after'])}")
    print_json(result) if json else print(result["path"])


def load_model(run: str, settings: dict[str, Any]) -> "LoadedModel":
    """Takes the hardware's settings out of `settings`."""
    from seqsmith.workflows.using import LoadedModel

    return LoadedModel(run, parse(Machine, {name: settings.pop(name, None) for name in Machine.model_fields}))


def _lines(predictions: Iterable["Prediction"], *, json: bool, several: bool) -> Iterable[str]:
    for prediction in predictions:
        if json:
            nbest = [{"prediction": text, "score": round(value, 6)} for text, value in prediction.nbest]
            yield json_text(nbest[0] | {"nbest": nbest})
        elif several:
            yield "\t".join(f"{one_line(text)}\t{value:.4f}" for text, value in prediction.nbest if text or value)
        else:
            yield one_line(prediction.text)


def _print_scores(scores: "Scores", json: bool) -> None:
    if json:
        print_json(asdict(scores))
        return
    print(f"{'examples':10}{scores.examples:>8,}")
    for name, value in scores.metrics.items():
        print(f"{name:10}{metric_value(name, value):>8}  {scores.signatures[name]}")
