"""List the rows of a data set that are probably wrong, and write the others."""

import os
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from seqsmith.auditing import relations, shapes, symbols
from seqsmith.auditing.suspects import Doubt, worst_first
from seqsmith.data.given import held_out_sets, names_and_rows, training_sets
from seqsmith.data.pairs import Data
from seqsmith.data.readers.formats.registry import declared_format
from seqsmith.data.readers.reader import Row
from seqsmith.data.sets import DataSets
from seqsmith.display.reporter import Reporter
from seqsmith.findings import UserError, counted
from seqsmith.outputs.files import File, OutputFile
from seqsmith.outputs.tables import TableFile
from seqsmith.settings.parsing import parse, subset
from seqsmith.settings.schema import Auditing, Columns, Machine, Mixing

COLUMNS = ("file", "line", "source", "target", "reason")


def audit(
    data: Data | None = None,
    *,
    valid: Data | None = None,
    test: Data | None = None,
    out: str | os.PathLike[str] | None = None,
    clean: str | os.PathLike[str] | None = None,
    quiet: bool = False,
    **settings: Any,
) -> list[dict[str, Any]]:
    """What `seqsmith audit --json` prints: the suspect rows, worst first. Keywords are that command's flags."""
    with Reporter(quiet=quiet) as reporter:
        return audit_from(
            time.monotonic(), {"data": data, "valid": valid, "test": test}, out, clean, settings, reporter
        )


def audit_from(
    started: float,
    data: dict[str, Any],
    out: File | None,
    clean: File | None,
    given: dict[str, Any],
    reporter: Reporter,
) -> list[dict[str, Any]]:
    names, in_memory = names_and_rows(data | {"mix": given.get("mix")})
    settings = parse(Auditing, given | names)
    if not settings.time and (settings.device or settings.precision):
        raise UserError("bad-setting", "--device and --precision have no effect without models.", "Add --time.")
    inputs = settings.all_files
    table = TableFile(OutputFile(out, inputs)) if out else None
    rest = _clean_file(OutputFile(clean, inputs, [table.output] if table else [])) if clean else None

    sets = DataSets(training_sets(settings, in_memory), subset(Columns, settings), subset(Mixing, settings))
    rows = list(sets.rows())
    for finding in sets.findings:
        reporter.notice(finding)
    pairs, several = [row.pair for row in rows], len(sets.names) > 1
    # Forms of one lemma are no conflict, even if --features does not name their tags.
    tagged = [row.pair._replace(features=row.pair.features + row.unused_tags) for row in rows]
    held_out = [
        each
        for split in ("valid", "test")
        for each in sets.held_out(held_out_sets(split, settings, in_memory, several=several), reporter.notice)
    ]
    doubts = [
        *relations.repeats(tagged, lambda at: sets.place(rows[at].number)),
        *relations.leaks(pairs, held_out),
        *_in_each_set(rows),
    ]
    if settings.time:
        from seqsmith.auditing.judges import judged
        from seqsmith.data.spool import Spool
        from seqsmith.preparation.prepare import scratch_folder

        with scratch_folder() as scratch:
            spool = Spool(sets, scratch / "spool", rows)
            doubts += judged(spool, settings.time, subset(Machine, settings), started, scratch, reporter)

    suspects = worst_first(doubts)
    records = [_record(sets, rows[each.row], each.reason) for each in suspects]
    reporter.say(f"{len(suspects):,} of {counted(len(rows), 'pair')} {'is' if len(suspects) == 1 else 'are'} suspect.")
    if table:
        table.write(records, reporter.notice, columns=COLUMNS)
    if rest:
        _write_rest(rest, rows, {rows[each.row].number for each in suspects}, reporter)
    return records


def _clean_file(output: OutputFile) -> TableFile:
    """A name such as clean.txt gets tabs, but one such as clean.tmx promises what cannot be written."""
    return TableFile(output, otherwise=None if declared_format(output.path) else ".tsv", verbatim=True)


def _in_each_set(rows: Sequence[Row]) -> Iterator[Doubt]:
    """What is odd in one language is usual in another."""
    members = defaultdict(list)
    for at, row in enumerate(rows):
        members[row.pair.data_set].append(at)
    for own in members.values():
        pairs = [rows[at].pair for at in own]
        for rule in (shapes.swapped_sides, shapes.markup, shapes.copies, shapes.odd_lengths, symbols.odd_symbols):
            yield from (replace(doubt, row=own[doubt.row]) for doubt in rule(pairs))


def _record(sets: DataSets, row: Row, reason: str) -> dict[str, Any]:
    table, line = sets.locate(row.number)
    return dict(zip(COLUMNS, (table.name, line, row.pair.source, row.pair.target, reason), strict=True))


def _write_rest(file: TableFile, rows: Sequence[Row], suspect: set[int], reporter: Reporter) -> None:
    """With the user's own columns, unless they differ from file to file, or are lists that a cell cannot hold."""
    kept = list({(row.number, id(row.raw)): row for row in rows if row.number not in suspect}.values())
    layouts, cells = {id(row.reader): row.reader.layout for row in rows}.values(), [row.cells for row in kept]
    has_lists = any(isinstance(cell, list | tuple) for each in cells for cell in each.values())
    is_uniform = len({tuple(each.names) for each in layouts}) == 1
    header = not is_uniform or rows[0].reader.layout.named
    if file.suffix != ".jsonl" and (has_lists or not is_uniform):
        pairs = (row.pair for row in rows if row.number not in suspect)
        header, cells = True, [each for pair in pairs for each in pair.as_rows()]
    file.write(cells, reporter.notice, header=header)
    reporter.say(f"Wrote the other {counted(len(cells), 'row')} to {file.output.path}.")
