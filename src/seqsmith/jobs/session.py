"""This process's part in one run. The leader finds the run and owns it, while any other ranks wait to meet it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from seqsmith.display.reporter import Reporter
from seqsmith.findings import UserError
from seqsmith.hardware import Hardware
from seqsmith.jobs.call import Call
from seqsmith.models.family import StoredRun
from seqsmith.ranks import Ranks, joined_ranks
from seqsmith.runs.drives import reporting_disk_faults
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.owner import Ownership, owning
from seqsmith.settings.schema import Resumable
from seqsmith.settings.values import parse_duration


class Ready(NamedTuple):
    run: StoredRun
    hardware: Hardware | None  # None if nothing is left to train


@dataclass
class Session:
    call: Call
    given: Resumable  # what was typed this time
    ranks: Ranks
    reporter: Reporter
    held: ExitStack
    ownership: Ownership | None = None
    has_met: bool = False

    def own(self, folder: RunFolder) -> None:
        """Before anything there is read or written."""
        with reporting_disk_faults(folder.path, starting=True):
            self.ownership = self.ownership or self.held.enter_context(owning(folder.path))

    def meet(self, ready: Ready | None) -> Ready:
        """What the leader has made `ready`, on every rank."""
        self.has_met = True
        if ready:
            self.ranks.share(ready._replace(run=ready.run.at(ready.run.folder.path.absolute())), patiently=True)
            return ready
        ready = self.ranks.share(ready, patiently=True)
        assert ready is not None
        if not ready.run.folder.exists():
            message = f"Rank {self.ranks.rank} cannot see {ready.run.folder.path}."
            raise UserError("not-shared", message, "Give --out a folder that every machine has under the same path.")
        return ready


@contextmanager
def open_session(call: Call, given: Resumable) -> Iterator[Session]:
    with (
        joined_ranks(parse_duration(given.rank_timeout)) as ranks,
        Reporter(quiet=call.quiet or not ranks.leads) as reporter,
        ExitStack() as held,
    ):
        if ranks.size > 1 and given.devices not in (None, ranks.size):
            message = f"--devices is {given.devices}, but torchrun started {ranks.size} ranks."
            raise UserError("bad-setting", message, "Under torchrun, leave --devices out.")
        if ranks.size > 1 or (given.devices or 1) > 1:
            call.callbacks.refuse("a run on several devices")
        session = Session(call, given, ranks, reporter, held)
        try:
            yield session
        except UserError as error:
            if ranks.leads and not session.has_met:
                ranks.share(error, patiently=True)
            raise
