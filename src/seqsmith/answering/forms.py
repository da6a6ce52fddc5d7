"""The forms that answers are given in: lines, JSON, a dictionary, a table to hand in, or one beside the inputs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from seqsmith.answering.aligners import each_word_once, mfa_lines
from seqsmith.answering.answerer import Answer
from seqsmith.data.readers.inputs import Input
from seqsmith.data.tokenizers.tokenizer import Tokenizer
from seqsmith.display.text import one_line, visible
from seqsmith.findings import Finding, UserError, counted, warning
from seqsmith.outputs.cells import beside, flat_cells
from seqsmith.runs.files import json_text


@dataclass
class Form:
    keep_columns: bool = False
    several: bool = False  # outputs for each input
    marks_origin: bool = False
    wide: bool = False
    format: str | None = None  # of lines: json or mfa
    column: str = "prediction"
    id_name: str | None = None
    _phones: Tokenizer | None = field(default=None, repr=False)  # set only for an aligner
    _header: list[str] = field(default_factory=list, repr=False)
    _left_out: list[str] = field(default_factory=list, repr=False)

    @property
    def is_submission(self) -> bool:
        """As a table, it is only the ids and the predictions."""
        return not (self.keep_columns or self.several or self.marks_origin)

    def fit(self, tokenizer: Tokenizer) -> None:
        """Comes before any answer."""
        if self.format != "mfa":
            return
        if tokenizer.units[1] != "word":
            message = "This run's targets are not phones with spaces between them, which an aligner needs."
            raise UserError("bad-setting", message, "Train it on transcriptions such as 'k æ t'.")
        self._phones = tokenizer

    def wanted(self, inputs: Iterator[Input]) -> Iterator[Input]:
        return each_word_once(inputs) if self.format == "mfa" else inputs

    def rows(self, answers: Sequence[Answer]) -> Iterator[dict[str, Any]]:
        if self.wide:
            for _, of_lemma in groupby(answers, key=lambda each: each.given.cell and each.given.cell[0]):
                lemma = list(of_lemma)
                cells = {each.given.cell[1]: each for each in lemma if each.given.cell}
                forms = {cell: each.candidates[0].text for cell, each in cells.items()}
                guessed = " ".join(cell for cell, each in cells.items() if not each.is_known)
                yield beside(lemma[0].given.cells, forms | ({"from_model": guessed} if self.marks_origin else {}))
            return
        for answer in answers:
            yield from self._rows_of(answer)

    def lines(self, answers: Sequence[Answer]) -> Iterator[str]:
        if self.format == "mfa":
            assert self._phones is not None
            for answer in answers:
                lines = list(mfa_lines(answer, self._phones, with_probabilities=self.several))
                self._left_out += [answer.given.pair.source] * (not lines and bool(answer.given.pair.source.strip()))
                yield from lines
        elif self.format == "json":
            yield from map(json_text, self.rows(answers) if self.wide else map(self._record, answers))
        elif self.keep_columns:
            yield from self._table_lines(answers)
        elif self.several:
            for _, _, candidates, _ in answers:
                shown = [
                    (visible(text), "" if score is None else f"{score:.4f}")
                    for text, score, _ in candidates
                    if text or score
                ]
                yield "\t".join(map("\t".join, shown))
        else:
            yield from (one_line(answer.candidates[0].text) for answer in answers)

    def findings(self) -> Iterator[Finding]:
        if words := self._left_out:
            message = (
                f"Left out {counted(len(words), 'word')} that the aligner would misread (the first is {words[0]!r})."
            )
            fix = "If it has a letter that training never saw, add it to the --lexicon. If it has a space, split it."
            yield warning("rows-dropped", message, fix)

    def _rows_of(self, answer: Answer) -> Iterator[dict[str, Any]]:
        if self.is_submission:
            name, cell = answer.given.id or ("id", str(answer.number))
            yield beside({self.id_name or name: cell}, {self.column: answer.candidates[0].text})
            return
        for rank, (text, score, probability) in enumerate(answer.candidates, 1):
            numbers = {"score": None if probability is None else score, "probability": probability}
            found = {"rank": rank, self.column: text} | numbers | self._origin(answer)
            yield beside(answer.given.cells, _cell_of(answer) | found)

    def _record(self, answer: Answer) -> dict[str, Any]:
        nbest = [{"prediction": text, "score": score, "probability": sure} for text, score, sure in answer.candidates]
        found = _cell_of(answer) | nbest[0] | {"nbest": nbest} | self._origin(answer)
        return beside(answer.given.cells if self.keep_columns else {}, found)

    def _origin(self, answer: Answer) -> dict[str, str]:
        return {"origin": "lexicon" if answer.is_known else "model"} if self.marks_origin else {}

    def _table_lines(self, answers: Sequence[Answer]) -> Iterator[str]:
        rows = [dict(flat_cells(row)) for row in self.rows(answers)]
        self._header = self._header or list(dict.fromkeys(name for row in rows for name in row))
        if any(answer.number == 1 for answer in answers):
            yield "\t".join(map(visible, self._header))
        for row in rows:
            yield "\t".join("" if row.get(name) is None else visible(str(row[name])) for name in self._header)


def _cell_of(answer: Answer) -> dict[str, Any]:
    return {"features": answer.given.cell[1]} if answer.given.cell else {}
