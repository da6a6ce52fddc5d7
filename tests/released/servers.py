"""`seqsmith serve` and `seqsmith ui`, asked in this process instead of through their port."""

from unittest.mock import patch

import uvicorn
from fastapi import FastAPI
from fastapi.testclient import TestClient
from released.commands import output


def started(line):
    """A client of the command's server, and the application that holds its routes."""
    with (
        patch.object(FastAPI, "setup", autospec=True, side_effect=FastAPI.setup) as setup,
        patch.object(uvicorn.Server, "run", autospec=True) as run,
    ):
        output(f"{line} --port 0")
    server, application = run.call_args.args[0], setup.call_args.args[0]
    return TestClient(server.config.app, base_url="http://localhost"), application
