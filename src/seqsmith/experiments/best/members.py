"""Choose the members: their families and directions, and each one's share of the budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import Any, TypeVar

from seqsmith.planning.workload import Workload
from seqsmith.runs.record import Profile
from seqsmith.settings.schema import Budget
from seqsmith.settings.values import parse_duration

A_TRANSDUCER, A_TRANSFORMER = "new:transducer", None  # as --model names them
# In the order in which they earn their time. The two families err differently, so each corrects the other.
_LINEUP = (A_TRANSDUCER, A_TRANSDUCER, A_TRANSFORMER, A_TRANSFORMER, *[A_TRANSDUCER] * 4)
_WITHOUT_A_CLOCK = 4
_MOST_OVERTRAINING = 4  # times the epochs that it needs
LEAST_TRAINING = 0.5  # of those epochs

T = TypeVar("T")


@dataclass(frozen=True)
class Member:
    model: str | None
    backwards: bool
    epochs: int  # after which it gains little


def needed_epochs(rows: int) -> float:
    """For a transducer."""
    return 50 * (100 / rows) ** 0.16


def choose_members(workload: Workload, profile: Profile, processes: int) -> list[Member]:
    """As many as the time trains well, but at least two, and one for each process. `profile` is a transducer's."""
    epochs = needed_epochs(workload.rows)
    # A Transformer must first learn to copy, which takes a number of steps whatever the rows.
    slower = max(1.5, 5 * (100 / workload.rows) ** 0.5)
    members = [
        Member(model, _LINEUP[:at].count(model) % 2 == 1, round(epochs * (1 if model else slower)))
        for at, model in enumerate(_LINEUP)
    ]
    count = _WITHOUT_A_CLOCK
    if workload.settings.time:
        seconds_an_epoch = workload.tokens * workload.flops_per_token(profile) / workload.flops_per_second
        affordable = 0.75 * parse_duration(workload.settings.time) * processes / seconds_an_epoch
        count = sum(total <= affordable for total in accumulate(each.epochs for each in members))
    return members[: max(2, count, processes)]


def worth_training(needs: Mapping[T, int], epochs_left: float) -> dict[T, int]:
    """As many as get a fair part of what they need, but at least one. `needs` is in the order of the lineup.

    On a busy or slow machine, a few members that have learned are far better than many that have not.
    """
    count = sum(LEAST_TRAINING * total <= epochs_left for total in accumulate(needs.values()))
    return dict(islice(needs.items(), max(1, count)))


def counted_budget(settings: Budget, needed_epochs: int) -> dict[str, int | None]:
    """A member's steps and epochs. Those that the user gave are for each member."""
    if settings.steps or settings.epochs:
        return {"steps": settings.steps, "epochs": settings.epochs}
    return {"steps": None, "epochs": needed_epochs * (_MOST_OVERTRAINING if settings.time else 1)}


def budgets_of(members: Sequence[Member], settings: Budget, processes: int) -> list[dict[str, Any]]:
    """What each is planned for. The user's time is for all of them together."""
    budgets: list[dict[str, Any]] = [{**counted_budget(settings, each.epochs)} for each in members]
    for queue in shared_out({at: each.epochs for at, each in enumerate(members)}, processes) if settings.time else ():
        for at, epochs in queue.items():
            seconds = 0.9 * parse_duration(settings.time or "") * epochs / sum(queue.values())
            budgets[at]["time"] = f"{max(1, seconds):.1f}s"
    return budgets


def shared_out(loads: Mapping[T, int], processes: int) -> list[dict[T, int]]:
    """A queue for each process, as equal as may be."""
    queues: list[dict[T, int]] = [{} for _ in range(min(processes, len(loads)))]
    for item in sorted(loads, key=lambda each: -loads[each]):
        min(queues, key=lambda queue: sum(queue.values()))[item] = loads[item]
    return queues
