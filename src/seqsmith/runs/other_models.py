"""What may stand for a model without being a run: one of our exports, or a Hugging Face model as it was published."""

import os
import re
from pathlib import Path

from seqsmith.findings import UserError
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import Reference, find_run

EXPORTED_RUN = "seqsmith"  # the folder, within an export, of what predicting needs beside the weights
_HUB_NAME = re.compile(r"(?a)(\w[\w.-]*)/\w[\w.-]*")


def exported_run(reference: Reference) -> RunFolder | None:
    folder = RunFolder(Path(os.path.expanduser(reference), EXPORTED_RUN))  # noqa: PTH111 (pathlib's raises)
    return folder if folder.exists() else None


def untuned_name(reference: Reference) -> str | None:
    """A folder with a config.json, or OWNER/NAME. A bare word is never sought on the Hub: it may be a mistyped run."""
    text = os.path.expanduser(reference)  # noqa: PTH111
    if _is_run(text) or exported_run(text):
        return None
    if os.path.isfile(Path(text, "config.json")):  # noqa: PTH113 (pathlib raises on a name that cannot be looked up)
        return text
    match = _HUB_NAME.fullmatch(text) if isinstance(reference, str) else None
    return text if match and not os.path.lexists(match[1]) and not _is_run(match[1]) else None


def _is_run(name: str) -> bool:
    try:
        find_run(name)
    except UserError:
        return False
    return True
