"""`--devices N`: a process for each device, as torchrun would start them."""

import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import torch

from seqsmith.findings import UserError
from seqsmith.processes.stopping import Stopped, stop_requests
from seqsmith.processes.tree import end, how_it_ended, is_alive, wait_until
from seqsmith.processes.workers import answer_of, spawn
from seqsmith.ranks import MEETING_VARIABLE, TIMED_OUT, rank_lost
from seqsmith.runs.folder import RunFolder

_SECONDS_TO_END = 60


def launch(work: Callable[[], object], count: int, folder: RunFolder) -> None:
    """Each rank does the `work`. What goes wrong is told once, by us."""
    with (
        TemporaryDirectory(prefix="seqsmith-", ignore_cleanup_errors=True) as scratch,
        stop_requests(folder.stop_file) as stop,
        ThreadPoolExecutor(count) as listeners,
    ):
        ranks = [spawn(work, _environment(rank, count, Path(scratch, "meeting"))) for rank in range(count)]
        processes, patience = [psutil.Process(each.pid) for each in ranks], 0
        answers = [listeners.submit(answer_of, each, sys.stdout) for each in ranks]
        try:
            while not any(statuses := [each.poll() for each in ranks]) and None in statuses:
                if stop.signal:
                    folder.stop_file.touch()  # a signal would reach no process on Windows
                time.sleep(0.1)
            patience = _SECONDS_TO_END
            if max(each or 0 for each in statuses) > 128:  # all are stopping, and the leader may still be saving
                wait_until(lambda: not any(map(is_alive, processes)), patience)
        finally:
            end(processes, patience)
    if failed := {rank: status for rank, status in enumerate(statuses) if status}:
        raise _first_cause(failed, [each.exception() for each in answers], stop.received)


def _environment(rank: int, count: int, meeting: Path) -> dict[str, str]:
    place = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": count, MEETING_VARIABLE: meeting}
    place["OMP_NUM_THREADS"] = max(1, torch.get_num_threads() // count)
    if loopback := {"linux": "lo", "darwin": "lo0"}.get(sys.platform):
        place["GLOO_SOCKET_IFNAME"] = os.environ.get("GLOO_SOCKET_IFNAME", loopback)
    return {name: str(value) for name, value in place.items()}


def _first_cause(statuses: dict[int, int], errors: list[BaseException | None], own_signal: int) -> BaseException:
    """The ranks that are left also fail, each for having lost another. That is not the cause."""
    told = [error for error in errors if isinstance(error, UserError) and error.code != "start-failed"]
    if causes := [error for error in told if error.code != "rank-lost" or TIMED_OUT in str(error)]:
        return causes[0]
    rank, status = min(statuses.items(), key=lambda item: item[1] == 2)
    if status > 128:
        return Stopped(own_signal or status - 128).as_exit()
    if status == 2 and told:
        return told[0]
    return rank_lost(f"Rank {rank} {how_it_ended(status)}.")
