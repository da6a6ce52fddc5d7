"""How likely a model finds each candidate of each stimulus, and the people's responses that stand beside them."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from seqsmith.analyses.snapshots import stimulus_of
from seqsmith.data.readers.inputs import Input
from seqsmith.findings import UserError
from seqsmith.inference.loaded import LoadedModel
from seqsmith.metrics.scoring import comparable

_MISSING = ("", "NA", "N/A")


@dataclass(frozen=True)
class Option:
    given: Input
    column: str
    text: str
    rivals: Hashable  # what it shares with the candidates that it is weighed against
    response: float | None = None
    other_answer: str | None = None  # a person's choice that is none of the candidates

    @property
    def identity(self) -> Hashable:
        """What it shares with its repeats in other rows."""
        return stimulus_of(self.given), self.column, comparable(self.text)

    @property
    def names(self) -> set[str]:
        """What a person's choice may call it. A column's number would be taken for a rating."""
        return {comparable(self.text), *[self.column] * (not self.column.isdecimal())}


def options_of(inputs: Sequence[Input], candidates: Sequence[str], responses: Sequence[str]) -> list[Option]:
    """With several columns, a row's candidates are rivals. With one, the rows that have the same input are."""
    options = [
        Option(given, column, text, row if len(candidates) > 1 else stimulus_of(given))
        for row, given in enumerate(inputs)
        for column in candidates
        if (text := given.others[column].strip()) and given.pair.source.strip()
    ]
    if not options:
        raise UserError("empty-file", "No row has both an input and a candidate.", "Check --source and --candidate.")
    if len(responses) == 1 and (chosen := _with_choices(options, responses[0])):
        return chosen
    columns = dict(zip(candidates, responses, strict=False))
    return [replace(each, response=_rating(each, columns.get(each.column))) for each in options]


def _with_choices(options: Sequence[Option], column: str) -> list[Option] | None:
    """If the column names candidates, a response is whether it names this one. A share knows no other answers."""
    choices = defaultdict[Hashable, set[str]](set)
    for option in options:
        choices[option.rivals] |= option.names
    found = []
    for option in options:
        cell, names = comparable(option.given.others[column]), choices[option.rivals]
        named = {cell} & names or {name for name in names if name.casefold() == cell.casefold()}
        if named:
            found.append(replace(option, response=float(bool(named & option.names))))
        else:
            found.append(replace(option, other_answer=None if cell in _MISSING else cell))
    return found if any(each.response is not None for each in found) else None


def _rating(option: Option, column: str | None) -> float | None:
    cell = comparable(option.given.others[column]) if column else ""
    try:
        number = math.nan if cell in _MISSING else float(cell.replace(",", ".").removesuffix("%"))
    except ValueError:
        message = f"The response {cell!r} to {option.given.pair.source!r} is neither a number nor a candidate."
        raise UserError("bad-row", message, "Correct it, or leave the cell empty.") from None
    return number if math.isfinite(number) else None


def weighed(model: LoadedModel, options: Sequence[Option]) -> tuple[np.ndarray, np.ndarray]:
    """Each option's log-probability, and its share among its rivals. A candidate that is listed twice counts once."""
    totals = np.array(model.log_probabilities([each.given.pair._replace(references=(each.text,)) for each in options]))
    rivals = defaultdict[Hashable, dict[str, float]](dict)
    for option, total in zip(options, totals.tolist(), strict=True):
        rivals[option.rivals][comparable(option.text)] = total
    sums = {key: np.logaddexp.reduce(list(each.values())) for key, each in rivals.items()}
    return totals, np.exp(totals - [sums[option.rivals] for option in options])
