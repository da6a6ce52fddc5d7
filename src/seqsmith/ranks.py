"""The processes that train one run together, as `torchrun` starts them. One process alone is a group of one."""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from seqsmith.findings import UserError
from seqsmith.hardware import is_out_of_memory

T = TypeVar("T")

MEETING_VARIABLE = "SEQSMITH_MEETING_FILE"  # where the ranks that we start ourselves find each other
TIMED_OUT = "did not answer within --rank-timeout"
# The first rank may spend hours on a large corpus while the others wait.
_PREPARATION_TIMEOUT = timedelta(days=2)
_SECONDS_FOR_THE_LEADER_TO_SPEAK = 2


@dataclass(frozen=True)
class Ranks:
    rank: int = 0
    size: int = 1
    local_rank: int = 0
    launcher: int | None = None  # its pid
    patient_group: Any = None

    @property
    def leads(self) -> bool:
        """The leader alone writes to the run and to the terminal."""
        return self.rank == 0

    def gather(self, value: T) -> list[T]:
        """Every rank's value, in the order of the ranks."""
        if self.size == 1:
            return [value]
        values = [value] * self.size
        with self.talking():
            dist.all_gather_object(values, value)
        return values

    def gather_numbers(self, numbers: Sequence[float]) -> list[list[float]]:
        """Like `gather`, in one small collective."""
        if self.size == 1:
            return [list(numbers)]
        own = torch.tensor(numbers, dtype=torch.float64)
        rows = [torch.empty_like(own) for _ in range(self.size)]
        with self.talking():
            dist.all_gather(rows, own)
        return [row.tolist() for row in rows]

    def share(self, value: T, *, patiently: bool = False) -> T:
        """The leader's value, on every rank. An error is raised."""
        shared = [value]
        if self.size > 1:
            with self.talking():
                dist.broadcast_object_list(shared, src=0, group=self.patient_group if patiently else None)
        if isinstance(shared[0], UserError):
            raise shared[0]
        return shared[0]

    def from_leader(self, work: Callable[[], T]) -> T:
        """Only the leader does the work. All get its result, or its error."""
        try:
            outcome: Any = work() if self.leads else None
        except UserError as error:
            outcome = error
        return self.share(outcome)

    @contextmanager
    def talking(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise
            how = TIMED_OUT if re.search("timed out|timeout", str(error).lower()) else "has died or is cut off"
            raise rank_lost(f"Rank {self.rank} of {self.size} cannot go on: another rank {how}.") from error


def rank_lost(message: str) -> UserError:
    return UserError("rank-lost", message, "The run is safe up to its last checkpoint: start it again to go on.")


@contextmanager
def joined_ranks(timeout_seconds: float) -> Iterator[Ranks]:
    size = int(os.environ.get("WORLD_SIZE", "1"))
    if size == 1 or "RANK" not in os.environ:
        yield Ranks()
        return
    ranks = Ranks(int(os.environ["RANK"]), size, int(os.environ.get("LOCAL_RANK", "0")), os.getppid())
    with ranks.talking():
        group = _join(ranks, timedelta(seconds=timeout_seconds))
    try:
        yield replace(ranks, patient_group=group)
    except UserError:
        # Once the leader has told of the error and gone, torchrun ends the others before they repeat it.
        time.sleep(0 if ranks.leads else _SECONDS_FOR_THE_LEADER_TO_SPEAK)
        raise
    dist.destroy_process_group()


def _join(ranks: Ranks, timeout: timedelta) -> Any:
    if file := os.environ.get(MEETING_VARIABLE):
        store: Any = dist.FileStore(file, ranks.size)
        store.set_timeout(timeout)
    else:
        store, _, _ = next(dist.rendezvous("env://", ranks.rank, ranks.size, timeout=timeout))
    attempt = _agree_on_attempt(dist.PrefixStore("seqsmith", store), ranks, timeout)
    # Decisions travel over gloo, which notices a dead peer at once. NCCL carries only gradients.
    backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() and dist.is_nccl_available() else "gloo"
    own_store = dist.PrefixStore(f"seqsmith/{attempt}", store)
    dist.init_process_group(backend, store=own_store, rank=ranks.rank, world_size=ranks.size, timeout=timeout)
    return dist.new_group(backend="gloo", timeout=_PREPARATION_TIMEOUT)


def _agree_on_attempt(store: Any, ranks: Ranks, timeout: timedelta) -> str:
    """A number that no earlier attempt had: torchrun keeps its store across restarts, with the dead's addresses."""
    ticket = str(store.add("tickets", 1))
    if not ranks.leads:
        store.set(f"asking/{ranks.rank}", ticket)
        attempt = store.get(f"answer/{ticket}").decode()
        store.add(f"heard/{attempt}", 1)
        return attempt
    deadline = time.monotonic() + timeout.total_seconds()
    while store.add(f"heard/{ticket}", 0) < ranks.size - 1:
        if time.monotonic() > deadline:
            raise RuntimeError("timed out")
        for rank in range(1, ranks.size):
            if store.check([f"asking/{rank}"]):
                store.set(f"answer/{store.get(f'asking/{rank}').decode()}", ticket)
        time.sleep(0.05)
    return ticket
