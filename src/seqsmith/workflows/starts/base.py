"""What preparing a run asks of its starting point."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from seqsmith.data.corpus import write_corpus
from seqsmith.data.layout import KnownColumns
from seqsmith.data.pairs import Pair
from seqsmith.data.row_limits import RowLimits
from seqsmith.data.spool import Spool
from seqsmith.data.stored import store_pairs
from seqsmith.data.tokenizer import Tokenizer
from seqsmith.findings import Notify, UserError
from seqsmith.models.network import Network
from seqsmith.planning.data_checks import check_data, suggest_tokens
from seqsmith.planning.inventory import check_inventory, inventory_of
from seqsmith.planning.metrics import choose_metrics
from seqsmith.planning.workload import Workload
from seqsmith.runs.folder import RunFolder
from seqsmith.settings.parsing import flag
from seqsmith.settings.plan import Profile
from seqsmith.settings.schema import TrainSettings
from seqsmith.workflows.encoding import check_held_out, encode_rows
from seqsmith.workflows.reading import Splits

S = TypeVar("S")
_SAMPLE_ROWS, _MOST_LISTED = 200_000, 300


@dataclass(frozen=True)
class Encoded:
    tokenizer: Tokenizer
    limits: RowLimits
    rows: dict[str, Any]  # how many validate, test and were dropped
    columns: KnownColumns = field(default_factory=KnownColumns)
    inventory: list[str] = field(default_factory=list)


class Start(ABC, Generic[S]):
    def __init__(self, settings: TrainSettings, notify: Notify) -> None:
        self.settings, self.notify = settings, notify
        self.choices: dict[str, Any] = {}  # settings that this start decides
        self.facts: dict[str, Any] = {}  # what the builder needs, for run.json
        self.parent: dict[str, Any] | None = None
        self.network: Network | None = None  # if the first weights are not simply drawn from the seed

    @abstractmethod
    def encode(self, folder: RunFolder, splits: S, flops: float | None) -> Encoded:
        """Fill the run's data folder."""

    @abstractmethod
    def make_network(self, folder: RunFolder, workload: Workload) -> Profile:
        """Called once the data is encoded, and so the vocabulary is complete."""

    def refuse(self, names: Iterable[str], reason: str) -> None:
        """No setting is accepted and then ignored."""
        for name in names:
            if getattr(self.settings, name) not in (None, [], self.choices.get(name)):
                raise UserError("bad-setting", f"{flag(name)} has no effect here: {reason}.", "Leave it out.")


class TextStart(Start[Splits]):
    cuts_sources = False

    @abstractmethod
    def make_tokenizer(self, train: Spool, sample: Sequence[Pair], flops: float | None) -> Tokenizer: ...

    def limits(self) -> RowLimits:
        return RowLimits(self.settings.max_row_tokens)

    def encode(self, folder: RunFolder, splits: Splits, flops: float | None) -> Encoded:
        settings, train, sample = self.settings, splits.train, splits.train.sample(_SAMPLE_ROWS)
        given = {"validation": splits.valid if splits.digests["valid"] else [], "test": splits.test}
        targets = [text for pair in sample for text in pair.references]
        added = [*settings.add_tokens, *settings.roles.values()]
        for finding in (*check_data(train, given), *suggest_tokens(sample, added), *check_inventory(targets)):
            self.notify(finding)

        tokenizer, limits = self.make_tokenizer(train, sample, flops), self.limits()
        cuts_meant = "max_row_tokens" in settings.model_fields_set
        rows = encode_rows(train, tokenizer, limits, self.notify, cut_sources=self.cuts_sources, cuts_meant=cuts_meant)
        write_corpus(folder.data, rows)
        store_pairs(folder.data / "valid.jsonl", splits.valid)
        store_pairs(folder.data / "test.jsonl", splits.test)
        for finding in check_held_out({"validation": splits.valid, "test": splits.test}, tokenizer, limits):
            self.notify(finding)

        self.choices |= train.reader.columns.model_dump(include={"source", "target", "features", "header"})
        self.choices["metric"] = settings.metric or choose_metrics(sample)
        dropped = {reason: count for reason, (count, _) in train.reader.tally.dropped.items()}
        counts = {"valid": len(splits.valid), "test": len(splits.test), "dropped": dropped}
        return Encoded(tokenizer, limits, counts, train.reader.columns, sorted(inventory_of(targets))[:_MOST_LISTED])
