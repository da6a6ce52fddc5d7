"""Two line-aligned files as one table."""

import os
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path

from seqsmith.data.readers.formats.registry import FORMATS
from seqsmith.data.readers.lines import name_of, read_lines
from seqsmith.data.readers.tables import Table, open_table
from seqsmith.findings import Notify, UserError, counted
from seqsmith.settings.schema import Columns


def side_name(file: Path) -> str:
    return Path(file.name.removesuffix(".gz")).suffix.lstrip(".")


def in_asked_order(files: list[Path], columns: Columns) -> list[Path]:
    """--source and --target may name the two files by their suffixes."""
    source, target = map(side_name, files)
    return files[::-1] if source != target and (columns.source == target or columns.target == [source]) else files


def aligned_table(files: list[Path], columns: Columns, notify: Notify) -> Table:
    source, target = map(name_of, files)
    if columns.features and (absent := [file for file in files if not os.path.lexists(file)]):
        fix = "Check the path. --features takes one column, so join several into one, as in ACC;SG."
        raise UserError("unreadable-file", f"There is no file {name_of(absent[0])}.", fix)
    # A pipe can be read only once; files are checked before any pair is used.
    if all(map(os.path.isfile, files)):
        formats = {open_table(file, columns, lambda _: None).format for file in files}
        if "lines" not in formats or any(FORMATS[name].read for name in formats):
            message = f"{source} and {target} are both tables, not the two sides of one set."
            fix = f"To train on both, write --mix {target}. To validate on the second, write --valid {target}."
            raise UserError("two-tables", message, fix)
        for _ in _aligned_rows(files, columns, lambda _: None):
            pass
    if (
        columns.source not in (None, side_name(files[0]))
        or columns.target not in ([], [side_name(files[1])])
        or columns.features
        or columns.template
    ):
        message = f"{source} and {target} are read line by line, so they have no columns."
        raise UserError("missing-column", message, "Leave out --source, --target, --template and --features.")
    rows = enumerate(_aligned_rows(files, columns, notify), 1)
    return Table(f"{source} and {target}", "aligned", islice(rows, columns.skip_rows, None))


def _aligned_rows(files: list[Path], columns: Columns, notify: Notify) -> Iterator[list[str]]:
    # Lines are counted up to the last that holds text, so blank ones at the very end are no mismatch.
    counts, lone_blank, same_length = [0, 0], None, True
    for number, row in enumerate(zip_longest(*(read_lines(file, columns.encoding, notify) for file in files)), 1):
        filled = [bool(line and line.strip()) for line in row]
        counts = [number if has_text else count for has_text, count in zip(filled, counts, strict=True)]
        same_length = None not in row
        if same_length:
            lone_blank = lone_blank or (number if filled[0] != filled[1] else None)
            yield list(row)
    if 0 in counts:
        raise UserError("empty-file", f"{name_of(files[counts.index(0)])} is empty.", "Check the path.")
    if counts[0] != counts[1] and not same_length:
        sizes = [f"{name_of(file)} has {counted(count, 'line')}" for file, count in zip(files, counts, strict=True)]
        hint = f" Line {lone_blank:,} is blank in only one of them: start there." if lone_blank else ""
        fix = f"Each line of one file must match the same line of the other.{hint}"
        raise UserError("unequal-lines", f"{sizes[0]} but {sizes[1]}.", fix)
