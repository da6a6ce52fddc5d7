"""One thread runs the model. Requests that arrive while it is busy go into its next batch together."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import islice

from seqsmith.data.pairs import Pair
from seqsmith.findings import UserError
from seqsmith.inference.predictor import Prediction
from seqsmith.settings.schema import Decoding

MOST_INPUTS, MOST_WAITING = 256, 1024

Predict = Callable[[Sequence[Pair], Decoding], list[Prediction]]


@dataclass(eq=False)
class _Request:
    inputs: Sequence[Pair]
    decoding: Decoding
    answer: Future[list[Prediction]] = field(default_factory=Future)


class Batcher:
    def __init__(self, predict: Predict) -> None:
        self._predict, self._waiting, self._changed = predict, list[_Request](), threading.Condition()
        threading.Thread(target=self._work, daemon=True).start()

    def submit(self, inputs: Sequence[Pair], decoding: Decoding) -> Future[list[Prediction]]:
        with self._changed:
            if sum(len(each.inputs) for each in self._waiting) + len(inputs) > MOST_WAITING:
                raise UserError("server-busy", "Too many inputs are waiting.", "Try again in a moment.")
            self._waiting.append(request := _Request(inputs, decoding))
            self._changed.notify()
        return request.answer

    def _work(self) -> None:
        while True:
            if batch := [each for each in self._next_batch() if each.answer.set_running_or_notify_cancel()]:
                self._answer(batch)

    def _next_batch(self) -> list[_Request]:
        """The oldest request, and those that decode as it does."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting)
            batch, room = list[_Request](), MOST_INPUTS
            for request in self._waiting:
                if request.decoding == self._waiting[0].decoding and len(request.inputs) <= room:
                    batch.append(request)
                    room -= len(request.inputs)
            self._waiting = [each for each in self._waiting if each not in batch]
        return batch

    def _answer(self, batch: list[_Request]) -> None:
        try:
            predictions = iter(self._predict([pair for each in batch for pair in each.inputs], batch[0].decoding))
        except Exception as error:
            if len(batch) == 1:
                batch[0].answer.set_exception(error)
            # One client's fault must not be another's.
            for request in batch if len(batch) > 1 else ():
                self._answer([request])
        else:
            for request in batch:
                request.answer.set_result(list(islice(predictions, len(request.inputs))))
