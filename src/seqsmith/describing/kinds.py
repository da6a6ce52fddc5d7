"""The paragraph for each kind of run, sentence by sentence."""

from collections import Counter
from collections.abc import Callable, Iterator

from seqsmith.describing.data import data_sentences
from seqsmith.describing.effort import budget_sentences, course_sentence, ending_sentences, software_sentence
from seqsmith.describing.recipe import model_sentences, origin_in_words, was_trained_here
from seqsmith.describing.results import (
    averaging,
    choice_sentence,
    decoding_sentence,
    metric_in_words,
    metric_sentences,
    score_sentences,
    validation_rows,
)
from seqsmith.describing.studies import design_sentences, finding_sentences
from seqsmith.describing.wording import Runs, duration, listed, span
from seqsmith.findings import UserError, counted, damaged
from seqsmith.models.registry import open_run
from seqsmith.runs.checkpoints import no_checkpoint_yet
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import find_model
from seqsmith.runs.record import BEST, GROUP, SCRIPT, SEARCH, TRAINING, LeaderRecord
from seqsmith.settings.values import parse_duration

_STATES = {"running": "is still training", "stopped": "was stopped", "failed": "failed", "lost": "was cut short"}


def sentences(folder: RunFolder) -> Iterator[str]:
    if (kind := folder.kind()) not in _KINDS:
        what = "ran a script, and seqsmith does not know what that did" if kind == SCRIPT else "is an export"
        raise UserError("no-checkpoint", f"{folder.name} {what}.", "Describe a run that seqsmith trained.")
    if state := _STATES.get(folder.status()):
        yield f"This run is unfinished: it {state}, and what follows holds for what it has saved."
    yield from _KINDS[kind](folder)


def _single(folder: RunFolder) -> Iterator[str]:
    run, kept = open_run(folder), folder.checkpoints.find("best")
    record = run.training
    if record.averaged:
        yield f"The weights were the mean of those at {listed(map(origin_in_words, record.averaged))}."
        if len({origin.id for origin in record.averaged}) > 1:
            yield "The data and the training that follow are those of the first of these runs."
    elif record.made_by and record.parent:
        yield f"The weights were imported from {origin_in_words(record.parent)}."
    yield from _setup([run])
    if not record.made_by:
        yield from budget_sentences(run.settings, record)
        yield from ending_sentences(run)
        yield course_sentence([run])
        yield choice_sentence([kept])
    yield decoding_sentence(run)
    yield from score_sentences(validation_rows([run]), [kept.metrics], [record])
    yield from _closing([run])


def _group(folder: RunFolder) -> Iterator[str]:
    if folder.is_study():
        yield from _study(folder)
        return
    runs = _saved_members(folder)
    seeds, wanted = listed(str(run.settings.seed) for run in runs), len(folder.record_as(LeaderRecord).seeds)
    planned = f", of the {wanted} that were planned" * (len(runs) < wanted)
    yield f"One model was trained for each random seed ({seeds}){planned}."
    yield from _training_of_each(runs)
    kept = [run.folder.checkpoints.find("best").metrics for run in runs]
    yield from score_sentences(validation_rows(runs), kept, [run.record for run in runs])
    yield from _closing(runs)


def _study(folder: RunFolder) -> Iterator[str]:
    record, votes = folder.record_as(LeaderRecord), [each for each in folder.members() if each.kind() == BEST]
    if votes:
        opening = f"Each model was itself an ensemble, and the setup that follows is that of {votes[-1].path.name}."
        *of_vote, software = _vote(votes[-1])
        setup, closing = [opening, *of_vote], [software]
    else:
        runs = _saved_members(folder)
        setup, closing = list(_training_of_each(runs, folded=True)), list(_closing(runs))
    group_by = folder.members()[-1].trained_runs()[0].config()[0].group_by
    yield from (*design_sentences(record, group_by), *setup, *finding_sentences(record), *closing)


def _training_of_each(runs: Runs, *, folded: bool = False) -> Iterator[str]:
    yield from _setup(runs, folded=folded)
    yield from budget_sentences(runs[0].settings, runs[0].record, each=True)
    yield course_sentence(runs)
    yield choice_sentence([run.folder.checkpoints.find("best") for run in runs])
    yield decoding_sentence(runs[0])


def _search(folder: RunFolder) -> Iterator[str]:
    winner, _ = find_model(folder.path)
    if not (results := folder.search_results()):
        raise damaged(folder.search_file)
    states = Counter(trial["state"] for trial in results["trials"])
    fates = {"COMPLETE": "completed", "PRUNED": "stopped early", "FAIL": "failed"}
    outcome = listed(f"{states[state]} {fate}" for state, fate in fates.items() if states[state])
    space = listed(f"{name} ({values})" for name, values in results["space"].items())
    number = int(winner.path.name.rpartition("-")[2])
    among = "" if results["best"]["number"] == number else " among those in this folder"
    yield (
        f"A search with Optuna [@akiba2019optuna] varied {space} over {counted(states.total(), 'trial')} ({outcome}), "
        "of which the first had seqsmith's automatic settings."
    )
    metric = metric_in_words(results["metric"])
    yield (
        f"What follows is {winner.path.name}, which had the best validation {metric}{among}; "
        "since it was chosen on those rows, its validation scores are optimistic."
    )
    yield from _single(winner)


def _vote(folder: RunFolder) -> Iterator[str]:
    record, runs = folder.record_as(LeaderRecord), _saved_members(folder)
    voting = [each.path.name for each in folder.trained_runs()]
    voters = [run for run in runs if run.folder.path.name in voting]
    kept = [run.folder.checkpoints.find("last") for run in voters]
    yield f"The system was an ensemble, for which {counted(len(runs), 'model')} had been trained."
    yield from _setup(runs, folded=record.folded)
    settings = folder.config()[0]
    yield from budget_sentences(settings.model_copy(update={"time": None}), record, each=True)
    if settings.time:
        yield f"The models shared a budget of {duration([parse_duration(settings.time)])}."
    yield course_sentence(runs)
    if len(voters) < len(runs):
        yield f"The vote left out {len(runs) - len(voters)} of them, for validation scores far behind the best."
    yield f"The vote used each model's last checkpoint; {averaging(kept)}."
    yield decoding_sentence(voters[0])
    if len({(run.family, bool(run.settings.backwards)) for run in voters}) > 1:
        yield "One model of each kind and direction proposed outputs, and the highest mean log-probability won."
    elif len(voters) > 1:
        yield "The models' probabilities were averaged at each token."
    if record.folded:
        yield "No validation row was new to all the models, so each was scored alone, on the rows that it held out."
        yield from score_sentences(validation_rows(voters), [each.metrics for each in kept], [])
    own = {} if record.folded or record.status != "finished" else record.best
    yield from score_sentences(validation_rows(voters), [own], [record])
    yield from _closing(runs)


def _saved_members(folder: RunFolder) -> Runs:
    if runs := [open_run(member) for member in folder.members() if member.checkpoints.all()]:
        return runs
    raise no_checkpoint_yet(folder.name)


def _setup(runs: Runs, *, folded: bool = False) -> Iterator[str]:
    if was_trained_here(runs[0]):
        yield from data_sentences(runs, folded=folded)
    else:
        yield "The run does not record on what data or by what recipe the weights were trained."
    yield from dict.fromkeys(run.family.units_in_words(run) for run in runs)
    if size := span((facts.size for run in runs if (facts := run.training.vocabulary)), "token"):
        yield f"The {'target ' * runs[0].settings.ways.data_is_encoded}vocabulary had {size}."
    yield from model_sentences(runs)


def _closing(runs: Runs) -> Iterator[str]:
    yield from metric_sentences(runs[0])
    settings, vocabulary = runs[0].settings, runs[0].training.vocabulary
    if settings.fairseq:
        yield "Training followed the flags of fairseq [@ott2019fairseq], in seqsmith's own implementation."
        if settings.label_smoothing and vocabulary:
            # fairseq spreads it over the wrong tokens alone, and we over all.
            theirs = settings.label_smoothing * (1 - 1 / vocabulary.size)
            yield f"As fairseq counts it, the label smoothing was {theirs:.3g}."
    yield software_sentence(runs)


_KINDS: dict[str, Callable[[RunFolder], Iterator[str]]] = {
    TRAINING: _single,
    GROUP: _group,
    SEARCH: _search,
    BEST: _vote,
}
