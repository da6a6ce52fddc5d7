"""Which weights were kept, how they decode, and what they scored."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean, stdev
from typing import Any

from seqsmith.describing.wording import Runs, listed, span
from seqsmith.display.text import metric_value
from seqsmith.findings import counted
from seqsmith.metrics.own import is_own, score_name
from seqsmith.models.family import StoredRun
from seqsmith.runs.checkpoints import Checkpoint
from seqsmith.runs.record import RunRecord, SetScores

Scores = Mapping[str, Any]

_SACREBLEU = "by sacreBLEU [@post2018call]"
# Each one's name in a sentence, and what follows its value. Any other metric goes by its own name.
_METRICS = {
    "accuracy": ("accuracy", "% of whole outputs"),
    "ser": ("symbol error rate", "%"),
    "bleu": ("BLEU [@papineni2002bleu]", f" {_SACREBLEU}"),
    "bleu-ko": ("BLEU [@papineni2002bleu] over Korean morphemes", f" {_SACREBLEU} with MeCab-ko"),
    "chrf": ("chrF [@popovic2015chrf]", f" {_SACREBLEU}"),
    **{f"rouge{kind}": (f"ROUGE-{kind} [@lin2004rouge]", "") for kind in "12L"},
    "loss": ("loss", " nats a token"),
    "objective": ("objective (the loss with any smoothing)", " nats a token"),
}
_ROUGE_UNITS = {"word": "words", "stem": "English stems", "morpheme": "Korean morphemes"}


def metric_in_words(name: str) -> str:
    return _METRICS.get(name, (name, ""))[0]


def choice_sentence(kept: Sequence[Checkpoint]) -> str:
    step, each = span(one.step for one in kept), " of each model" * (len(kept) > 1)
    rule = f"The last checkpoint{each} was used"
    if all(one.merit for one in kept):
        # The metric that selects comes first.
        rule = f"The checkpoint{each} with the best validation {metric_in_words(next(iter(kept[0].metrics)))} was used"
    return f"{rule}, from step {step}; {averaging(kept)}."


def averaging(kept: Sequence[Checkpoint]) -> str:
    if not (count := sum(one.averaged for one in kept)):
        return f"{'their' if len(kept) > 1 else 'its'} weights were not averaged"
    who = f"{count} of the {len(kept)}" if len(kept) > 1 else "it"
    return f"{who} held a running average of the weights over about the last tenth of the steps"


def decoding_sentence(run: StoredRun) -> str:
    settings = run.settings
    rules = ["greedy search"]
    if settings.beam > 1:
        power = f" to the power {settings.length_penalty:g}" * (settings.length_penalty != 1)
        ranking = f"log-probabilities divided by the length{power}" if settings.length_penalty else "no length penalty"
        rules = [f"beam search of width {settings.beam}", ranking]
    if settings.no_repeat_ngram:
        rules.append(f"no repeated run of {counted(settings.no_repeat_ngram, 'token')}")
    if settings.repetition_penalty > 1:
        rules.append(f"a repetition penalty of {settings.repetition_penalty:g}")
    if settings.min_length:
        rules.append(f"at least {counted(settings.min_length, 'token')} an output")
    if settings.max_length:
        rules.append(f"at most {counted(settings.max_length, 'token')} an output")
    return f"Decoding was set to {rules[0]}{', with ' * (len(rules) > 1)}{listed(rules[1:])}."


def validation_rows(runs: Runs) -> str:
    held = [run.training.rows.valid for run in runs]
    scored = [run.training.rows.validated(run.settings.valid_rows) for run in runs]
    return f"{'a fixed random sample of ' * (scored != held)}{span(scored, 'validation row')}"


def score_sentences(rows: str, valid: Sequence[Scores], records: Sequence[RunRecord]) -> Iterator[str]:
    """Of one model, or the mean of several. Until a run ends, its record may hold the scores of an earlier end."""
    ended = [record for record in records if record.status == "finished"]
    if scored := list(filter(None, valid)):
        yield _scores(rows, scored)
        if len(records) == len(ended) == 1:
            # An average's record has its first run's scores by set.
            yield from _beside(ended[0].baseline, {} if ended[0].made_by else ended[0].sets)
    if tests := [record.test for record in ended if record.test]:
        yield _scores(span((test.examples for test in tests), "test row"), [test.metrics for test in tests])
        if len(tests) == 1:
            yield from _beside(tests[0].baseline, tests[0].sets)
        for signature in filter(None, map(tests[0].signatures.get, ("bleu", "bleu-ko"))):
            yield f"The signature of the test's BLEU was {signature}."


def metric_sentences(run: StoredRun) -> Iterator[str]:
    if any(name.startswith("rouge") and not is_own(name) for name in run.settings.metric):
        yield f"ROUGE counted {_ROUGE_UNITS[run.settings.rouge_units]}, in seqsmith's own implementation."
    for metric in filter(is_own, run.settings.metric):
        yield f"The metric {score_name(metric)} was our own function, for which higher is better."


def _scores(rows: str, each: Sequence[Scores]) -> str:
    values = listed(score_in_words(name, [scores.get(name) for scores in each]) for name in each[0])
    of_several = f", as the mean ± standard deviation of {len(each)} models" * (len(each) > 1)
    return f"On {rows}{of_several}, {values}."


def score_in_words(name: str, values: Sequence[Any]) -> str:
    title, unit = _METRICS.get(name, (name, ""))
    if None in values:
        return f"{title} was not finite"
    shown_as = "loss" if name == "objective" else name
    spread = f" ± {metric_value(shown_as, stdev(values))}" if len(values) > 1 else ""
    return f"{title} was {metric_value(shown_as, fmean(values))}{spread}{unit}"


def _beside(baseline: Scores | None, sets: SetScores) -> Iterator[str]:
    """In the first metric alone."""
    if sets:
        name = next(iter(next(iter(sets.values()))["metrics"]))
        parts = (f"{metric_value(name, own['metrics'][name])} for {title}" for title, own in sets.items())
        yield f"By data set, {metric_in_words(name)} was {listed(parts)}."
    if baseline:
        name, value = next(iter(baseline["metrics"].items()))
        yield f"For a trivial baseline ({baseline['name']}), {score_in_words(name, [value])}."
