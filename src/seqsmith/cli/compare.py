"""The commands that take several runs."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from seqsmith.cli.arguments import Json, Quiet, Table, print_json, say, table_writer
from seqsmith.cli.flags import takes
from seqsmith.display import listings
from seqsmith.settings.schema import Columns, Decoding, Machine, Scoring


@takes(Scoring, Decoding, Columns, Machine, without=("nbest",), defaults_from_run=True, first="data metric out json")
def compare(
    *runs: Annotated[
        str, Parameter(help="Runs, checkpoints, exports or Hugging Face models. Each is tested against the first.")
    ],
    data: Annotated[
        list[Path] | None,
        Parameter(help="Score them on these pairs.", consume_multiple=(1, 2), negative=""),
    ] = None,
    json: Json = False,
    out: Table = None,
    **settings: Any,
) -> None:
    from seqsmith.api.compare import compare

    write = table_writer(out, data or ())
    result = compare(*runs, data=data, **settings)
    write(result["runs"])
    print_json(result) if json else print(listings.comparison_table(result["runs"]))
    for note in result["notes"]:
        say(note)


def average(
    *checkpoints: Annotated[str, Parameter(help="A run, for all that it kept; or checkpoints, as RUN@epoch-3.")],
    out: Annotated[Path | None, Parameter(help="The new run's folder. Default: a name under $SEQSMITH_HOME.")] = None,
    last: Annotated[int | None, Parameter(help="Only this many of the run's latest checkpoints.")] = None,
    quiet: Quiet = False,
) -> None:
    from seqsmith.api.average import average

    print(average(*checkpoints, out=out, last=last, quiet=quiet).path)
