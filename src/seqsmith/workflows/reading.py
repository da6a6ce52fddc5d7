"""Read a run's three splits."""

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from seqsmith.data.fairseq.folder import BinarySplit, DataFolder
from seqsmith.data.layout import KnownColumns
from seqsmith.data.pairs import Data, Pair, as_files
from seqsmith.data.reader import PairReader
from seqsmith.data.spool import Spool, digest_of
from seqsmith.findings import Notify, UserError, counted
from seqsmith.runs.trackers.tracking import require_trackers
from seqsmith.settings.config_file import with_config
from seqsmith.settings.parsing import subset
from seqsmith.settings.schema import Columns, Reading, TrainSettings

FEWEST_PAIRS = 10


@dataclass(frozen=True)
class Splits:
    train: Spool
    valid: list[Pair]
    test: list[Pair]
    digests: dict[str, str | None]


@dataclass(frozen=True)
class BinarySplits:
    """As `fairseq preprocess` wrote them."""

    folder: DataFolder
    train: BinarySplit
    valid: BinarySplit | None

    @cached_property
    def digests(self) -> dict[str, str | None]:
        symbols = [dictionary.symbols for dictionary in self.folder.dictionaries]
        data = hashlib.sha256(json.dumps([self.train.digest, symbols]).encode()).hexdigest()
        return {"data": data, "valid": self.valid.digest if self.valid else None, "test": None}


AnySplits = Splits | BinarySplits


def sort_arguments(
    data: dict[str, Data | None],
    config: str | os.PathLike[str] | None,
    given: dict[str, Any],
    *,
    for_another_process: bool = False,
    replan: bool = False,
) -> tuple[TrainSettings, dict[str, Data]]:
    """The settings, which name the files among `data`, and those splits that were given as rows instead."""
    files = {name: as_files(split) or [] for name, split in data.items() if split is not None}
    in_memory = {name: split for name, split in data.items() if split is not None and not files[name]}
    settings = with_config(Path(config) if config else None, given | files, replan=replan)
    require_trackers(settings.track)
    return settings, {name: _plain_rows(split) if for_another_process else split for name, split in in_memory.items()}


def _plain_rows(rows: Any) -> Data:
    """Neither a generator nor a user's own class of tuples can be sent to another process."""
    if not isinstance(rows, Iterator | list | tuple):
        return rows
    return [tuple(row) if isinstance(row, tuple) else row for row in rows]


def read_splits(settings: TrainSettings, in_memory: dict[str, Data], scratch: Path, notify: Notify) -> AnySplits:
    """`in_memory` holds those of data, valid and test that were given as rows rather than as files."""
    if (ways := settings.fairseq) and settings.data:
        folder = DataFolder(settings.data[0], ways.source_lang, ways.target_lang)
        valid_split = folder.split(ways.valid_subset) if ways.valid_subset else None
        return BinarySplits(folder, folder.training_split(ways.train_subset), valid_split)
    given = {name: in_memory.get(name, getattr(settings, name) or None) for name in ("data", "valid", "test")}
    if given["data"] is None:
        fix = "Give a table or two line-aligned files, as in `seqsmith train pairs.tsv`."
        if taken := [name for name in ("valid", "test") if len(getattr(settings, name)) == 2]:
            fix = f"--{taken[0]} took both names after it: put the training data first."
        raise UserError("no-data", "No training data was given.", fix)
    reader = PairReader(given["data"], subset(Columns, settings))
    train = Spool(reader, scratch / "spool")
    for finding in reader.findings:
        notify(finding)
    if len(train) < FEWEST_PAIRS:
        message = f"There {'is' if len(train) == 1 else 'are'} only {counted(len(train), 'pair')} in {reader.name}."
        raise UserError("too-few-pairs", message, f"Training needs {FEWEST_PAIRS} at the very least.")

    def others(name: str) -> list[Pair]:
        columns = Columns(**settings.model_dump(include=set(Reading.model_fields)))
        data = given[name]
        return [] if data is None else read_for_scoring(data, columns, reader.columns, notify)

    valid, test = others("valid"), others("test")
    digests = {
        "data": train.digest,
        "valid": digest_of(valid) if valid else None,
        "test": digest_of(test) if test else None,
    }
    return Splits(train, valid or train.hold_out(), test, digests)


def read_for_scoring(data: Data, columns: Columns, known: KnownColumns, notify: Notify) -> list[Pair]:
    reader = PairReader(data, columns, known, scoring=True)
    pairs = list(reader)
    for finding in reader.findings:
        notify(finding)
    return pairs
