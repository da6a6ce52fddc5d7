"""The commands that look at what a model has learned."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from seqsmith.cli.arguments import Json, Quiet, Table, print_json, say
from seqsmith.cli.flags import takes
from seqsmith.cli.predict import load_model
from seqsmith.display.tables import records_text
from seqsmith.display.text import told_apart
from seqsmith.findings import UserError, counted
from seqsmith.runs.home import require_runs
from seqsmith.settings.parsing import flag, parse_groups
from seqsmith.settings.schema import Beam, Columns, Contrast, Machine, Picture

Text = Parameter(allow_leading_hyphen=True)
Models = Annotated[
    str, Parameter(help="Runs or checkpoints. With --data, a group stands for each seed, and @all for each checkpoint.")
]
Sheet = Parameter(help="A table with an input in each row.")


@takes(Columns, Machine, without=("target",), defaults_from_run=True)
def rank(
    *runs: Models,
    data: Annotated[Path, Sheet],
    candidate: Annotated[list[str], Parameter(help="The columns of candidates.", consume_multiple=True, negative="")],
    response: Annotated[
        list[str] | None,
        Parameter(
            help="People's responses: a column for each candidate, or one of their choices.",
            consume_multiple=True,
            negative="",
        ),
    ] = None,
    out: Annotated[Table, Parameter(help="Write the rows to a table instead.")] = None,
    plot: Annotated[Path | None, Parameter(help="Draw the shares against the responses: .png, .svg or .pdf.")] = None,
    json: Json = False,
    quiet: Quiet = False,
    **settings: Any,
) -> None:
    from seqsmith.api.rank import rank

    found = rank(
        *runs, data=data, candidate=candidate, response=response or (), out=out, plot=plot, quiet=quiet, **settings
    )
    if out and not quiet:
        say(f"Wrote {counted(len(found['rows']), 'row')} to {out}.")
    if json:
        print_json(found)
    elif shown := [records_text(rows) for rows in ([] if out else found["rows"], found["correlations"]) if rows]:
        print(*shown, sep="\n\n")


@takes(Picture, Contrast, Columns, Beam, Machine, defaults_from_run=True, first="text out features data layer head")
def attention(
    *runs: Models,
    out: Annotated[Path, Parameter(help="For --text, a .html, .png, .svg, .pdf or .json file. For --data, a table.")],
    text: Annotated[str | None, Text, Parameter(help="One input.")] = None,
    data: Annotated[Path | None, Sheet] = None,
    output: Annotated[str | None, Text, Parameter(help="Force this output, so that the models' rows line up.")] = None,
    json: Annotated[Json, Parameter(help="Print the contrasts of --by as JSON.")] = False,
    **settings: Any,
) -> None:
    require_runs(runs)
    if data and text is None and output is None:
        from seqsmith.api.attention_table import attention_over

        _, contrasts = attention_over(list(runs), data, out, settings)
        print_json(contrasts) if json else print(records_text(contrasts) if contrasts else out)
        return
    if data or text is None:
        message = "attention takes either one --text, perhaps with its --output, or a table as --data."
        raise UserError("bad-setting", message, "With --data, --target names a column of outputs.")
    features = settings.pop("features", None)
    for name in settings.keys() & {*Contrast.model_fields, *Columns.model_fields} | ({"json"} if json else set()):
        raise UserError("bad-setting", f"{flag(name)} has no effect on one --text.", "Give a table as --data.")
    _draw_one(runs, text, output, features, out, settings)


def _draw_one(
    runs: tuple[str, ...], text: str, output: str | None, features: str | None, out: Path, settings: dict[str, Any]
) -> None:
    from seqsmith.display.attention import AttentionFile

    picture, search, machine = parse_groups(settings, Picture, Beam, Machine)
    file = AttentionFile(out, Picture(**picture))
    attentions = [load_model(run, dict(machine)).attention(text, output, features, search) for run in runs]
    names = told_apart([each.model for each in attentions], runs)
    file.write([replace(each, model=name) for each, name in zip(attentions, names, strict=True)])
    if len({each.output for each in attentions}) > 1:
        say("The models' outputs differ. --output TEXT forces one, so that their rows line up.")
    print(out)
