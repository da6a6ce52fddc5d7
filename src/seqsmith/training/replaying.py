"""Record a forward and backward pass as a CUDA graph, and replay it for every later batch of that shape.

A small model's pass is a thousand kernels, and Python takes several times longer to launch them than a GPU to run them.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from seqsmith.data.batches.batch import Batch
from seqsmith.hardware import Hardware, is_out_of_memory
from seqsmith.models.network import Network, Staged
from seqsmith.models.transfer import bundled, to_device, unbundled

_MOST_GRAPHS = 200  # each holds a few megabytes of the device's memory
# A pass with more arithmetic than this, at the device's nominal rate, keeps the GPU busy without being replayed.
_LONGEST_SECONDS = 0.4

_Shapes = tuple[tuple[int, ...], ...]


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: Tensor
    sums: Tensor


class Replayer:
    def __init__(self, network: Network, hardware: Hardware, smoothing: float) -> None:
        self._network, self._hardware, self._smoothing = network, hardware, smoothing
        self._stream, self._pool = torch.cuda.Stream(hardware.device), torch.cuda.graph_pool_handle()
        seconds_a_token = 6 * network.count_weights()["all"] * hardware.count / hardware.nominal_flops
        self._most_tokens = _LONGEST_SECONDS / seconds_a_token
        self._recordings: dict[_Shapes, _Recording | None] = {}  # None for a shape that has come only once

    @property
    def is_in_use(self) -> bool:
        """The gradients must then stay where they are, since the recordings add to them."""
        return bool(self._recordings)

    def run(self, part: Batch, weight: float) -> Tensor | None:
        """What `Loss.backward` gives, until the next call. None if the part is to be computed plainly."""
        is_light = max(len(part.sources.ids), len(part.targets.ids)) <= self._most_tokens
        if not is_light or not (staged := self._network.staged(part)):
            return None
        arrays = [*staged.arrays, np.array(weight, np.float32)]
        shapes = tuple(array.shape for array in arrays)
        if shapes not in self._recordings:
            if len(self._recordings) == _MOST_GRAPHS:
                return None
            # A shape's first pass loads its kernels and makes the gradients, which a recording cannot do.
            self._recordings[shapes] = None
            return self._compute(staged, to_device(arrays, self._hardware.device))
        recording = self._recordings[shapes] = self._recordings[shapes] or self._record(staged, arrays)
        if not recording:
            self._most_tokens = 0
            return None
        recording.inputs.copy_(bundled(arrays), non_blocking=True)
        recording.graph.replay()
        return recording.sums

    def _compute(self, staged: Staged, tensors: list[Tensor]) -> Tensor:
        with self._hardware.autocast():
            loss = staged.loss(tensors[:-1], self._smoothing)
        return loss.backward(tensors[-1])

    def _record(self, staged: Staged, arrays: list[np.ndarray]) -> _Recording | None:
        """None if the model does what cannot be recorded, such as reading from the device on its way."""
        graph, inputs = torch.cuda.CUDAGraph(), torch.empty_like(bundled(arrays), device=self._hardware.device)
        if torch.cuda.mem_get_info()[0] < torch.cuda.memory_reserved():
            torch.cuda.empty_cache()  # a recording can neither use the allocator's cache nor free it
        with self._recording_into(graph):
            try:
                return _Recording(graph, inputs, self._compute(staged, unbundled(inputs, arrays)))
            except RuntimeError as error:
                if is_out_of_memory(error):
                    raise
                return None

    @contextmanager
    def _recording_into(self, graph: torch.cuda.CUDAGraph) -> Iterator[None]:
        """Not `torch.cuda.graph`, which waits for the device and empties the allocator's cache each time."""
        # Beginning a recording resets the random state, which the replays before and after it read.
        usual = torch.cuda.current_stream()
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
