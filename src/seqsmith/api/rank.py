"""Rank the candidates of a sheet of stimuli, with every seed and checkpoint, and set them beside people's responses."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from seqsmith.analyses.ranking import options_of, weighed
from seqsmith.analyses.responses import Agreement, Weighing
from seqsmith.analyses.snapshots import Sheet, Stage, snapshots
from seqsmith.data.pairs import Data, as_files
from seqsmith.display.plots import PlotFile
from seqsmith.display.reporter import Reporter
from seqsmith.findings import UserError
from seqsmith.outputs.cells import beside
from seqsmith.outputs.files import OutputFile
from seqsmith.outputs.tables import TableFile
from seqsmith.runs.home import spread_out
from seqsmith.settings.field_types import listed
from seqsmith.settings.parsing import parse_groups
from seqsmith.settings.schema import Columns, Machine


def rank(
    *runs: str | os.PathLike[str],
    data: Data,
    candidate: str | int | Sequence[str | int],
    response: str | int | Sequence[str | int] = (),
    out: str | os.PathLike[str] | None = None,
    plot: str | os.PathLike[str] | None = None,
    quiet: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """What `seqsmith rank --json` prints: `rows`, and with a `response`, `correlations`."""
    columns, machine = parse_groups(settings, Columns, Machine)
    candidates, responses = ([str(each) for each in listed(given)] for given in (candidate, response))
    if not candidates or len(responses) not in (0, 1, len(candidates)) or (plot and not responses):
        fix = "Give --candidate for each column of candidates. Give --response once, or once for each; --plot needs it."
        raise UserError("bad-setting", "The columns of candidates and of responses do not match.", fix)
    table = TableFile(OutputFile(out, as_files(data) or ())) if out else None
    picture = PlotFile(plot, as_files(data) or ()) if plot else None
    rows, weighings = list[dict[str, Any]](), defaultdict[Stage, list[Weighing]](list)
    also = dict.fromkeys(candidates, "--candidate") | dict.fromkeys(responses, "--response")
    with Reporter(quiet=quiet) as reporter:
        sheet = Sheet(data, Columns(**columns), also, reporter.notice)
        for snapshot in snapshots(spread_out(runs), Machine(**machine), reporter):
            options = options_of(sheet.inputs_of(snapshot.model), candidates, responses)
            totals, shares = weighed(snapshot.model, options)
            weighings[snapshot.stage].append(Weighing(options, totals, shares))
            for option, total, share in zip(options, totals.tolist(), shares.tolist(), strict=True):
                numbers = {"log_probability": round(total, 6), "share": float(f"{share:.6g}")}
                more = {"column": option.column} if len(candidates) > 1 else {}
                rows.append(beside(option.given.cells, snapshot.columns | {"candidate": option.text} | numbers | more))
        agreement = Agreement(weighings, reporter.notice) if responses else None
        if table:
            table.write(rows, reporter.notice)
        if picture and agreement:
            picture.write(agreement.plots(), reporter.notice)
    return {"rows": rows, "correlations": agreement.correlations if agreement else []}
