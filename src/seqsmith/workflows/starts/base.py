"""What preparing a run asks of its starting point."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

from seqsmith.data.pairs import Pair
from seqsmith.data.row_limits import RowLimits
from seqsmith.data.spool import Spool
from seqsmith.data.tokenizer import Tokenizer
from seqsmith.findings import Notify, UserError
from seqsmith.models.network import Network
from seqsmith.planning.workload import Workload
from seqsmith.runs.folder import RunFolder
from seqsmith.settings.parsing import flag
from seqsmith.settings.plan import Profile
from seqsmith.settings.schema import TrainSettings


class Start(ABC):
    cuts_sources = False

    def __init__(self, settings: TrainSettings, notify: Notify) -> None:
        self.settings, self.notify = settings, notify
        self.choices: dict[str, Any] = {}  # settings that this start decides
        self.facts: dict[str, Any] = {}  # what the builder needs, for run.json
        self.parent: dict[str, Any] | None = None
        self.network: Network | None = None  # if the first weights are not simply drawn from the seed

    @abstractmethod
    def make_tokenizer(self, train: Spool, sample: Sequence[Pair], flops: float | None) -> Tokenizer: ...

    @abstractmethod
    def make_network(self, folder: RunFolder, workload: Workload) -> Profile:
        """Called once the data is encoded, and so the vocabulary is complete."""

    def limits(self) -> RowLimits:
        return RowLimits(self.settings.max_row_tokens)

    def refuse(self, names: Iterable[str], reason: str) -> None:
        """No setting is accepted and then ignored."""
        for name in names:
            if getattr(self.settings, name) not in (None, [], self.choices.get(name)):
                raise UserError("bad-setting", f"{flag(name)} has no effect here: {reason}.", "Leave it out.")
