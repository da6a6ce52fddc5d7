"""How well the models' shares agree with people's responses."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from seqsmith.analyses.ranking import Option
from seqsmith.analyses.snapshots import Stage
from seqsmith.display.plots import Plot, Series
from seqsmith.findings import UserError
from seqsmith.metrics.association import correlation, pearson, spearman

_FEWEST_RESPONSES = 3


class Agreement:
    def __init__(self, options: Sequence[Option], shares: Mapping[Stage, Sequence[np.ndarray]]) -> None:
        """`shares` has those of each seed. Their mean is set against the responses."""
        places = [at for at, option in enumerate(options) if option.response is not None]
        if len(places) < _FEWEST_RESPONSES:
            raise UserError("too-few-pairs", "A correlation needs three responses at least.", "Check --response.")
        self._options, self._responses = (
            [options[at] for at in places],
            np.array([options[at].response for at in places]),
        )
        # A step that only some seeds kept, as their best, would put a kink in the curve.
        most = {run: max(len(each) for (own, _), each in shares.items() if own == run) for run, _ in shares}
        shares = {stage: each for stage, each in shares.items() if len(each) == most[stage[0]]}
        self._shares = {stage: np.mean(each, axis=0)[places] for stage, each in shares.items()}
        columns = np.array([option.column for option in self._options])
        self._rows_of = {name: np.flatnonzero(columns == name) for name in dict.fromkeys(columns.tolist())}
        self.correlations = [row for stage, each in shares.items() for row in self._correlations(stage, len(each))]

    def plots(self) -> list[Plot]:
        """For each run, the responses against its last shares; and how the agreement grew, if there are steps."""
        plots, curves, overall = [], [], [each for each in self.correlations if each["column"] is None]
        for run in dict.fromkeys(each["run"] for each in overall):
            stages = sorted((each for each in overall if each["run"] == run), key=lambda each: each["step"] or 0)
            plots.append(self._scatter(stages[-1]))
            if len(stages) > 1:
                values = ([each[name] for each in stages] for name in ("step", "spearman", "spearman_interval"))
                curves.append(Series(run, *values))
        return plots + [Plot("In the course of training", "step", "Spearman", curves)] * bool(curves)

    def _correlations(self, stage: Stage, models: int) -> Iterator[dict[str, Any]]:
        """Each column is also taken alone, since a mere liking for one kind of form would correlate over them all."""
        alone = self._rows_of.items() if len(self._rows_of) > 1 else ()
        for column, rows in ((None, np.arange(len(self._options))), *alone):
            if len(rows) < _FEWEST_RESPONSES:
                continue
            found = {"run": stage[0], "step": stage[1], "column": column, "models": models, "responses": len(rows)}
            stimuli = [self._options[row].given.pair[:3] for row in rows]
            for kind in (spearman, pearson):
                value, *interval = correlation(kind, self._shares[stage][rows], self._responses[rows], stimuli)
                found |= {kind.__name__: value, f"{kind.__name__}_interval": interval}
            yield found

    def _scatter(self, found: dict[str, Any]) -> Plot:
        shares = self._shares[found["run"], found["step"]]
        points = [Series(name, [*shares[rows]], [*self._responses[rows]]) for name, rows in self._rows_of.items()]
        step = f", step {found['step']:,}" if found["step"] else ""
        value = "" if found["spearman"] is None else f": Spearman {found['spearman']:.2f}"
        return Plot(found["run"] + step + value, "the model's share", "response", points, joined=False)
