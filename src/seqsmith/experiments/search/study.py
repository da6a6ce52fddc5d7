"""An Optuna study, which several workers may share: who runs which trial, and what came of each."""

import os
import socket
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import optuna
import psutil
from optuna.distributions import distribution_to_json, json_to_distribution
from optuna.trial import FrozenTrial, Trial, TrialState

from seqsmith.experiments.search.space import Space, holds
from seqsmith.experiments.search.storage import Storage
from seqsmith.findings import UserError
from seqsmith.metrics.own import score_name
from seqsmith.metrics.table import metric_named
from seqsmith.processes.tree import is_alive
from seqsmith.settings.schema import TrainSettings

FORMAT = 1
_BEAT_SECONDS, SILENCE_SECONDS = 10, 120
_RANDOM_TRIALS = 5
# Well regularised settings start slowly, so the first validations prune nothing.
_TRIALS_BEFORE_PRUNING, _FIRST_PRUNING_VALIDATION = 3, 4


@contextmanager
def quiet_optuna() -> Iterator[None]:
    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"optuna\.|seqsmith\.experiments\.search")
            yield
    finally:
        optuna.logging.set_verbosity(before)


class Study:
    def __init__(
        self, storage: Storage, name: str, essence: str, plan: TrainSettings, space: Space, unit: str = ""
    ) -> None:
        """`essence` is a hash of what is searched. The first worker's space and validation hold for all."""
        self._storage, self._seed, metric = storage, plan.seed, score_name(plan.metric[0])
        self.unit = unit  # of the metric
        self._last_heard: dict[int, tuple[Any, float]] = {}
        with storage.alone():
            self._study = optuna.create_study(
                storage=storage.optuna,
                study_name=name,
                direction="minimize" if metric_named(metric).lower_is_better else "maximize",
                pruner=optuna.pruners.MedianPruner(_TRIALS_BEFORE_PRUNING, _FIRST_PRUNING_VALIDATION),
                load_if_exists=True,
            )
            if "seqsmith" not in self._study.user_attrs and not self._study.get_trials(deepcopy=False):
                stored = {setting: distribution_to_json(each) for setting, each in space.items()}
                facts = {"format": FORMAT, "id": uuid.uuid4().hex, "essence": essence, "metric": metric}
                self._study.set_user_attr("seqsmith", facts | {"space": stored, "valid_rows": plan.valid_rows})
        facts = self._study.user_attrs.get("seqsmith", {})
        if facts.get("format", FORMAT) > FORMAT:
            raise UserError("newer-format", f"The study {name} was made by a newer seqsmith.", "Upgrade seqsmith.")
        if facts.get("essence") != essence:
            message = f"The study {name} is of other data or settings."
            raise UserError("other-run", message, "Type the same command on every machine, or give another --study.")
        self.id, self.metric, self.valid_rows = facts["id"], facts["metric"], facts["valid_rows"]
        self.space: Space = {setting: json_to_distribution(each) for setting, each in facts["space"].items()}

    def trials(self) -> list[FrozenTrial]:
        return [each for each in self._study.get_trials(deepcopy=False) if each.state != TrialState.WAITING]

    def take_trial(self, most: int, plan: dict[str, Any], own: Collection[int]) -> Trial | None:
        """One that its worker has left, or else a new one. The first of all has the values of the `plan`."""
        with self._storage.alone():
            trials = self.trials()
            running = [each for each in trials if each.state == TrialState.RUNNING and each.number not in own]
            if left := next(filter(self._is_abandoned, running), None):
                trial = self._reopen(left.number)
            elif len(trials) < most:
                trial = self._ask(len(trials), plan)
            else:
                return None
            if "settings" not in trial.user_attrs:
                trial.set_user_attr("settings", trial.params if trial.number else plan)
            self._beat(trial)
            return trial

    @contextmanager
    def beating(self, trials: Callable[[], list[Trial]]) -> Iterator[None]:
        """From a thread, since preparing a trial may take longer than other workers wait."""
        done = threading.Event()

        def keep_beating() -> None:
            while not done.wait(_BEAT_SECONDS):
                with suppress(Exception):  # the search meets a failing database by itself, and reports it
                    for trial in trials():
                        self._beat(trial)

        heart = threading.Thread(target=keep_beating, daemon=True)
        if self._storage.is_shared:
            heart.start()
        try:
            yield
        finally:
            done.set()
            if heart.is_alive():
                heart.join()

    def _beat(self, trial: Trial) -> None:
        process = psutil.Process()
        self.note(trial, worker=[socket.gethostname(), process.pid, process.create_time(), time.time()])

    def note(self, trial: Trial, **facts: Any) -> None:
        # If this machine slept, another may have taken the trial over and finished it.
        with suppress(optuna.exceptions.UpdateFinishedTrialError):
            for name, value in facts.items():
                trial.set_user_attr(name, value)

    def should_prune(self, trial: Trial, values: list[float]) -> bool:
        """`values` holds the metric at each validation so far. Trials are compared at their best up to each."""
        reported = self._study.get_trials(deepcopy=False)[trial.number].intermediate_values
        with suppress(optuna.exceptions.UpdateFinishedTrialError):
            for count in range(len(reported) + 1, len(values) + 1):
                trial.report(metric_named(self.metric).best_of(values[:count]), count)
        return trial.should_prune()

    def end(self, trial: Trial, state: TrialState, value: float | None) -> None:
        self._study.tell(trial, value if state == TrialState.COMPLETE else None, state, skip_if_finished=True)

    def importances(self) -> dict[str, float]:
        """Each setting's share, or nothing while too few trials have finished to tell."""
        complete = self._study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        # Optuna leaves out trial 0 if its values lie outside the space.
        complete = [each for each in complete if each.params.keys() >= self.space.keys()]
        if len({each.value for each in complete}) < 2 or len(complete) < 3:
            return {}
        shares = optuna.importance.get_param_importances(self._study, params=list(self.space))
        return {name: round(float(share), 3) for name, share in shares.items()}

    def _ask(self, number: int, plan: dict[str, Any]) -> Trial:
        # Seeded anew for each trial, so that neither a restart nor a second worker draws the same values again.
        seed = (self._seed * 100_003 + number) % 2**32
        self._study.sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS)
        if number:
            return self._study.ask(self.space)
        # Optuna is told only of those automatic values that lie within the space.
        within = {name: each for name, each in self.space.items() if holds(each, plan[name])}
        self._study.enqueue_trial({name: plan[name] for name in within}, skip_if_exists=True)
        return self._study.ask(within)

    def _reopen(self, number: int) -> Trial:
        storage = self._storage.optuna
        study_id = storage.get_study_id_from_name(self._study.study_name)
        return Trial(self._study, storage.get_trial_id_from_study_id_trial_number(study_id, number))

    def _is_abandoned(self, trial: FrozenTrial) -> bool:
        worker = trial.user_attrs.get("worker")
        if not worker or not self._storage.is_shared:
            return True
        host, pid, started, _ = worker
        if host == socket.gethostname():
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                return pid == os.getpid() or abs(process.create_time() - started) > 2 or not is_alive(process)
            return True
        # By this machine's clock alone, since another's may be wrong.
        heard, when = self._last_heard.get(trial.number, (None, 0.0))
        if heard != worker:
            self._last_heard[trial.number] = worker, time.monotonic()
        return heard == worker and time.monotonic() - when > SILENCE_SECONDS
