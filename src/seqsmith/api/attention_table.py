"""Attention over a list of words: one long table, and how groups of words differ."""

import os
from collections.abc import Iterable
from typing import Any

from seqsmith.analyses.attending import AttentionTable
from seqsmith.analyses.contrasts import contrasts, plots_of
from seqsmith.analyses.segments import NUMBERED_PARTS, parts_by
from seqsmith.analyses.snapshots import Sheet, snapshots
from seqsmith.data.pairs import Data, as_files
from seqsmith.display.plots import PlotFile
from seqsmith.display.reporter import Reporter
from seqsmith.outputs.files import File, OutputFile
from seqsmith.outputs.tables import TableFile
from seqsmith.runs.home import Reference, spread_out
from seqsmith.settings.parsing import parse_groups
from seqsmith.settings.schema import Beam, Columns, Contrast, Machine, Picture


def attention_table(
    *runs: str | os.PathLike[str],
    data: Data,
    out: str | os.PathLike[str] | None = None,
    quiet: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """The `rows` that `seqsmith attention --data` writes, and with `by`, the `contrasts`. Keywords are its flags."""
    rows, found = attention_over(spread_out(runs), data, out, settings, quiet=quiet)
    return {"rows": list(rows), "contrasts": found}


def attention_over(
    runs: list[Reference], data: Data, out: File | None, settings: dict[str, Any], *, quiet: bool = False
) -> tuple[Iterable[dict[str, Any]], list[dict[str, Any]]]:
    given, picture, search, columns, machine = parse_groups(settings, Contrast, Picture, Beam, Columns, Machine)
    wanted, forced = Contrast(**given), next(iter(columns.pop("target", ())), None)
    inputs = [*(as_files(data) or ()), *filter(None, [wanted.sum])]
    long = TableFile(OutputFile(out, inputs)) if out else None
    short = TableFile(OutputFile(wanted.summary, inputs, [long.output] if long else [])) if wanted.summary else None
    drawing = PlotFile(wanted.plot, inputs) if wanted.plot else None
    flags = {forced: "--target", wanted.at_column: "--at-column", wanted.by: "--by"}
    with Reporter(quiet=quiet) as reporter:
        parts = parts_by(wanted.sum, reporter.notice, from_end=wanted.from_end) if wanted.sum else None
        table = AttentionTable(Picture(**picture), parts, wanted.at, wanted.at_column)
        sheet = Sheet(data, Columns(**columns), {name: flag for name, flag in flags.items() if name}, reporter.notice)
        for snapshot in snapshots(runs, Machine(**machine), reporter):
            table.add(snapshot, sheet.inputs_of(snapshot.model), forced, search)
        table.tell_of_gaps(reporter.notice)
        found = contrasts(table, wanted.by) if wanted.by else []
        for file, rows in ((long, table), (short, found)):
            if file:
                file.write(rows, reporter.notice)
        if drawing:
            part = wanted.sum or "position"
            drawing.write(plots_of(found, part if part in NUMBERED_PARTS else "class"), reporter.notice)
    return table, found
