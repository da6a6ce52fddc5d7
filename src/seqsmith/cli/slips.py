"""Likely slips in a command line. They are looked for only once it has failed."""

import re
from collections.abc import Sequence
from itertools import takewhile

from seqsmith.findings import UserError
from seqsmith.metrics.table import METRICS

_WITH_COMMAS = ("--seeds", "--sizes", "--weights", "--adam-betas")
_DURATIONS = ("--time", "--eval-every", "--save-every", "--timeout")
_WITH_A_DASH = re.compile(r"[-\u2010-\u2015]?[\u2010-\u2015]([a-z][a-z-]+)")
_NUMBERS = re.compile(r"[\d.,]+")
_UNIT = re.compile(r"(?i)s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?")


def hint_for(arguments: Sequence[str], error: UserError) -> str:
    """Empty if there is none."""
    for at, word in enumerate(arguments):
        values = list(takewhile(lambda each: not each.startswith("-"), arguments[at + 1 :]))
        # A word processor turns two hyphens into a dash. A linguist's suffix has one too, but causes no error.
        is_at_fault = word in error.message or error.code == "too-many-files"
        if is_at_fault and (match := _WITH_A_DASH.fullmatch(word)):
            return f"Did you mean `--{match[1]}`?"
        if meant := _meant(word, values):
            return f"Did you mean `{meant}`?"
    return ""


def _meant(flag: str, values: list[str]) -> str | None:
    numbers = list(takewhile(_NUMBERS.fullmatch, values))
    with_commas = ",".join(filter(None, ",".join(numbers).split(",")))
    if flag in _WITH_COMMAS and len(numbers) > 1:
        return f"{flag} {with_commas}"
    if flag == "--seed" and "," in with_commas:
        return f"--seeds {with_commas}"
    if flag in _DURATIONS and len(numbers) == 1 and (unit := _UNIT.fullmatch("".join(values[1:2]))):
        return f"{flag} {numbers[0]}{unit[0][0].lower()}"
    metrics = list(takewhile(METRICS.__contains__, ",".join(values).split(",")))
    if flag == "--metric" and len(metrics) > 1:
        return " ".join(f"--metric {name}" for name in metrics)
    return None
