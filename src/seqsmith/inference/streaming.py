"""Predict for any number of inputs in bounded memory, a window of them at a time."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

from seqsmith.data.readers.inputs import Input
from seqsmith.display.reporter import Reporter
from seqsmith.findings import counted
from seqsmith.inference.loaded import LoadedModel
from seqsmith.inference.notices import Oddities
from seqsmith.inference.postprocess import load_postprocess
from seqsmith.inference.predictor import Prediction
from seqsmith.settings.values import format_duration

# A window holds many batches, so that each batch has rows of like length. The first ones are smaller, to answer soon.
_MOST_ROWS, _MOST_CHARACTERS = 8192, 1 << 18
_FIRST_SHARE, _GROWTH = 1 / 32, 4
_SECONDS_BETWEEN_LINES = 10

Window = list[tuple[int, Input]]  # numbered from 1


def windows(inputs: Iterable[Input]) -> Iterator[Window]:
    window, size, share = Window(), 0, _FIRST_SHARE
    for number, given in enumerate(inputs, 1):
        window.append((number, given))
        size += len(given.pair.source)
        if len(window) >= share * _MOST_ROWS or size >= share * _MOST_CHARACTERS:
            yield window
            window, size, share = [], 0, min(1, share * _GROWTH)
    if window:
        yield window


class Stream:
    """Predicts window by window, shows how far it has got, and gathers what the user should hear at the end."""

    def __init__(self, model: LoadedModel, given: dict[str, Any], reporter: Reporter, total: int | None) -> None:
        self._decoding, self._reporter, self._total = model.decoding(given), reporter, total
        self._postprocess = load_postprocess(self._decoding.postprocess)
        # The same input gets a new draw each time, even in a later window.
        self._predictor = model.predictor.counting_draws() if self._decoding.seed is not None else model.predictor
        self.oddities = Oddities(model.predictor, needs_features=bool(model.known.features))
        self._started = self._last_line = time.monotonic()
        self._decoded = 0

    def predict(self, window: Window) -> list[tuple[int, Input, Prediction]]:
        self._show_progress(window[0][0] - 1)
        pairs = [given.pair for _, given in window]
        predictions = self._predictor.predict(pairs, self._decoding, self._postprocess)
        self.oddities.add(pairs, predictions, first=window[0][0])
        self._decoded += len(window)
        return [(*numbered, prediction) for numbered, prediction in zip(window, predictions, strict=True)]

    def _show_progress(self, done: int) -> None:
        now, text = time.monotonic(), counted(done, "input")
        if self._total:
            text = f"{done:,} of {counted(self._total, 'input')}"
        if self._total and self._decoded:
            text += f"  {format_duration((now - self._started) / self._decoded * (self._total - done))} left"
        self._reporter.show_progress(text, done, self._total)
        if not self._reporter.shows_progress and now - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = now
            self._reporter.say(f"Predicted {text}")
