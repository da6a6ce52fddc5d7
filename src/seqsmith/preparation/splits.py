"""Read a run's three splits."""

from pathlib import Path

from seqsmith.data.pairs import Data, Pair
from seqsmith.data.readers.reader import PairReader
from seqsmith.data.spool import Spool, digest_of
from seqsmith.findings import Notify, UserError, counted
from seqsmith.preparation.encoding import Splits, TextSplits
from seqsmith.preparation.fairseq_data import BinarySplits
from seqsmith.settings.parsing import subset
from seqsmith.settings.schema import Columns, Reading, TrainSettings

FEWEST_PAIRS = 10


def read_splits(settings: TrainSettings, in_memory: dict[str, Data], scratch: Path, notify: Notify) -> Splits:
    """`in_memory` holds those of data, valid and test that were given as rows rather than as files."""
    if settings.ways.data_is_encoded and settings.data:
        return BinarySplits(settings)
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
        return [] if data is None else PairReader(data, columns, reader.columns, scoring=True).read_all(notify)

    valid, test = others("valid"), others("test")
    digests = {
        "data": train.digest,
        "valid": digest_of(valid) if valid else None,
        "test": digest_of(test) if test else None,
    }
    return TextSplits(train, valid or train.hold_out(), test, digests)
