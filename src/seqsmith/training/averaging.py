"""A running average of the weights that always spans about the last tenth of training."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

_RECENCY = 10


class WeightAverage:
    def __init__(self, parameters: dict[str, Tensor]) -> None:
        self._weights = [value.detach() for value in parameters.values()]
        self._average = {name: value.detach().clone() for name, value in parameters.items()}

    def update(self, step: int) -> None:
        torch._foreach_lerp_(list(self._average.values()), self._weights, min(1.0, _RECENCY / step))

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Let the network hold the average for a while."""
        self.swap()
        try:
            yield
        finally:
            self.swap()

    def tensors(self) -> dict[str, Tensor]:
        return self._average

    def swap(self) -> None:
        for weight, average in zip(self._weights, self._average.values(), strict=True):
            held = weight.clone()
            weight.copy_(average)
            average.copy_(held)
