"""How likely a model finds each candidate of each stimulus, and the people's responses that stand beside them."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from seqsmith.data.readers.inputs import Input
from seqsmith.findings import UserError
from seqsmith.inference.loaded import LoadedModel
from seqsmith.metrics.scoring import comparable


@dataclass(frozen=True)
class Option:
    given: Input
    column: str
    text: str
    rivals: Hashable  # what it shares with the candidates that it is weighed against
    response: float | None


def options_of(inputs: Sequence[Input], candidates: Sequence[str], responses: Sequence[str]) -> list[Option]:
    """With several columns, a row's candidates are rivals. With one, the rows that have the same input are."""
    options = []
    for row, given in enumerate(inputs):
        texts = {column: text for column in candidates if (text := given.others[column]).strip()}
        rivals = row if len(candidates) > 1 else (comparable(given.pair.source), given.pair.features)
        answers = _responses(given, texts, candidates, responses)
        if given.pair.source.strip():
            options += [Option(given, column, text, rivals, answers.get(column)) for column, text in texts.items()]
    if not options:
        raise UserError("empty-file", "No row has both an input and a candidate.", "Check --source and --candidate.")
    return options


def _responses(
    given: Input, texts: dict[str, str], candidates: Sequence[str], columns: Sequence[str]
) -> dict[str, float]:
    """Numbers, each for the candidate in its place; or the one candidate that was chosen, by its text or its column."""
    found = {}
    for candidate, column in zip(candidates, columns, strict=False):
        cell = comparable(given.others[column])
        if len(columns) == 1 and cell in (*map(comparable, texts.values()), *texts):
            return {name: float(cell in (name, comparable(text))) for name, text in texts.items()}
        if cell in ("", "NA", "N/A"):
            continue
        try:
            found[candidate] = float(cell.replace(",", ".").removesuffix("%"))
        except ValueError:
            if len(candidates) == 1:
                return {candidate: 0.0}  # another candidate was chosen
            message = f"The response {cell!r} to {given.pair.source!r} is neither a number nor one of its candidates."
            raise UserError("bad-row", message, "Correct it, or leave the cell empty.") from None
    return {name: value for name, value in found.items() if math.isfinite(value)}


def weighed(model: LoadedModel, options: Sequence[Option]) -> tuple[np.ndarray, np.ndarray]:
    """Each option's log-probability, and its share among its rivals. A candidate that is listed twice counts once."""
    totals = np.array(model.log_probabilities([each.given.pair._replace(references=(each.text,)) for each in options]))
    rivals = defaultdict[Hashable, dict[str, float]](dict)
    for option, total in zip(options, totals.tolist(), strict=True):
        rivals[option.rivals][comparable(option.text)] = total
    sums = {key: np.logaddexp.reduce(list(each.values())) for key, each in rivals.items()}
    return totals, np.exp(totals - [sums[option.rivals] for option in options])
