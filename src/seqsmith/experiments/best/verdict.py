"""Once the members are trained: choose those that vote, and score the vote."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from seqsmith.data.stored import stored_pairs
from seqsmith.experiments.best.members import LEAST_TRAINING
from seqsmith.findings import Finding, warning
from seqsmith.hardware import Hardware
from seqsmith.inference.baseline import trivial_baseline
from seqsmith.inference.loaded import LoadedModel
from seqsmith.jobs.job import final_scores
from seqsmith.metrics.own import is_own, score_name
from seqsmith.models.registry import open_run
from seqsmith.planning.workload import Workload
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.listing import means_and_spreads
from seqsmith.runs.record import LeaderRecord, SetScores, TrainingRecord
from seqsmith.settings.parsing import subset
from seqsmith.settings.schema import Budget, Machine, Scoring

_SCORING_COST, _PROPOSING_COST = 1.2, 2.0  # of a row, in times the cost of training on it
_EXIT_SECONDS = 1.5


def seconds_to_conclude(leader: RunFolder, hardware: Hardware) -> float:
    rows = len(stored_pairs(leader.valid_file)) + len(stored_pairs(leader.test_file))
    runs = list(map(open_run, leader.members()))
    workload = Workload.of(runs[0].settings, runs[0].corpus(), runs[0].tokenizer, hardware)
    costs = [workload.flops_per_token(run.training.profile) for run in runs if run.training.profile]
    proposing = {(run.family, run.settings.backwards): cost for run, cost in zip(runs, costs, strict=True)}
    flops = rows * workload.row_tokens * (_SCORING_COST * sum(costs) + _PROPOSING_COST * sum(proposing.values()))
    return _EXIT_SECONDS + flops / replace(hardware, precision="fp32").nominal_flops * hardware.count


def conclude(leader: RunFolder, machine: Machine) -> None:
    voters = choose_voters([each for each in leader.members() if each.checkpoints.all()])
    with leader.editing(LeaderRecord) as record:
        record.voters, record.winner = [each.path.name for each in voters], voters[0].path.name
    model = LoadedModel(leader.path, machine)
    valid, test = stored_pairs(leader.valid_file), stored_pairs(leader.test_file)
    with leader.editing(LeaderRecord) as record:
        if not record.folded:
            scores = final_scores(model.predictor, valid, model.run)
            record.best, record.baseline, record.sets = scores.metrics, scores.baseline, scores.sets
        else:
            # No row is new to all the members, so the vote itself cannot be scored.
            means = means_and_spreads([each.checkpoints.find("last").metrics for each in voters])
            held_out = [pair for each in voters for pair in stored_pairs(each.valid_file)]
            record.best = {name: mean for name, (mean, _) in means.items()}
            record.sets = _pooled([each.record().sets for each in voters])
            record.baseline = trivial_baseline(
                held_out, subset(Scoring, model.settings), model.run.record.commonest_target
            )
        record.best = {name: record.best[name] for name in (*map(score_name, model.settings.metric), "loss")}
        record.test = final_scores(model.predictor, test, model.run) if test else None


def haste_notice(leader: RunFolder, budget: Budget) -> Iterator[Finding]:
    """A score alone does not show that it was the clock which held it down."""
    if not budget.time or budget.steps or budget.epochs:
        return
    needs, voters = leader.record_as(LeaderRecord).needs, leader.trained_runs()
    if (share := fmean(each.checkpoints.all()[-1].epoch / needs[each.path.name] for each in voters)) < LEAST_TRAINING:
        message = f"The members had time for only {share:.0%} of the training that this much data usually needs."
        yield warning("little-time", message, "For a better model, resume the run with a larger --time.")


def _pooled(members: Sequence[SetScores]) -> SetScores:
    """Each set's mean over the members that held some of it out."""
    pooled = SetScores()
    for name in sorted({name for sets in members for name in sets}):
        parts = [sets[name] for sets in members if name in sets]
        sizes = [part["examples"] for part in parts]
        means = {
            key: round(fmean([part["metrics"][key] or 0 for part in parts], sizes), 4) for key in parts[0]["metrics"]
        }
        pooled[name] = {"examples": sum(sizes), "metrics": means}
    return pooled


def choose_voters(members: Sequence[RunFolder]) -> list[RunFolder]:
    """The best first. Only one that is worse than it by more than chance on so few rows is left out."""
    merits = {member.path: member.checkpoints.find("last").merit or [-math.inf] for member in members}
    ranked = sorted(members, key=lambda member: merits[member.path], reverse=True)
    settings, record = ranked[0].config()[0], ranked[0].record_as(TrainingRecord)
    # Three standard errors of the difference of two accuracies, at their widest.
    margin = 300 * (0.5 / record.rows.validated(settings.valid_rows)) ** 0.5
    if is_own(settings.metric[0]) and abs(merits[ranked[0].path][0]) <= 1:
        margin /= 100  # it seems to give shares, where ours give percentages
    return [each for each in ranked if merits[each.path][0] >= merits[ranked[0].path][0] - margin]
