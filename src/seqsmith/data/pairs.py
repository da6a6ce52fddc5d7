"""A pair, and the count of the rows that gave none."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from seqsmith.findings import Finding, UserError, counted, warning

# One file, a folder, two line-aligned files, or the rows themselves.
Data = str | os.PathLike[str] | Iterable[Any]


Turn = tuple[str, str]  # a speaker, who may have no name, and a text

SYSTEM = "system"  # the speaker of a chat's standing instructions
REVERSE = "reverse"  # the tag of a pair that --both-directions turned round


class Pair(NamedTuple):
    source: str
    references: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    turns: tuple[Turn, ...] = ()  # if the source is a conversation
    data_set: str = ""  # if the run has several
    group: str = ""  # what it shares with the pairs that it may not be split from, if that is not its source

    @property
    def target(self) -> str:
        return self.references[0] if self.references else ""

    def with_turns(self, turns: tuple[Turn, ...]) -> "Pair":
        lines = (f"{speaker}: {text}" if speaker else text for speaker, text in turns)
        return self._replace(source="\n".join(lines), turns=turns)

    def as_record(self) -> dict[str, Any]:
        record: dict[str, Any] = {"source": self.source, "target": self.target}
        if len(self.references) > 1:
            record["references"] = list(self.references)
        if self.features:
            record["features"] = list(self.features)
        if self.data_set:
            record["set"] = self.data_set
        return record

    def as_rows(self) -> list[dict[str, str]]:
        """For a flat table that reads back as this pair: a row for each reference."""
        features = {"features": ";".join(self.features)} if self.features else {}
        return [{"source": self.source, "target": text} | features for text in self.references]

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Pair":
        references = record.get("references", [record["target"]])
        turns = tuple((speaker, text) for speaker, text in record.get("turns", ()))
        return cls(record["source"], tuple(references), tuple(record.get("features", ())), turns, record.get("set", ""))


@dataclass
class Tally:
    """How many rows were kept, and for each reason, how many were not and where the first one is."""

    kept: int = 0
    dropped: dict[str, tuple[int, str]] = field(default_factory=dict)

    def drop(self, reason: str, place: str) -> None:
        count, first = self.dropped.get(reason, (0, place))
        self.dropped[reason] = (count + 1, first)

    def findings(self) -> list[Finding]:
        return [
            warning("rows-dropped", f"Left out {counted(count, 'row')}: {reason} (the first is {first}).")
            for reason, (count, first) in self.dropped.items()
        ]


def split_features(tags: str | Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(None, re.split(r"[;|\s]+", tags) if isinstance(tags, str) else tags))


def as_files(data: Data) -> list[Path] | None:
    """The files that `data` names, or None if it holds the rows themselves."""
    items = [data] if isinstance(data, str | os.PathLike) else data
    if not isinstance(items, list | tuple) or not items:
        return None
    if not all(isinstance(item, str | os.PathLike) for item in items):
        return None
    if len(items) > 2:
        message = f"Expected one table or two line-aligned files, but got {len(items)} names."
        fix = "Further training data goes after --mix, and held-out data after --valid and --test."
        raise UserError("too-many-files", message, fix)
    return [Path(os.path.expanduser(item)) for item in items]  # noqa: PTH111 (pathlib's raises)
