"""The command line, reached as `python -m seqsmith` reaches it, but without the seconds that a new process costs."""

import io
import json
import runpy
import shlex
import signal
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch


def attempt(line, stderr=None):
    """The exit status, the output, and what was said on the side."""
    stdout, stderr = io.StringIO(), stderr or io.StringIO()
    handler = signal.getsignal(signal.SIGTERM)
    try:
        with (
            patch.object(sys, "argv", ["seqsmith", *shlex.split(line)]),
            redirect_stdout(stdout),
            redirect_stderr(stderr),
        ):
            runpy.run_module("seqsmith", run_name="__main__")
        status = 0
    except SystemExit as end:
        status = end.code or 0
    finally:
        signal.signal(signal.SIGTERM, handler)
    return status, stdout.getvalue(), stderr.getvalue()


def output(line):
    status, out, said = attempt(line)
    assert status == 0, f"`seqsmith {line}` ended with status {status}:\n{said}"
    return out


def records(line):
    """The JSON value on each line of the output."""
    return [json.loads(each) for each in output(line).splitlines()]


def record(line):
    return json.loads(output(line))
