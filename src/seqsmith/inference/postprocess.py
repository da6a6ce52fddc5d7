"""A user's own function over each output, named on the command line and never by a run's folder."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from seqsmith.user_code import Role, UserFunction

_FIX = "Give FILE:FUNCTION, a Python function that takes one output and returns a string."
_ROLE = Role("--postprocess", "bad-postprocess", _FIX)


def load_postprocess(reference: str | None) -> Callable[[str], str]:
    if reference is None:
        return str
    function = UserFunction.from_file(reference, _ROLE)

    def postprocess(output: str) -> str:
        if not isinstance(result := function.call(f"on {output!r}", output), str):
            raise function.problem(f"returned {result!r}")
        return result

    return postprocess


def file_of(postprocess: str | None) -> list[Path]:
    return [Path(postprocess.rpartition(":")[0])] if postprocess else []


def checksum_of(postprocess: str | None) -> str | None:
    return next(
        (hashlib.sha256(file.read_bytes()).hexdigest() for file in file_of(postprocess) if file.is_file()), None
    )
