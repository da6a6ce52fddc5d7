"""The forms that predictions are given in: lines of text or of JSON, a table to hand in, or one beside the inputs."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from seqsmith.data.readers.inputs import Input
from seqsmith.display.text import one_line, visible
from seqsmith.inference.predictor import Prediction
from seqsmith.outputs.cells import beside, flat_cells
from seqsmith.runs.files import json_text


@dataclass(frozen=True)
class Form:
    keep_columns: bool = False
    several: bool = False  # outputs for each input
    json: bool = False
    column: str = "prediction"
    id_name: str | None = None

    @property
    def is_submission(self) -> bool:
        """As a table, it is only the ids and the predictions."""
        return not (self.keep_columns or self.several)

    def rows(self, number: int, given: Input, prediction: Prediction) -> Iterator[dict[str, Any]]:
        """`number` counts the inputs from 1."""
        if self.is_submission:
            name, cell = given.id or ("id", str(number))
            yield beside({self.id_name or name: cell}, {self.column: prediction.text})
            return
        is_blank = not given.pair.source.strip()
        for rank, ((text, score), total) in enumerate(
            zip(prediction.nbest, prediction.log_probabilities, strict=True), 1
        ):
            numbers = {"score": round(score, 6), "probability": float(f"{math.exp(total):.6g}")}
            yield beside(
                given.cells, {"rank": rank, self.column: text} | (dict.fromkeys(numbers) if is_blank else numbers)
            )

    def lines(self, number: int, given: Input, prediction: Prediction) -> Iterator[str]:
        if self.json:
            nbest = [{"prediction": text, "score": round(value, 6)} for text, value in prediction.nbest]
            yield json_text(beside(given.cells if self.keep_columns else {}, nbest[0] | {"nbest": nbest}))
        elif self.keep_columns:
            rows = [dict(flat_cells(row)) for row in self.rows(number, given, prediction)]
            for cells in [rows[0].keys()] * (number == 1) + [row.values() for row in rows]:
                yield "\t".join(visible("" if cell is None else str(cell)) for cell in cells)
        elif self.several:
            yield "\t".join(f"{visible(text)}\t{value:.4f}" for text, value in prediction.nbest if text or value)
        else:
            yield one_line(prediction.text)


def on_one_line(row: dict[str, str]) -> dict[str, str]:
    """Programs that score a TSV split it at every tab and line break."""
    return {name: re.sub("[\t\n\r]", lambda found: visible(found[0]), cell) for name, cell in row.items()}
