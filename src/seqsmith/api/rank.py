"""Rank the candidates of a sheet of stimuli, with every seed and checkpoint, and set them beside people's responses."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from seqsmith.analyses.ranking import Option, options_of, weighed
from seqsmith.analyses.snapshots import snapshots
from seqsmith.data.pairs import Data, as_files
from seqsmith.data.readers.inputs import read_inputs
from seqsmith.display.plots import Plot, PlotFile, Series
from seqsmith.display.reporter import Reporter
from seqsmith.findings import UserError
from seqsmith.metrics.association import correlation, pearson, spearman
from seqsmith.outputs.cells import beside
from seqsmith.outputs.files import OutputFile
from seqsmith.outputs.tables import TableFile
from seqsmith.runs.home import spread_out
from seqsmith.settings.field_types import listed
from seqsmith.settings.parsing import parse_groups
from seqsmith.settings.schema import Columns, Machine

_FEWEST_RESPONSES = 3
Stage = tuple[str, int | None]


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
    rows, options, shares = list[dict[str, Any]](), list[Option](), defaultdict[Stage, list[np.ndarray]](list)
    with Reporter(quiet=quiet) as reporter:
        for snapshot in snapshots(spread_out(runs), Machine(**machine), reporter):
            if not options:
                also = dict.fromkeys(candidates, "--candidate") | dict.fromkeys(responses, "--response")
                inputs = read_inputs(data, Columns(**columns), snapshot.model.known, reporter.notice, also=also)
                options = options_of(list(inputs), candidates, responses)
            totals, own = weighed(snapshot.model, options)
            shares[snapshot.stage].append(own)
            for option, total, share in zip(options, totals.tolist(), own.tolist(), strict=True):
                numbers = {"log_probability": round(total, 6), "share": float(f"{share:.6g}")}
                more = {"column": option.column} if len(candidates) > 1 else {}
                rows.append(beside(option.given.cells, snapshot.columns | {"candidate": option.text} | numbers | more))
        correlations = [_correlations(stage, each, options) for stage, each in shares.items()] if responses else []
        if table:
            table.write(rows, reporter.notice)
        if picture:
            picture.write(_plots(shares, options, correlations), reporter.notice)
    return {"rows": rows, "correlations": correlations}


def _answered(shares: Sequence[np.ndarray], options: Sequence[Option]) -> tuple[list[Option], np.ndarray, np.ndarray]:
    """The options that have a response, with the mean share over the seeds, and that response."""
    places = [at for at, option in enumerate(options) if option.response is not None]
    if len(places) < _FEWEST_RESPONSES:
        raise UserError("too-few-pairs", "A correlation needs three responses at least.", "Check --response.")
    return (
        [options[at] for at in places],
        np.mean(shares, axis=0)[places],
        np.array([options[at].response for at in places]),
    )


def _correlations(stage: Stage, shares: Sequence[np.ndarray], options: Sequence[Option]) -> dict[str, Any]:
    answered, ours, theirs = _answered(shares, options)
    found: dict[str, Any] = {"run": stage[0], "step": stage[1], "models": len(shares), "responses": len(answered)}
    for kind in (spearman, pearson):
        value, *interval = correlation(kind, ours, theirs, [each.given.pair[:3] for each in answered])
        found |= {kind.__name__: value, f"{kind.__name__}_interval": interval}
    return found


def _plots(shares: dict[Stage, list[np.ndarray]], options: Sequence[Option], found: list[dict[str, Any]]) -> list[Plot]:
    plots, curves = [], []
    for run in dict.fromkeys(each["run"] for each in found):
        stages = sorted((each for each in found if each["run"] == run), key=lambda each: each["step"] or 0)
        plots.append(_scatter(stages[-1], *_answered(shares[run, stages[-1]["step"]], options)))
        if len(stages) > 1:
            values = [[each[name] for each in stages] for name in ("step", "spearman", "spearman_interval")]
            curves.append(Series(run, *values))
    return plots + [Plot("In the course of training", "step", "Spearman", curves)] * bool(curves)


def _scatter(found: dict[str, Any], answered: Sequence[Option], ours: np.ndarray, theirs: np.ndarray) -> Plot:
    columns = np.array([each.column for each in answered])
    points = [
        Series(name, ours[columns == name].tolist(), theirs[columns == name].tolist())
        for name in dict.fromkeys(columns.tolist())
    ]
    step = f", step {found['step']:,}" if found["step"] else ""
    value = "" if found["spearman"] is None else f": Spearman {found['spearman']:.2f}"
    return Plot(found["run"] + step + value, "the model's share", "response", points, joined=False)
