"""How well the models agree with people's responses."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from seqsmith.analyses.ranking import Option
from seqsmith.analyses.snapshots import Stage
from seqsmith.display.plots import Plot, Series
from seqsmith.findings import Finding, Notify, UserError, counted, warning
from seqsmith.metrics.association import correlation, pearson, spearman
from seqsmith.metrics.scoring import comparable

_FEWEST_RESPONSES = 3


class Weighing(NamedTuple):
    """By one model."""

    options: Sequence[Option]
    log_probabilities: np.ndarray
    shares: np.ndarray


class _Points:
    """The responses, beside the mean over one stage's models. A candidate with no rival has no share to speak of."""

    def __init__(self, weighings: Sequence[Weighing]) -> None:
        options, texts = weighings[0].options, defaultdict[Hashable, set[str]](set)
        for option in options:
            texts[option.rivals].add(comparable(option.text))
        # A sheet may have a row for each person, and a candidate then stands once, with its mean response.
        first, responses = dict[Hashable, int](), defaultdict[int, list[float]](list)
        for at, option in enumerate(options):
            if option.response is not None:
                responses[first.setdefault(option.identity, at)].append(option.response)
        answered = list(responses)
        self.other_answers = list(dict.fromkeys(each.other_answer for each in options if each.other_answer))
        rivalled = [at for at in answered if len(texts[options[at].rivals]) > 1]
        if len(places := rivalled or answered) < _FEWEST_RESPONSES:
            raise UserError("too-few-pairs", "A correlation needs three responses at least.", "Check --response.")
        self.measure, self.left_out = "share" if rivalled else "log_probability", len(answered) - len(places)
        self.models, self.options = len(weighings), [options[at] for at in places]
        self.values = np.mean([each.shares if rivalled else each.log_probabilities for each in weighings], 0)[places]
        self.responses = np.array([np.mean(responses[at]) for at in places])
        columns = np.array([option.column for option in self.options])
        self.rows_of = {name: np.flatnonzero(columns == name) for name in dict.fromkeys(columns.tolist())}

    def findings(self) -> Iterator[Finding]:
        if others := self.other_answers:
            message = f"The correlation leaves out answers that are no candidate: {', '.join(map(repr, others[:8]))}."
            yield warning("rows-dropped", message, "Correct any slips, and add forms that should count as candidates.")
        if self.left_out:
            message = f"The correlation leaves out {counted(self.left_out, 'candidate')} with no rival."
            yield warning("rows-dropped", message, "Such a share is always 1. Give each input two candidates or more.")


class Agreement:
    def __init__(self, weighings: Mapping[Stage, Sequence[Weighing]], notify: Notify) -> None:
        # A step that only some seeds kept, as their best, would put a kink in the curve.
        most = {run: max(len(each) for (own, _), each in weighings.items() if own == run) for run, _ in weighings}
        self._points = {stage: _Points(each) for stage, each in weighings.items() if len(each) == most[stage[0]]}
        for finding in next(iter(self._points.values())).findings():
            notify(finding)
        self.correlations = [row for stage in self._points for row in self._correlations(stage)]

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

    def _correlations(self, stage: Stage) -> Iterator[dict[str, Any]]:
        """Each column is also taken alone, since a mere liking for one kind of form would correlate over them all."""
        points = self._points[stage]
        alone = points.rows_of.items() if len(points.rows_of) > 1 else ()
        for column, rows in ((None, np.arange(len(points.options))), *alone):
            if len(rows) < _FEWEST_RESPONSES:
                continue
            found = {"run": stage[0], "step": stage[1], "column": column, "measure": points.measure}
            found |= {"models": points.models, "responses": len(rows)}
            stimuli = [points.options[row].given.pair[:3] for row in rows]
            for kind in (spearman, pearson):
                value, *interval = correlation(kind, points.values[rows], points.responses[rows], stimuli)
                found |= {kind.__name__: value, f"{kind.__name__}_interval": interval}
            yield found

    def _scatter(self, found: dict[str, Any]) -> Plot:
        own = self._points[found["run"], found["step"]]
        series = [Series(name, [*own.values[rows]], [*own.responses[rows]]) for name, rows in own.rows_of.items()]
        step = f", step {found['step']:,}" if found["step"] else ""
        value = "" if found["spearman"] is None else f": Spearman {found['spearman']:.2f}"
        across = f"the model's {own.measure.replace('_', '-')}"
        return Plot(found["run"] + step + value, across, "response", series, joined=False)
