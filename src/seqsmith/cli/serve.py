"""The commands that put things on a port."""

from typing import Annotated, Any

from cyclopts import Parameter

from seqsmith.cli.arguments import ModelName, say
from seqsmith.cli.flags import takes
from seqsmith.cli.predict import load_model
from seqsmith.libraries import require_extra
from seqsmith.settings.schema import Decoding, Machine

Host = Annotated[str, Parameter(help="Any address but this machine's own needs a token.")]
Port = Annotated[int, Parameter(help="0 takes any free one.")]
Token = Annotated[
    str | None, Parameter(help="What clients must send. Default: $SEQSMITH_TOKEN; if one is needed, a random one.")
]


def ui(*, host: Host = "127.0.0.1", port: Port = 8642, token: Token = None) -> None:
    for module in ("fastapi", "uvicorn", "plotly"):
        require_extra("web", module, "The dashboard")
    from seqsmith.web import dashboard, hosting

    hosting.host(dashboard.dashboard_app, host, port, token, _announce)


@takes(Decoding, Machine, without=("sample", "temperature", "top_p", "top_k", "seed"), defaults_from_run=True)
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
