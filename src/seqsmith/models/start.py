"""How a new run gets its tokenizer and its first weights."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

from seqsmith.data.pairs import Pair
from seqsmith.data.spool import Spool
from seqsmith.data.tokenizers.tokenizer import Tokenizer
from seqsmith.findings import Notify, UserError
from seqsmith.models.network import Network
from seqsmith.planning.workload import Workload
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.record import NetworkFacts, Origin, Profile
from seqsmith.settings.lengths import RowLimits
from seqsmith.settings.parsing import flag
from seqsmith.settings.schema import TrainSettings


class Start(ABC):
    def __init__(self, settings: TrainSettings, notify: Notify, family: str) -> None:
        self.settings, self.notify, self.facts = settings, notify, NetworkFacts(family)
        self.choices: dict[str, Any] = {}  # settings that this start decides
        self.parent: Origin | None = None
        self.network: Network | None = None  # if the first weights are not simply drawn from the seed

    @abstractmethod
    def make_network(self, folder: RunFolder, workload: Workload) -> Profile:
        """Called once the data is encoded, and so the vocabulary is complete."""

    def refuse(self, names: Iterable[str], reason: str) -> None:
        """No setting is accepted and then ignored."""
        for name in names:
            if getattr(self.settings, name) not in (None, [], self.choices.get(name)):
                raise UserError("bad-setting", f"{flag(name)} has no effect here: {reason}.", "Leave it out.")


class TextStart(Start):
    cuts_sources = False  # else a row that is too long is left out
    copies_unknown = False  # whether the network can write a symbol that only its input has

    @abstractmethod
    def make_tokenizer(self, train: Spool, sample: Sequence[Pair], flops: float | None) -> Tokenizer: ...

    @abstractmethod
    def limits(self) -> RowLimits: ...
