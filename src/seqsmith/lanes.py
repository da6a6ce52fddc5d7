"""Lanes: threads that each compute a batch of their own, on their own share of the cores.

In decoding, a narrow network's operations are too short for PyTorch to share out well, and each makes all its threads
wait for the slowest. Lanes wait for each other only at the end.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

_MOST_LANES = 4  # they take turns at Python's interpreter
# PyTorch gives a new thread the count that any thread set last, so another caller must wait until ours is put back.
_running = threading.Lock()

T = TypeVar("T")
R = TypeVar("R")


def lane_count(most: int) -> int:
    """As many as can have equal shares of the threads."""
    if not threading.main_thread().is_alive():  # Python then starts no pool
        return 1
    with _running:
        threads = torch.get_num_threads()
    return max(count for count in range(1, _MOST_LANES + 1) if count <= max(1, most) and threads % count == 0)


def in_lanes(work: Callable[[T], R], items: Sequence[T], lanes: int) -> list[R]:
    """Each item's result, in order. With several lanes, the caller's autocast and `no_grad` do not reach `work`."""
    if lanes == 1:
        return list(map(work, items))
    with _running:
        threads = torch.get_num_threads()
        try:
            with ThreadPoolExecutor(lanes, initializer=_take_threads, initargs=(max(1, threads // lanes),)) as pool:
                return list(pool.map(work, items))
        finally:
            torch.set_num_threads(threads)


def _take_threads(count: int) -> None:
    torch.get_num_threads()  # a thread's first use of PyTorch would undo the next line
    torch.set_num_threads(count)
