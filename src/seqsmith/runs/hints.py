"""Write what a user is told to type, for the shell that they have. On Windows that is cmd or PowerShell."""

import os
import re
import shlex
import sys
from collections.abc import Sequence

_WINDOWS = sys.platform == "win32"
_WELL_KNOWN = (
    *("google-t5/t5-small", "google-t5/t5-base", "google/flan-t5-small", "google/flan-t5-base"),
    *("google/mt5-small", "google/byt5-small", "facebook/bart-base", "facebook/bart-large"),
    *("openai-community/gpt2", "distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"),
    *("gogamza/kobart-base-v2", "skt/kogpt2-base-v2"),
)


def quoted(argument: str | os.PathLike[str]) -> str:
    text = os.fspath(argument)
    if not _WINDOWS:
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w.:/\\-]+", text) else f'"{text}"'


def given_input(command: str, cells: Sequence[str]) -> str:
    """How to give a command one row on its standard input."""
    if _WINDOWS:
        # cmd's echo passes its quotes on, and Windows PowerShell pipes all but ASCII as question marks.
        return f"{command}   (then type {', a tab, and '.join(cells)})"
    typed = ["printf", r"\t".join(["%s"] * len(cells)) + r"\n"] if len(cells) > 1 else ["echo"]
    return f"{shlex.join([*typed, *cells])} | {command}"


def end_of_input() -> str:
    return "Ctrl-Z and Enter" if _WINDOWS else "Ctrl-D"


def published_model(typed: str) -> str:
    """'Did you mean ...? ' for a well-known Hugging Face model that was typed without its owner or its hyphens."""

    def bare(name: str) -> str:
        return re.sub(r"[\W_]", "", name.rpartition("/")[2]).lower()

    # A size or a version may have been left out too.
    meant = (
        name for name in _WELL_KNOWN if re.fullmatch(rf"{bare(typed)}(small|base|basev2|135minstruct)?", bare(name))
    )
    return next((f"Did you mean {name}? " for name in meant if name != typed), "")
