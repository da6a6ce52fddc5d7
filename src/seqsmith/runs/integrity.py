"""The files of a run that never change, and whether they are still as they were."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seqsmith.findings import damaged
from seqsmith.runs.checkpoints import checksum
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.record import RunRecord, TrainingRecord


def checksums_of(folder: RunFolder, *, leaving_out: Path | None = None) -> dict[str, str]:
    files = [file for part in (folder.tokenizer, folder.model, folder.data) for file in sorted(part.glob("[!.]*"))]
    kept = [file for file in files if file.is_file() and file != leaving_out]
    return {file.relative_to(folder.path).as_posix(): checksum(file) for file in kept}


@contextmanager
def changing_files(folder: RunFolder) -> Iterator[None]:
    """For the run's owner. Meanwhile it has no checksums, so that a crash leaves none that are wrong."""
    with folder.editing(RunRecord) as record:
        record.checksums = {}
    yield
    with folder.editing(RunRecord) as record:
        record.checksums = checksums_of(folder, leaving_out=folder.start_weights)


def require_intact(folder: RunFolder, record: RunRecord, *parts: Path) -> None:
    """`parts` are the files or folders that are about to be used."""
    for name, expected in record.checksums.items():
        file = folder.path / name
        if {file, file.parent} & {*parts} and not (file.is_file() and checksum(file) == expected):
            raise damaged(file)
    if isinstance(record, TrainingRecord) and not record.checksums:  # as in the first release's runs
        for file, rows in ((folder.valid_file, record.rows.valid), (folder.test_file, record.rows.test)):
            if rows and {file, file.parent} & {*parts} and _lines_in(file) != rows:
                raise damaged(file)


def _lines_in(file: Path) -> int:
    try:
        return file.read_bytes().count(b"\n")
    except OSError:
        return 0
