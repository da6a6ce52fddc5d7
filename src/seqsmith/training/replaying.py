"""Record a forward and backward pass as a CUDA graph, and replay it for every later batch of that shape.

A small model's pass is a thousand kernels, and Python takes several times longer to launch them than a GPU to run them.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from seqsmith.hardware import is_out_of_memory
from seqsmith.models.transfer import bundled, to_device, unbundled

_MOST_GRAPHS = 200  # each holds a few megabytes of the device's memory

Pass = Callable[[list[Tensor]], Tensor]


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: Tensor
    result: Tensor


class Replayer:
    """A pass must add to gradients that stay where they are, and nothing but its arrays' shapes may steer it."""

    def __init__(self, device: torch.device) -> None:
        self._device, self._stream, self._pool = device, torch.cuda.Stream(device), torch.cuda.graph_pool_handle()
        self._recordings: dict[tuple[tuple[int, ...], ...], _Recording] = {}
        self._seen: set[tuple[tuple[int, ...], ...]] = set()
        self._room = _MOST_GRAPHS

    def run(self, compute: Pass, arrays: Sequence[np.ndarray]) -> Tensor:
        """The result lasts until the next call. A shape's first pass is a plain one, which loads its kernels."""
        shapes = tuple(array.shape for array in arrays)
        if shapes in self._seen and shapes not in self._recordings and len(self._recordings) < self._room:
            self._record(shapes, compute, arrays)
        self._seen.add(shapes)
        if not (recording := self._recordings.get(shapes)):
            return compute(to_device(arrays, self._device))
        recording.inputs.copy_(bundled(arrays), non_blocking=True)
        recording.graph.replay()
        return recording.result

    def _record(self, shapes: tuple[tuple[int, ...], ...], compute: Pass, arrays: Sequence[np.ndarray]) -> None:
        graph, inputs = torch.cuda.CUDAGraph(), torch.empty_like(bundled(arrays), device=self._device)
        try:
            with self._recording_into(graph):
                result = compute(unbundled(inputs, arrays))
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise
            self._room = 0  # this model reads from the device on its way
        else:
            self._recordings[shapes] = _Recording(graph, inputs, result)

    @contextmanager
    def _recording_into(self, graph: torch.cuda.CUDAGraph) -> Iterator[None]:
        """Not `torch.cuda.graph`, which empties the allocator's cache each time."""
        # Beginning a recording resets the random state, which the replays before and after it read.
        usual = torch.cuda.current_stream(self._device)
        self._stream.wait_stream(usual)
        with torch.cuda.stream(self._stream), warnings.catch_warnings(action="ignore"):
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            # A read that got as far as CUDA would leave the recording impossible to end.
            torch.cuda.set_sync_debug_mode("error")
            try:
                yield
            finally:
                torch.cuda.set_sync_debug_mode("default")
                graph.capture_end()
                usual.wait_stream(self._stream)
