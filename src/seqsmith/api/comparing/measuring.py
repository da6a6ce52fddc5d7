"""Score runs on given data, all in one way."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

from seqsmith.api.comparing.entrants import Entrant, Scored, UntunedEntrant
from seqsmith.data.pairs import Data, Pair
from seqsmith.data.readers.known import EDITION, KnownColumns
from seqsmith.data.readers.reader import PairReader
from seqsmith.display.reporter import Reporter
from seqsmith.findings import UserError
from seqsmith.inference.loaded import LoadedModel
from seqsmith.metrics.measures import Measure
from seqsmith.metrics.own import left_out, score_name, with_own_metrics
from seqsmith.metrics.resampling import paired_test
from seqsmith.metrics.scoring import suitable_metrics
from seqsmith.metrics.table import METRICS
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import find_models, require_same_vocabulary
from seqsmith.runs.record import GROUP, ModelRecord
from seqsmith.settings.parsing import parse, parse_groups
from seqsmith.settings.schema import Columns, Decoding, Machine, Scoring


def scores_on(
    data: Data, entrants: Sequence[Entrant | UntunedEntrant], settings: dict[str, Any]
) -> tuple[list[Scored], list[Any]]:
    """And for each but the first, its paired test against the first. An untuned model goes by the first run."""
    columns, decoding, given, machine = parse_groups(with_own_metrics(settings), Columns, Decoding, Scoring, Machine)
    own = list(map(_run_of, entrants))
    runs = list(filter(None, own))
    like = runs[0] if runs else None
    readings = _readings(data, Columns(**columns), [run or like for run in own])
    scoring = _common_scoring(runs, readings[0], given)
    if (tested := score_name(scoring.metric[0])) == "loss" and runs:
        require_same_vocabulary(runs)
    scores, measures, tokens = [], list[list[Measure]](), []
    for entrant, run, pairs in zip(entrants, own, readings, strict=True):
        models = (LoadedModel(member, Machine(**machine), like=like) for member in _members(entrant))
        results = [model.evaluate_pairs(model.inputs_for(pairs, "the data"), scoring, decoding) for model in models]
        each = [result.scores.metrics for result in results]
        vocabulary = run.vocabulary_digest() if run else ""
        scores.append(Scored(each, len(pairs), "given", pairs, scoring.rouge_units, vocabulary, scoring.metric))
        measures.append([result.measures[tested] for result in results])
        tokens.append(hashlib.sha256(repr([each.symbols for each in results[0].targets]).encode()).hexdigest())
    scores = _with_vocabularies(scores, tokens)
    if tested == "loss" and len({each.vocabulary for each in scores}) > 1:
        message = "These models cut the references into different tokens, so their losses cannot be compared."
        raise UserError("not-alike", message, "Give a --metric of the outputs, such as chrf.")
    return scores, [None, *({"metric": tested, **asdict(paired_test(measures[0], other))} for other in measures[1:])]


def _run_of(entrant: Entrant | UntunedEntrant) -> RunFolder | None:
    if isinstance(entrant, UntunedEntrant):
        return None
    return entrant.folder if entrant.is_export else find_models(entrant.reference)[0][0]


def _with_vocabularies(scores: Sequence[Scored], tokens: Sequence[str]) -> list[Scored]:
    """An untuned model shares the vocabulary of any run that cut the references into the same `tokens`."""
    known = {cut: each.vocabulary for each, cut in zip(scores, tokens, strict=True) if each.vocabulary}
    return [
        replace(each, vocabulary=each.vocabulary or known.get(cut, cut))
        for each, cut in zip(scores, tokens, strict=True)
    ]


def _members(entrant: Entrant | UntunedEntrant) -> list[str]:
    if isinstance(entrant, UntunedEntrant) or entrant.folder.kind() != GROUP:
        return [entrant.reference]
    return [f"{member.path}@{entrant.selector or 'best'}" for member in entrant.folder.members()]


def _readings(data: Data, columns: Columns, runs: Sequence[RunFolder | None]) -> list[list[Pair]]:
    """Each run takes its inputs from its own columns, but all are held to the same references."""
    data = list(data) if isinstance(data, Iterator) else data
    known = [
        KnownColumns(**run.record_as(ModelRecord).columns) if run else KnownColumns(edition=EDITION) for run in runs
    ]
    readings: list[list[Pair]] = []
    for run, own in zip(runs, known, strict=True):
        if (same := known.index(own)) < len(readings):
            readings.append(readings[same])
            continue
        readings.append(PairReader(data, columns, own, scoring=True).read_all(Reporter().notice))
        if run and runs[0] and [pair.references for pair in readings[-1]] != [pair.references for pair in readings[0]]:
            message = f"{run.name} and {runs[0].name} read different references from this data."
            raise UserError("not-alike", message, "Name the columns with --source and --target.")
    return readings


def _common_scoring(runs: Sequence[RunFolder], pairs: Sequence[Pair], given: dict[str, Any]) -> Scoring:
    """Where the runs differ: the metric that stands first in our table, and the default units."""
    settings, order = [run.config()[0] for run in runs], list(METRICS).index
    stored = dict.fromkeys(name for each in settings for name in each.metric)
    for finding in left_out(() if given.get("metric") else stored):
        Reporter().notice(finding)
    ours = [[name for name in each.metric if name in METRICS] for each in settings]
    leading = sorted({name for each in ours for name in each[:1]}, key=order)
    others = sorted({name for each in ours for name in each}, key=order)
    metrics = given.get("metric") or [*leading, *others, *suitable_metrics([pair.references for pair in pairs])]
    units = {each.rouge_units for each in settings}
    shared = {"rouge_units": units.pop()} if len(units) == 1 else {}
    return parse(Scoring, shared | given | {"metric": list(dict.fromkeys(metrics))})
