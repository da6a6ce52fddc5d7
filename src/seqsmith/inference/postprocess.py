"""A user's own function over each output, named on the command line and never by a run's folder."""

import hashlib
import runpy
from collections.abc import Callable
from pathlib import Path

from seqsmith.findings import UserError


def load_postprocess(reference: str | None) -> Callable[[str], str]:
    if reference is None:
        return str
    file, _, name = reference.rpartition(":")

    def problem(what: str) -> UserError:
        fix = "Give FILE:FUNCTION, a Python function that takes one output and returns a string."
        return UserError("bad-postprocess", f"--postprocess {reference} {what}.", fix)

    try:
        function = runpy.run_path(file).get(name) if file else None
    except Exception as error:
        raise problem(f"could not be loaded: {type(error).__name__}: {error}") from error
    if not callable(function):
        raise problem("names no function")

    def postprocess(output: str) -> str:
        try:
            result = function(output)
        except Exception as error:
            raise problem(f"failed on {output!r}: {type(error).__name__}: {error}") from error
        if not isinstance(result, str):
            raise problem(f"returned {result!r}")
        return result

    return postprocess


def file_of(postprocess: str | None) -> list[Path]:
    return [Path(postprocess.rpartition(":")[0])] if postprocess else []


def checksum_of(postprocess: str | None) -> str | None:
    return next(
        (hashlib.sha256(file.read_bytes()).hexdigest() for file in file_of(postprocess) if file.is_file()), None
    )
