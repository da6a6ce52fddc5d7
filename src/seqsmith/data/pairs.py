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


class Pair(NamedTuple):
    source: str
    references: tuple[str, ...] = ()
    features: tuple[str, ...] = ()

    @property
    def target(self) -> str:
        return self.references[0] if self.references else ""

    def as_record(self) -> dict[str, Any]:
        record: dict[str, Any] = {"source": self.source, "target": self.target}
        if len(self.references) > 1:
            record["references"] = list(self.references)
        if self.features:
            record["features"] = list(self.features)
        return record

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Pair":
        references = record.get("references", [record["target"]])
        return cls(record["source"], tuple(references), tuple(record.get("features", ())))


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
        raise UserError(
            "too-many-files",
            message,
            "Validation and test files go after --valid and --test; in Python, each row is a pair.",
        )
    return [Path(os.path.expanduser(item)) for item in items]  # noqa: PTH111 (pathlib's raises)
