"""Read a run's three splits."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seqsmith.data.layout import KnownColumns
from seqsmith.data.pairs import Data, Pair, PairReader, as_files
from seqsmith.data.spool import Spool, digest_of
from seqsmith.findings import Notify, UserError, counted
from seqsmith.runs.files import json_text
from seqsmith.settings.config_file import with_config
from seqsmith.settings.parsing import subset
from seqsmith.settings.schema import Columns, TrainSettings

FEWEST_PAIRS = 10


@dataclass(frozen=True)
class Splits:
    train: Spool
    valid: list[Pair]
    test: list[Pair]
    digests: dict[str, str | None]


def sort_arguments(
    data: dict[str, Data | None], config: str | os.PathLike[str] | None, given: dict[str, Any]
) -> tuple[TrainSettings, dict[str, Data]]:
    """The settings, which name the files among `data`, and those splits that were given as rows instead."""
    files = {name: as_files(split) or [] for name, split in data.items() if split is not None}
    in_memory = {name: split for name, split in data.items() if split is not None and not files[name]}
    return with_config(Path(config) if config else None, given | files), in_memory


def read_splits(settings: TrainSettings, in_memory: dict[str, Data], scratch: Path, notify: Notify) -> Splits:
    """`in_memory` holds those of data, valid and test that were given as rows rather than as files."""
    given = {name: in_memory.get(name, getattr(settings, name) or None) for name in ("data", "valid", "test")}
    if given["data"] is None:
        fix = "Give a table or two line-aligned files, as in `seqsmith train pairs.tsv`."
        if taken := [name for name in ("valid", "test") if len(getattr(settings, name)) == 2]:
            fix = f"--{taken[0]} took both names after it: put the training data first."
        raise UserError("no-data", "No training data was given.", fix)
    reader = PairReader(given["data"], subset(Columns, settings))
    train = Spool(reader, scratch / "spool")
    for finding in reader.notices + reader.tally.findings():
        notify(finding)
    if len(train) < FEWEST_PAIRS:
        message = f"There {'is' if len(train) == 1 else 'are'} only {counted(len(train), 'pair')} in {reader.name}."
        raise UserError("too-few-pairs", message, f"Training needs {FEWEST_PAIRS} at the very least.")

    def others(name: str) -> list[Pair]:
        columns = Columns(header=settings.header)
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
    for finding in reader.tally.findings():
        notify(finding)
    return pairs


def store_pairs(file: Path, pairs: list[Pair]) -> None:
    file.write_bytes("".join(json_text(pair.as_record()) + "\n" for pair in pairs).encode())


def stored_pairs(file: Path) -> list[Pair]:
    return [Pair.from_record(json.loads(line)) for line in file.read_bytes().splitlines()]
