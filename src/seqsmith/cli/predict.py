"""The commands that use a model, or score its outputs."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from seqsmith.cli.arguments import Data, Json, ModelName, print_json, required_data, say, switch
from seqsmith.cli.flags import takes
from seqsmith.data.readers.lines import STDIN
from seqsmith.display.text import metric_title, metric_value, metrics_line, set_rows
from seqsmith.findings import UserError, counted
from seqsmith.settings.parsing import parse, parse_groups
from seqsmith.settings.schema import Answering, Columns, Decoding, Machine, Scoring

if TYPE_CHECKING:
    from seqsmith.inference.loaded import LoadedModel
    from seqsmith.metrics.scoring import Scores

InputFile = Annotated[
    Path,
    Parameter(
        help="Lines, a table like the training table, or a folder of them. Default: standard input.",
        show_default=False,
        allow_leading_hyphen=False,
    ),
]
Signatures = Annotated[bool, switch("Also print how each score was computed, as a paper should say.")]


@takes(
    Answering,
    Decoding,
    Columns,
    Machine,
    without=("target",),
    defaults_from_run=True,
    first="out nbest keep_columns source features beam json",
)
def predict(
    run: ModelName,
    file: InputFile = STDIN,
    /,
    *,
    out: Annotated[
        Path | None, Parameter(help="Write to this file. A .csv, .tsv, .xlsx, .jsonl or .parquet is a table.")
    ] = None,
    keep_columns: Annotated[bool, switch("Give the input's columns, and each prediction's probability.")] = False,
    id: Annotated[
        str | None, Parameter(help="The input's id column. Default: one that is named so, or numbers.")
    ] = None,
    id_name: Annotated[str | None, Parameter(help="The name of the ids' column. Default: the input's.")] = None,
    column: Annotated[str | None, Parameter(help="The name of the predictions' column. Default: prediction.")] = None,
    verbatim: Annotated[bool, switch("Do not guard cells that a spreadsheet would run as formulas.")] = False,
    format: Annotated[Literal["mfa"] | None, Parameter(help="Write a dictionary for Montreal Forced Aligner.")] = None,
    json: Json = False,
    **settings: Any,
) -> None:
    from seqsmith.api.predict import Answers, predict_file

    if json and format:
        raise UserError("bad-setting", "--json and --format both choose the form of the lines.", "Give only one.")
    predict_file(
        run, file, Answers(out, id, id_name, column, keep_columns, verbatim, "json" if json else format), settings
    )


@takes(
    Scoring,
    Decoding,
    Columns,
    Machine,
    without=("nbest",),
    defaults_from_run=True,
    first="metric report per_example source target beam json",
)
def evaluate(
    run: ModelName,
    /,
    *data: Data,
    per_example: Annotated[
        Path | None, Parameter(help="Write a table of each row's prediction and its target's log-probability.")
    ] = None,
    report: Annotated[Path | None, Parameter(help="Write a .html page of intervals, breakdowns and errors.")] = None,
    by: Annotated[list[str] | None, Parameter(help="Break the report down by this column too.", negative="")] = None,
    signatures: Signatures = False,
    json: Json = False,
    **settings: Any,
) -> None:
    from seqsmith.inference.reports import evaluate_with_files

    files = required_data(data)
    parse_groups(settings, Scoring, Decoding, Columns, Machine)  # before the model loads
    scores = evaluate_with_files(load_model(run, settings), files, settings, per_example, report, by or [])
    print_json(asdict(scores)) if json else _print_scores(scores, signatures=signatures)


@takes(Scoring)
def score(
    hyp: Annotated[Path, Parameter(help="A system's outputs, one a line.")],
    /,
    *ref: Annotated[Path, Parameter(help="References, one a line; several files for several references.")],
    sources: Annotated[Path | None, Parameter(help="The inputs, one a line, for a metric of your own.")] = None,
    signatures: Signatures = False,
    json: Json = False,
    **settings: Any,
) -> None:
    from seqsmith.api.score import score_files
    from seqsmith.display.reporter import Reporter

    scores = score_files(hyp, ref, sources, settings, Reporter().notice)
    print_json(asdict(scores)) if json else _print_scores(scores, signatures=signatures)


def export(
    run: ModelName,
    /,
    *,
    to: Annotated[
        Literal["huggingface", "peft", "ctranslate2"], Parameter(help="The form; peft is the adapters alone.")
    ],
    out: Annotated[Path, Parameter(help="A new folder.")],
    int8: Annotated[bool, switch("For CTranslate2: 8-bit weights, a quarter of the size.", name="--int8")] = False,
    json: Json = False,
) -> None:
    from seqsmith.api.export import export

    result = export(run, to=to, out=out, int8=int8)
    changed = f"{result['changed']:,} of {counted(result['examples'], 'output')} changed"
    greedy = f" With beam 1 and the same length limit, {result['changed_greedy']:,} did." * bool(result["changed"])
    say(f"The export was checked on validation rows, and {changed}.{greedy}")
    if result["before"]:
        say(f"  the run     {metrics_line(result['before'])}\n  the export  {metrics_line(result['after'])}")
    print_json(result) if json else print(result["path"])


def load_model(run: str, settings: dict[str, Any]) -> "LoadedModel":
    """Takes the hardware's settings out of `settings`."""
    from seqsmith.inference.loaded import LoadedModel

    return LoadedModel(run, parse(Machine, {name: settings.pop(name, None) for name in Machine.model_fields}))


def _print_scores(scores: "Scores", *, signatures: bool) -> None:
    titles = {name: metric_title(name, scores.symbols) for name in scores.metrics}
    width = max(8, *map(len, titles.values())) + 2
    print(f"{'examples':{width}}{scores.examples:>8,}")
    for name, value in scores.metrics.items():
        print(f"{titles[name]:{width}}{metric_value(name, value):>8}" + f"  {scores.signatures[name]}" * signatures)
    if found := getattr(scores, "calibration", None):
        means = "On average the model was {mean_probability:.0%} sure, and it was right {share_right:.0%} of the time"
        say(f"{means.format(**found)} (expected calibration error {found['error']:.3f}).")
    for name, line in set_rows(getattr(scores, "sets", {}), scores.symbols).items():
        print(f"{name.strip()}: {line}")
    if baseline := getattr(scores, "baseline", None):
        say(f"For comparison, {baseline['name']} gets {metrics_line(baseline['metrics'], scores.symbols)}.")
