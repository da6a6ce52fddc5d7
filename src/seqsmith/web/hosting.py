"""Put an application on a port."""

import errno
import ipaddress
import os
import re
import secrets
import socket
from collections.abc import Callable
from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.staticfiles import StaticFiles

from seqsmith._version import __version__
from seqsmith.caller import Caller
from seqsmith.findings import UserError
from seqsmith.settings.keywords import worded_for
from seqsmith.web.connections import MOST_CONNECTIONS, Connection
from seqsmith.web.guard import Guard, refusal


def new_app(**options: Any) -> FastAPI:
    app = FastAPI(version=__version__, redoc_url=None, **options)

    @app.exception_handler(RequestValidationError)
    def invalid(_request: Request, error: RequestValidationError) -> Any:
        return refusal(422, wording_of(error))

    @app.exception_handler(UserError)
    def refused(_request: Request, error: UserError) -> Any:
        message = worded_for(Caller(is_python=True), str(error))  # a request's keys are Python's keywords, not flags
        return refusal(503 if error.code == "server-busy" else 422, message)

    return app


def wording_of(error: RequestValidationError) -> str:
    """FastAPI's own answer repeats the input, which may be a megabyte, or not be text."""
    problem = max(error.errors(), key=lambda each: (not each["type"].endswith("_type"), len(each["loc"])))
    place = next((part[:80] for part in problem["loc"][1:] if isinstance(part, str)), None)
    if place is None:
        cure = 'Send a JSON object such as {"inputs": ["text"]}, with Content-Type: application/json.'
        return f"The body: {problem['msg']}. {cure}"
    indices = "".join(f"[{part}]" for part in problem["loc"] if isinstance(part, int))
    return f"{place}{indices}: {problem['msg']}."


def add_assets(app: FastAPI) -> None:
    """The pages' styles and scripts. It comes after any other route under /private."""
    app.mount("/private", StaticFiles(packages=[("seqsmith.web", "assets"), ("seqsmith.display", "assets")]))


def host(
    make_app: Callable[[], FastAPI], address: str, port: int, token: str | None, announce: Callable[[str], None]
) -> None:
    """The port is taken first, so that a busy one is told before a model loads. It ends with a signal."""
    token = token or os.environ.get("SEQSMITH_TOKEN")
    if token and not re.fullmatch(r"[\w.~-]+", token, re.ASCII):
        raise UserError("bad-setting", "The token may hold only letters, digits, and . _ ~ -.")
    try:
        listener = socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET)
    except (OSError, OverflowError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", None) or error).split(" (while")[0].rstrip(".")
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            cause = "Address already in use"  # Windows' own words for it are obscure
        raise UserError(
            "port-unavailable", f"Cannot listen on {address}, port {port}: {cause}.", "Give another --port or --host."
        ) from None
    with listener:
        # Or each answer waits 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        bound, port = listener.getsockname()[:2]
        ip, is_made_up = ipaddress.ip_address(bound), False
        if not token and not ip.is_loopback:
            token, is_made_up = secrets.token_urlsafe(24), True
        app = Guard(make_app(), token, address)
        name = socket.gethostname() if ip.is_unspecified else f"[{address}]" if ":" in address else address
        announce(f"http://{name}:{port}/{f'?token={token}' * is_made_up}")
        config = uvicorn.Config(
            app,
            http=Connection,
            ws="none",
            lifespan="off",
            limit_concurrency=MOST_CONNECTIONS,
            timeout_graceful_shutdown=10,
            server_header=False,
            log_level="error",
            log_config=None,  # with one, uvicorn would close the log handlers of every other library in the process
        )
        uvicorn.Server(config).run([listener])
