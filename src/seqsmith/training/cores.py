"""Notice other programs on our cores.

PyTorch's threads spin while they wait for each other, so one of them that shares its core slows all several times over.
Threads that sleep instead would nearly halve the speed of an idle machine.
"""

import time
from typing import Self

import psutil
import torch

from seqsmith.findings import Finding, Notify, counted, warning
from seqsmith.hardware import Hardware

_FIRST_LOOK, _LOOK = 0.1, 1.0  # seconds
_LOOKS_BEFORE_TELLING = 5


class CoreShare:
    """A `timed` run takes only as many threads as cores are free. Any other keeps them, and so its exact result."""

    def __init__(self, hardware: Hardware, notify: Notify, *, timed: bool) -> None:
        self._most = torch.get_num_threads() if hardware.device.type == "cpu" else 1
        self._notify, self._timed, self._crowded_looks, self._told = notify, timed, 0, False

    def __enter__(self) -> Self:
        if self._most > 1:
            self._since, self._used = time.monotonic(), _seconds_used_by_others()
            if self._timed:
                time.sleep(_FIRST_LOOK)
                self._look()
        return self

    def __exit__(self, *_: object) -> None:
        self._use(self._most)

    def look_if_due(self) -> None:
        if self._most > 1 and time.monotonic() - self._since >= _LOOK:
            self._look()

    def _look(self) -> None:
        now, used = time.monotonic(), _seconds_used_by_others()
        taken = round((used - self._used) / (now - self._since))
        self._since, self._used = now, used
        threads = min(self._most, max(1, len(_our_cores()) - taken)) if taken > 0 else self._most
        self._use(threads)
        self._crowded_looks = self._crowded_looks + 1 if threads < self._most else 0
        if self._crowded_looks >= _LOOKS_BEFORE_TELLING and not self._told:
            self._told = True
            self._notify(self._finding(taken, threads))

    def _use(self, threads: int) -> None:
        if self._timed and self._most > 1 and threads != torch.get_num_threads():
            torch.set_num_threads(threads)

    def _finding(self, taken: int, threads: int) -> Finding:
        cause = f"Other programs are using {counted(taken, 'core')}"
        if self._timed:
            return Finding("cores-busy", "repaired", f"{cause}, so training uses fewer threads while they do.")
        fix = f"Close them, or stop the run and resume it with OMP_NUM_THREADS={threads} set."
        return warning("cores-busy", f"{cause}, which can make training several times slower.", fix)


def _our_cores() -> list[float]:
    """The seconds for which each has been busy. Work at a low priority gives way, and is left out."""
    process, cores = psutil.Process(), psutil.cpu_times(percpu=True)
    ours = process.cpu_affinity() if hasattr(process, "cpu_affinity") else range(len(cores))
    return [core.user + core.system for index, core in enumerate(cores) if index in ours]


def _seconds_used_by_others() -> float:
    return sum(_our_cores()) - time.process_time()
