"""Answer inputs a window at a time, from a lexicon or the model, and gather what the user should hear at the end."""

import math
import time
import uuid
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any, NamedTuple

from seqsmith.answering.lexicon import Lexicon
from seqsmith.answering.paradigms import Paradigm
from seqsmith.answering.windows import Window, windows
from seqsmith.data.pairs import Data
from seqsmith.data.readers.inputs import Input, read_inputs
from seqsmith.display.reporter import Reporter
from seqsmith.findings import Finding, Notify, counted
from seqsmith.inference.aids import Aids
from seqsmith.inference.loaded import LoadedModel
from seqsmith.inference.predictor import Prediction
from seqsmith.settings.schema import Answering, Columns
from seqsmith.settings.values import format_duration

_SECONDS_BETWEEN_LINES = 10


class Candidate(NamedTuple):
    text: str
    # None for what no model wrote.
    score: float | None = None
    probability: float | None = None


class Answer(NamedTuple):
    number: int
    given: Input
    candidates: list[Candidate]
    is_known: bool = False  # to the lexicon


class Answerer:
    def __init__(
        self, model: LoadedModel, columns: Columns, decoding: dict[str, Any], wanted: Answering, reporter: Reporter
    ) -> None:
        self._model, self._columns, self._wanted, self.reporter = model, columns, wanted, reporter
        self._decoding = model.decoding(decoding)
        self._aids = Aids.of(self._decoding, reporter.notice)
        # The same input gets a new draw each time, even in a later window.
        self._is_seeded = self._decoding.sample and self._decoding.seed is not None
        self._predictor = model.predictor.counting_draws() if self._is_seeded else model.predictor
        self._lexicon = Lexicon(wanted.lexicon, model.known, reporter.notice) if wanted.lexicon else None
        self._paradigm = Paradigm(wanted.cells, model.known, reporter.notice) if wanted.cells else None
        # Answers that are sorted, or set side by side, must all be there at once.
        self._is_one_part = wanted.least_sure_first or wanted.wide
        self._oddities = model.oddities()
        self._started = self._last_line = time.monotonic()
        self._answered = self._known = 0
        self.total: int | None = None

    @property
    def fingerprint(self) -> object:
        """All that decides the answers, beside the inputs. Seeded draws depend on earlier ones, and so start anew."""
        weights, decoding = [each.sha256 for each in self._model.origins], self._decoding
        files = self._aids.checksums, self._lexicon and self._lexicon.digest
        return weights, decoding.model_dump(), self._wanted.model_dump(), files, self._is_seeded and uuid.uuid4().hex

    def inputs(self, data: Data, notify: Notify, id_column: str | None = None) -> Iterator[Input]:
        if self._paradigm:
            return self._paradigm.inputs(data, self._columns, notify)
        return read_inputs(data, self._columns, self._model.known, notify, id_column)

    def parts(self, inputs: Iterable[Input]) -> Iterable[Window]:
        numbered = enumerate(inputs, 1)
        return [list(numbered)] if self._is_one_part else windows(numbered)

    def answer(self, part: Window) -> list[Answer]:
        answers = [each for window in (windows(part) if self._is_one_part else [part]) for each in self._answer(window)]
        if self._wanted.least_sure_first:
            answers.sort(key=lambda each: math.inf if (sure := each.candidates[0].probability) is None else sure)
        return answers

    def new_oddities(self) -> Iterator[Finding]:
        """Those since it was last asked."""
        found, self._oddities = self._oddities, self._model.oddities()
        return found.findings()

    def findings(self) -> Iterator[Finding]:
        yield from self.new_oddities()
        if self._lexicon:
            message = (
                f"The lexicon had {self._known:,} of {counted(self._answered, 'input')}, and the model did the rest."
            )
            yield Finding("from-lexicon", "repaired", message)

    def _answer(self, window: Window) -> Iterator[Answer]:
        self._show_progress(window[0][0] - 1)
        known = {
            number: texts for number, given in window if self._lexicon and (texts := self._lexicon.find(given.pair))
        }
        # A blank input is passed over, and keeps the others' numbers true.
        pairs = self._model.folded(
            [given.pair._replace(source="") if at in known else given.pair for at, given in window]
        )
        predictions = self._predictor.predict(pairs, self._decoding, self._aids)
        self._oddities.add(pairs, predictions, first=window[0][0])
        self._answered, self._known = self._answered + len(window), self._known + len(known)
        for (number, given), prediction in zip(window, predictions, strict=True):
            if number in known:
                yield Answer(number, given, list(map(Candidate, known[number])), is_known=True)
            else:
                yield Answer(
                    number, given, self._candidates(prediction) if given.pair.source.strip() else [Candidate("", 0.0)]
                )

    def _candidates(self, prediction: Prediction) -> list[Candidate]:
        # The mass is a share of what all of them hold: that of a vote, or a smoothed model, never comes near 1.
        probabilities = list(map(math.exp, prediction.log_probabilities))
        enough = self._wanted.mass * sum(probabilities) if self._wanted.mass else math.inf
        count = 1 + sum(held < enough for held in accumulate(probabilities))
        found = zip(prediction.nbest[:count], probabilities, strict=False)
        return [Candidate(text, round(score, 6), float(f"{probability:.6g}")) for (text, score), probability in found]

    def _show_progress(self, done: int) -> None:
        now, text = time.monotonic(), counted(done, "input")
        if self.total:
            text = f"{done:,} of {counted(self.total, 'input')}"
        if self.total and self._answered:
            text += f"  {format_duration((now - self._started) / self._answered * (self.total - done))} left"
        self.reporter.show_progress(text, done, self.total)
        if not self.reporter.shows_progress and now - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = now
            self.reporter.say(f"Predicted {text}")
