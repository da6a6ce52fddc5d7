"""Predict for a file or a terminal, and write the answers in the form that was asked for."""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from seqsmith.data.answers import TABLE_SUFFIXES, answers_text, require_table_suffix, warn_of_binary_suffix
from seqsmith.data.readers.inputs import read_inputs
from seqsmith.data.readers.lines import STDIN
from seqsmith.display.outputs import OutputFile
from seqsmith.display.reporter import Reporter
from seqsmith.display.text import one_line
from seqsmith.findings import UserError, counted
from seqsmith.inference.loaded import LoadedModel
from seqsmith.inference.predictor import Prediction
from seqsmith.runs.files import json_text
from seqsmith.runs.hints import end_of_input, given_input, quoted
from seqsmith.settings.parsing import parse_groups
from seqsmith.settings.schema import Columns, Decoding, Machine


@dataclass(frozen=True)
class Answers:
    out: Path | None
    id: str | None  # the input's id column
    column: str | None  # the name of the predictions' column
    verbatim: bool
    json: bool

    @property
    def are_a_table(self) -> bool:
        return self.out is not None and self.out.suffix.lower() in TABLE_SUFFIXES and not self.json


def predict_file(run: str, file: Path, answers: Answers, settings: dict[str, Any]) -> None:
    """All that can be checked without the model is checked before it loads."""
    if file != STDIN and not os.path.lexists(file):
        fix = "To give the text itself: " + given_input(f"seqsmith predict {quoted(run)}", [str(file)])
        raise UserError("unreadable-file", f"There is no file {file}.", fix)
    if answers.id or answers.column:
        require_table_suffix(answers.out if answers.are_a_table else None)
    columns, decoding, machine = parse_groups(settings, Columns, Decoding, Machine)
    lines_of = partial(_lines, json=answers.json, several=decoding.get("nbest", 1) > 1)
    if answers.are_a_table and decoding.get("nbest", 1) > 1:
        raise UserError("bad-setting", "A table holds one prediction a row.", "For --nbest, add --json.")
    output, reporter = answers.out and OutputFile(answers.out, [file]), Reporter()
    warn_of_binary_suffix(answers.out, reporter.notice)
    model = LoadedModel(run, Machine(**machine))
    if file == STDIN and sys.stdin.isatty() and not output:
        tags = ", a tab, and its tags" if model.known.features else ""
        reporter.say(f"Type an input{tags} on each line. {end_of_input()} ends.")
        for line in lines_of(model.predict_typed(sys.stdin, decoding)):
            print(line)
        return
    inputs = read_inputs(file, Columns(**columns), model.known, model.notify, answers.id)
    predictions = model.predict(inputs.pairs, decoding)
    if output and answers.are_a_table:
        names = inputs.id_name, answers.column or "prediction"
        rows = list(zip(inputs.ids, (each.text for each in predictions), strict=True))
        text = answers_text(output.path, names, rows, model.notify, verbatim=answers.verbatim)
    else:
        text = "".join(f"{line}\n" for line in lines_of(predictions))
    if output:
        output.write(text)
        reporter.say(f"Wrote {counted(len(predictions), 'prediction')} to {output.path}.")
    else:
        print(text, end="")


def _lines(predictions: Iterable[Prediction], *, json: bool, several: bool) -> Iterable[str]:
    for prediction in predictions:
        if json:
            nbest = [{"prediction": text, "score": round(value, 6)} for text, value in prediction.nbest]
            yield json_text(nbest[0] | {"nbest": nbest})
        elif several:
            yield "\t".join(f"{one_line(text)}\t{value:.4f}" for text, value in prediction.nbest if text or value)
        else:
            yield one_line(prediction.text)
