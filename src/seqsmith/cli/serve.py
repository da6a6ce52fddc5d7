"""The commands that look inside a model, and that put things on a port."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from seqsmith.cli.arguments import ModelName, say
from seqsmith.cli.flags import takes
from seqsmith.cli.predict import load_model
from seqsmith.libraries import require_extra
from seqsmith.runs.home import require_runs
from seqsmith.settings.parsing import parse_groups
from seqsmith.settings.schema import Beam, Decoding, Machine, Picture

Text = Parameter(allow_leading_hyphen=True)
Host = Annotated[str, Parameter(help="Any address but this machine's own needs a token.")]
Port = Annotated[int, Parameter(help="0 takes any free one.")]
Token = Annotated[
    str | None, Parameter(help="What clients must send. Default: $SEQSMITH_TOKEN; if one is needed, a random one.")
]


@takes(Picture, Beam, Machine, defaults_from_run=True)
def attention(
    *runs: Annotated[str, Parameter(help="Runs or checkpoints, which stand side by side.")],
    text: Annotated[str, Text, Parameter(help="The input.")],
    out: Annotated[Path, Parameter(help="A .html, .png, .svg, .pdf or .json file.")],
    output: Annotated[str | None, Text, Parameter(help="Force this output, so that the models' rows line up.")] = None,
    features: Annotated[str | None, Parameter(help="The input's tags, such as V;PST.")] = None,
    **settings: Any,
) -> None:
    from seqsmith.display.attention import AttentionFile

    require_runs(runs)
    picture, search, machine = parse_groups(settings, Picture, Beam, Machine)
    file = AttentionFile(out, Picture(**picture))
    attentions = [load_model(run, dict(machine)).attention(text, output, features, search) for run in runs]
    file.write(attentions)
    if len({each.output for each in attentions}) > 1:
        say("The models' outputs differ. --output TEXT forces one, so that their rows line up.")
    print(out)


def ui(*, host: Host = "127.0.0.1", port: Port = 8642, token: Token = None) -> None:
    for module in ("fastapi", "uvicorn", "plotly"):
        require_extra("web", module, "The dashboard")
    from seqsmith.web import dashboard, hosting

    hosting.host(dashboard.dashboard_app, host, port, token, _announce)


@takes(Decoding, Machine, without=("sample", "temperature", "top_p", "seed"), defaults_from_run=True)
def serve(
    run: ModelName, /, *, host: Host = "127.0.0.1", port: Port = 8000, token: Token = None, **settings: Any
) -> None:
    for module in ("fastapi", "uvicorn"):
        require_extra("web", module, "Serving")
    from seqsmith.web import hosting, serving

    hosting.host(lambda: serving.prediction_app(load_model(run, settings), settings), host, port, token, _announce)


def _announce(address: str) -> None:
    say("Open this address. Ctrl-C ends the server.")
    print(address, flush=True)
