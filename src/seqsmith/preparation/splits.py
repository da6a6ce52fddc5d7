"""Read a run's three splits."""

from contextlib import suppress
from pathlib import Path

from seqsmith.data.given import InMemory, held_out_sets, training_sets
from seqsmith.data.pairs import Pair
from seqsmith.data.readers.known import EDITION, KnownColumns
from seqsmith.data.sets import DataSets
from seqsmith.data.spool import Spool, digest_of
from seqsmith.findings import Notify, UserError, counted
from seqsmith.preparation.encoding import Splits, TextSplits
from seqsmith.preparation.fairseq_data import BinarySplits
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.record import TrainingRecord
from seqsmith.settings.parsing import subset
from seqsmith.settings.schema import Columns, Mixing, TrainSettings

FEWEST_PAIRS = 10


def read_splits(
    settings: TrainSettings, in_memory: InMemory, scratch: Path, notify: Notify, *, whole: bool = False
) -> Splits:
    """If `whole`, no row is held out, and each keeps its cells."""
    if settings.ways.data_is_encoded and settings.data:
        return BinarySplits(settings)
    columns, edition = _way_of_reading(settings)
    sets = DataSets(training_sets(settings, in_memory), columns, subset(Mixing, settings), edition)
    train = Spool(sets, scratch / "spool", list(sets.rows()) if whole else ())
    for finding in sets.findings:
        notify(finding)
    if len(train) < FEWEST_PAIRS:
        message = f"There {'is' if len(train) == 1 else 'are'} only {counted(len(train), 'pair')} in {sets.name}."
        raise UserError("too-few-pairs", message, f"Training needs {FEWEST_PAIRS} at the very least.")

    def held_out(split: str) -> list[Pair]:
        given = held_out_sets(split, settings, in_memory, several=len(sets.names) > 1)
        return [pair for pair, _ in sets.held_out(given, notify)]

    valid, test = held_out("valid"), held_out("test")
    digests = {
        "data": train.digest,
        "valid": digest_of(valid) if valid else None,
        "test": digest_of(test) if test else None,
    }
    return TextSplits(train, valid if whole else with_held_out(valid, train, settings), test, digests)


def with_held_out(given: list[Pair], train: Spool, settings: Mixing) -> list[Pair]:
    """All the validation rows. A tagged set is a task of its own, which the others' rows cannot speak for."""
    if given and not settings.tag_by_file:
        return given
    return given + train.hold_out(but={pair.data_set for pair in given})


def _way_of_reading(settings: TrainSettings) -> tuple[Columns, int]:
    """A command that is typed again reads as its run did, even if the rules have changed since."""
    columns = subset(Columns, settings)
    with suppress(UserError):
        if settings.out and (folder := RunFolder(Path(settings.out).expanduser())).exists():
            run = folder.trained_runs()[0]
            if (known := KnownColumns(**run.record_as(TrainingRecord).columns)).edition < EDITION:
                automatic = set(run.config()[1]) & Columns.model_fields.keys() - columns.model_fields_set
                return columns.model_copy(update=known.model_dump(include=automatic)), known.edition
    return columns, EDITION
