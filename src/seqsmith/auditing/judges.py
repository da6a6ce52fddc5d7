"""Have each row judged by a model that did not see it. The models are thrown away."""

import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from seqsmith.auditing.suspects import Doubt, worst_first
from seqsmith.data.pairs import Pair
from seqsmith.data.spool import Spool
from seqsmith.display.reporter import Reporter
from seqsmith.experiments.best.crew import Turn, train_members
from seqsmith.experiments.best.lineup import JUDGED_AT_THE_END, as_one_process, processes_for
from seqsmith.experiments.best.members import A_TRANSDUCER, A_TRANSFORMER, needed_epochs
from seqsmith.experiments.folds import fold_numbers
from seqsmith.findings import Findings, UserError
from seqsmith.inference.loaded import LoadedModel
from seqsmith.metrics.scoring import is_right
from seqsmith.planning.words import are_words
from seqsmith.preparation.encoding import TextSplits
from seqsmith.preparation.prepare import planned_hardware, prepare
from seqsmith.preparation.splits import FEWEST_PAIRS
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.record import GROUP, LeaderRecord
from seqsmith.settings.schema import Machine, Resumable, TrainSettings
from seqsmith.settings.values import parse_duration

_MOST_ROWS_FOR_FOUR = 3000
_ROWS_TO_VALIDATE = 8
_SHARE_FOR_TRAINING, _SECONDS_TO_END = 0.93, 3.0
# A model that has learned from a few hundred rows is sure and wrong about a few in a hundred.
_MOST_DOUBTED, _LEAST_SURPRISE = 0.05, 3.0


def judged(
    spool: Spool, budget: str, machine: Machine, started: float, scratch: Path, reporter: Reporter
) -> list[Doubt]:
    """`started` is when the budget began."""
    pairs, hardware = list(spool), planned_hardware(Resumable(**machine.model_dump()), reporter.notice)
    if len(pairs) < 2 * FEWEST_PAIRS:
        raise UserError("too-few-pairs", f"Models need {2 * FEWEST_PAIRS} pairs to judge by.", "Leave --time out.")
    of_words, processes = are_words(spool.sample(5000)), processes_for(Resumable(), hardware)
    count = max(4 if of_words and len(pairs) <= _MOST_ROWS_FOR_FOUR else 2, min(processes, 8))
    folds, seconds = fold_numbers(spool.keys, count), parse_duration(budget)
    deadline = started + _SHARE_FOR_TRAINING * seconds - _SECONDS_TO_END
    each = max(1, (deadline - time.monotonic()) / math.ceil(count / processes))
    given = {"model": A_TRANSDUCER if of_words else A_TRANSFORMER, "time": f"{each:.1f}s"}
    settings = TrainSettings.model_validate(JUDGED_AT_THE_END | machine.model_dump() | given | {"truncate": "right"})

    leader = RunFolder(scratch / "judges")
    members = [RunFolder(leader.path / f"member-{number + 1}") for number in range(count)]
    with as_one_process(processes):
        for number, member in enumerate(members):
            valid = [pairs[row] for row in np.flatnonzero(folds == number)[:_ROWS_TO_VALIDATE]]
            splits = TextSplits(spool.part(folds != number), valid, [], dict.fromkeys(("data", "valid", "test")))
            prepare(member, settings, splits, hardware, member.path, Findings(lambda _: None, ["rows-too-long"]))
    needs = {member.path.name: round(needed_epochs(len(pairs))) for member in members}
    leader.write_record(LeaderRecord(kind=GROUP, given={}, needs=needs))
    reporter.say(f"Training {count} models, each without another part of the rows.")

    def show_progress() -> None:
        reporter.show_progress("training", time.monotonic() - started, seconds)

    train_members(leader, members, hardware, Turn(Resumable(time=budget), deadline), show_progress)
    reporter.end_progress()
    doubts = list[Doubt]()
    for number, member in enumerate(members):
        rows = np.flatnonzero(folds == number).tolist()
        doubts += _doubts(LoadedModel(f"{member.path}@last", machine), rows, [pairs[row] for row in rows], of_words)
    return worst_first(doubts)[: math.ceil(_MOST_DOUBTED * len(pairs))]


def _doubts(model: LoadedModel, rows: Sequence[int], pairs: Sequence[Pair], of_words: bool) -> Iterator[Doubt]:
    """A word is doubted for its least likely symbols, and a sentence for being unlikely throughout."""
    scores = [-np.array(each.log_probabilities) for each in model.predictor.score_targets(pairs)]
    surprises = np.array([each.sum() if of_words else each.mean() for each in scores])
    worst = np.argsort(-surprises)[: math.ceil(2 * _MOST_DOUBTED * len(pairs))].tolist()
    usual = float(np.median(surprises))
    worst = [at for at in worst if surprises[at] - usual > (_LEAST_SURPRISE if of_words else _LEAST_SURPRISE / 2)]
    for at, guess in zip(worst, model.predictor.predict([pairs[at] for at in worst], model.decoding({})), strict=True):
        if not is_right(guess.text, pairs[at].references):
            excess = (surprises[at] - usual) * (1 if of_words else 3)
            reason = f"a model that did not see this row finds it unlikely, and writes {guess.text!r:.80}"
            yield Doubt(rows[at], float(excess / (excess + 8)), reason)
