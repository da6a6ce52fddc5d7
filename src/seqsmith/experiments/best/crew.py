"""Train the members side by side: each process takes its queue of them, one after another."""

import os
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from seqsmith.experiments.best.lineup import processes_for
from seqsmith.experiments.best.members import counted_budget, shared_out, worth_training
from seqsmith.hardware import Hardware
from seqsmith.jobs.call import Call
from seqsmith.jobs.continuing import step_limit
from seqsmith.jobs.job import resume_run
from seqsmith.models.family import StoredRun
from seqsmith.models.registry import open_run
from seqsmith.processes.stopping import Stopped, StopRequest
from seqsmith.processes.workers import Worker, answer_of, spawn
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.managing import is_live
from seqsmith.runs.record import LeaderRecord
from seqsmith.settings.parsing import parse
from seqsmith.settings.schema import Budget, Resumable

_SECONDS_BETWEEN_LOOKS = 0.15


def train_members(
    leader: RunFolder, members: Sequence[RunFolder], hardware: Hardware, turn: "Turn", look: Callable[[], None]
) -> None:
    """`look` is called all along, and may raise to stop them."""
    needs, processes = leader.record_as(LeaderRecord).needs, processes_for(turn.given, hardware)
    queues, workers = shared_out({each.path: needs[each.path.name] for each in members}, processes), list[Worker]()
    try:
        with leader.log_file.open("ab") as log:
            for slot, queue in enumerate(queues):
                work = partial(turn.train, queue, leader.stop_file, os.getpid())
                workers.append(spawn(work, hardware.environment_for(slot, processes), stderr=log))
        running = list(workers)
        while running:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            look()
            for worker in [each for each in running if each.poll() is not None]:
                running.remove(worker)
                if not answer_of(worker):
                    raise Stopped(signal.SIGTERM)
    except BaseException:
        leader.stop_file.touch()
        raise
    finally:
        while any(worker.poll() is None for worker in workers):
            for member in filter(is_live, members):
                member.stop_file.touch()
            time.sleep(_SECONDS_BETWEEN_LOOKS)


@dataclass(frozen=True)
class Turn:
    """What every process is told."""

    given: Resumable  # with the vote's whole budget
    deadline: float | None  # on the monotonic clock

    def train(self, needs: dict[Path, int], stop_file: Path, launcher: int) -> bool:
        """False if it was stopped. Each member gets its share of the time that is left when its turn comes."""
        stop, call = StopRequest(stop_file, launcher), Call(quiet=True, ends_process=False, launcher=launcher)
        passed_on = self.given.model_dump(exclude_unset=True, exclude={"devices", "memo", *Budget.model_fields})
        while needs:
            (path, epochs), *later = needs.items()
            run, budget = open_run(RunFolder(path)), dict[str, Any](counted_budget(self.given, epochs))
            started, before = time.monotonic(), _epochs_done(path)
            if self.deadline:
                share = (self.deadline - started) * epochs / sum(needs.values())
                budget["time"] = f"{run.record.seconds + max(1, share):.1f}s"
            # At its last step, only its closing validation can be left.
            budget = budget if has_steps_left(run, self.given, epochs) else {}
            try:
                stop.raise_if_made()
                resume_run(replace(call, started=started), run.folder, parse(Resumable, passed_on | budget))
            except (Stopped, SystemExit, KeyboardInterrupt):
                return False
            needs = self._still_affordable(dict(later), (_epochs_done(path) - before) / (time.monotonic() - started))
        return True

    def _still_affordable(self, needs: dict[Path, int], epochs_a_second: float) -> dict[Path, int]:
        """The plan went by the machine's usual speed, and now its real one is known. Those that have begun go on."""
        if not self.deadline or self.given.steps or self.given.epochs or any(map(_epochs_done, needs)):
            return needs
        in_the_lineup = sorted(needs.items(), key=lambda each: int(each[0].name.rpartition("-")[2]))
        kept = worth_training(dict(in_the_lineup), epochs_a_second * (self.deadline - time.monotonic()))
        return {path: epochs for path, epochs in needs.items() if path in kept}


def _epochs_done(member: Path) -> float:
    return max((each.epoch for each in RunFolder(member).checkpoints.all()), default=0.0)


def has_steps_left(member: StoredRun, budget: Budget, needed_epochs: int) -> bool:
    limited = member.settings.model_copy(update=counted_budget(budget, needed_epochs))
    return member.record.step < step_limit(member, limited)
