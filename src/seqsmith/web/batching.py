"""One thread runs the model. Requests that arrive while it is busy go into its next batch together."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice

from seqsmith.data.pairs import Pair
from seqsmith.findings import UserError
from seqsmith.inference.predictor import Prediction
from seqsmith.settings.schema import Decoding
from seqsmith.web.messages import MOST_INPUTS

MOST_WAITING = 1024

# Its third argument raises if the work is no longer wanted.
Predict = Callable[[Sequence[Pair], Decoding, Callable[[], None]], list[Prediction]]


@dataclass(eq=False)
class _Request:
    inputs: Sequence[Pair]
    decoding: Decoding
    answer: Future[list[Prediction]] = field(default_factory=Future)

    @cached_property
    def size(self) -> int:
        return sum(len(pair.source) + 1 for pair in self.inputs)


class _Abandoned(Exception):
    pass


def _wanted(requests: list[_Request]) -> list[_Request]:
    return [each for each in requests if not each.answer.cancelled()]


def _stop_if_mostly_unwanted(batch: list[_Request]) -> None:
    """Beginning again with the rest is then the faster way."""
    if 2 * sum(each.size for each in _wanted(batch)) < sum(each.size for each in batch):
        raise _Abandoned


class Batcher:
    def __init__(self, predict: Predict) -> None:
        self._predict, self._waiting, self._changed = predict, list[_Request](), threading.Condition()
        threading.Thread(target=self._work, daemon=True).start()

    def submit(self, inputs: Sequence[Pair], decoding: Decoding) -> Future[list[Prediction]]:
        """Cancelling the future abandons the work, even if it has begun."""
        with self._changed:
            self._waiting = _wanted(self._waiting)
            if sum(len(each.inputs) for each in self._waiting) + len(inputs) > MOST_WAITING:
                raise UserError("server-busy", "Too many inputs are waiting.", "Try again in a moment.")
            self._waiting.append(request := _Request(inputs, decoding))
            self._changed.notify()
        return request.answer

    def _work(self) -> None:
        while True:
            batches = [self._next_batch()]
            while batches:
                if batch := _wanted(batches.pop(0)):
                    batches += self._answer(batch)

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

    def _answer(self, batch: list[_Request]) -> list[list[_Request]]:
        """Gives the batches to try instead, if this one failed."""
        inputs = [pair for each in batch for pair in each.inputs]
        try:
            predictions = iter(self._predict(inputs, batch[0].decoding, partial(_stop_if_mostly_unwanted, batch)))
        except _Abandoned:
            return [batch]
        except Exception as error:
            if len(batch) > 1:
                return [[each] for each in batch]  # one client's fault must not be another's
            with suppress(InvalidStateError):  # it was cancelled meanwhile
                batch[0].answer.set_exception(error)
            return []
        for request in batch:
            with suppress(InvalidStateError):
                request.answer.set_result(list(islice(predictions, len(request.inputs))))
        return []
