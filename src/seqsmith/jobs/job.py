"""Train a run that lies ready in its folder, from wherever it has got to, and finish it."""

import gc
import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from seqsmith.data.pairs import Pair
from seqsmith.data.stored import stored_pairs
from seqsmith.findings import UserError
from seqsmith.hardware import Hardware, is_out_of_memory
from seqsmith.inference.baseline import baseline_notice, trivial_baseline
from seqsmith.inference.evaluation import evaluate
from seqsmith.inference.network_predictor import NetworkPredictor, predictor_for
from seqsmith.inference.predictor import Predictor
from seqsmith.inference.validators import TextValidator
from seqsmith.interop.fairseq.files import write_files
from seqsmith.jobs.call import Call
from seqsmith.jobs.continuing import make_ready
from seqsmith.jobs.launching import launch
from seqsmith.jobs.session import Ready, Session, open_session
from seqsmith.jobs.summaries import plan_rows, summary_rows
from seqsmith.jobs.supervising import record_ending
from seqsmith.models.family import StoredRun
from seqsmith.models.network import Network
from seqsmith.models.tensor_files import read_weights
from seqsmith.processes.stopping import Stopped, StopRequest, stop_requests
from seqsmith.ranks import Ranks
from seqsmith.runs.checkpoints import WEIGHTS, Checkpoint, Keeping
from seqsmith.runs.drives import reporting_disk_faults
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.hints import quoted
from seqsmith.runs.home import remember
from seqsmith.runs.integrity import checksums_of
from seqsmith.runs.journal import read_events
from seqsmith.runs.record import GROUP, SEARCH, FinalScores, RunRecord, TrainingRecord
from seqsmith.runs.trackers.tracking import tracking
from seqsmith.settings.parsing import subset
from seqsmith.settings.plan import Recipe
from seqsmith.settings.schema import Resumable, Scoring
from seqsmith.training.callbacks import Callbacks
from seqsmith.training.cores import CoreShare
from seqsmith.training.loop import Trainer
from seqsmith.training.pacing import Clock
from seqsmith.training.recording import Recorder
from seqsmith.training.recovery import Diverged, roll_back
from seqsmith.training.update import Updater
from seqsmith.training.validation import Validator


def resume_run(call: Call, folder: RunFolder, given: Resumable, *, retyped: bool = False) -> Path:
    with open_session(call, given) as session:
        return conduct(session, make_ready(session, folder, retyped=retyped) if session.ranks.leads else None)


def conduct(session: Session, ready: Ready | None) -> Path:
    """Only the leader has anything `ready`. Gives the run's folder."""
    run, hardware = session.meet(ready)
    folder, ranks, reporter = run.folder, session.ranks, session.reporter
    if ranks.leads:
        remember(folder)
    if not hardware:
        with tracking(folder, session.given.track if ranks.leads else (), reporter.notice):
            title = f"{folder.path} is already finished; a larger --time, --epochs or --steps would extend it"
            reporter.table(title, summary_rows(folder))
        return folder.path
    with reporting_disk_faults(folder.path):
        if ranks.leads:
            reporter.log_to(folder.log_file)
        if session.ownership and ranks.size == 1 and (count := run.settings.devices or 1) > 1:
            call = replace(session.call, in_background=False, launcher=os.getpid())
            with session.ownership.lent(session.held.close):
                session.call.under_way(folder)
                launch(
                    partial(resume_run, call, folder, Resumable(rank_timeout=run.settings.rank_timeout)), count, folder
                )
        else:
            with tracking(folder, run.settings.track if ranks.leads else (), reporter.notice):
                _Job(session, run, hardware).train_and_finish()
    return folder.path


def validator_for(run: StoredRun, predictor: NetworkPredictor[Network], ranks: Ranks) -> Validator:
    if run.settings.ways.data_is_encoded:
        from seqsmith.interop.fairseq.validation import FairseqValidator  # sacreBLEU is slow to import

        return FairseqValidator(run, predictor, ranks)
    return TextValidator(run, predictor, ranks)


def final_scores(predictor: Predictor, pairs: Sequence[Pair], run: StoredRun) -> FinalScores:
    scoring, pairs = subset(Scoring, run.settings), list(map(run.known.folded, pairs))
    scores = evaluate(predictor, pairs, scoring, run.decoding()).scores
    scores.baseline = trivial_baseline(pairs, scoring, run.record.commonest_target)
    return FinalScores(**asdict(scores))


def _is_in_step_with_seeds(run: StoredRun) -> bool:
    """If so, they are compared step by step, and their checkpoints must be of one kind."""
    return run.folder.is_member_of(GROUP) and run.folder.path.name.startswith("seed-") and not run.settings.time


def _nobody_counts_on_validations(run: StoredRun, callbacks: Callbacks) -> bool:
    """A user who gave the interval does. So do --patience, a callback, fairseq's scripts and a search's pruner."""
    is_trial = run.folder.is_member_of(SEARCH)
    is_watched = run.settings.patience or callbacks.on_validation or run.settings.ways.data_is_encoded or is_trial
    return "eval_every" in run.folder.config()[1] and not is_watched


class _Job:
    def __init__(self, session: Session, run: StoredRun, hardware: Hardware) -> None:
        self._session, self._run = session, run
        self._clock = Clock(session.call.started, ends_process=session.call.ends_process)
        self._folder, self._ranks, self._reporter = run.folder, session.ranks, session.reporter
        own = hardware.for_rank(session.ranks.local_rank) if session.ranks.size > 1 else hardware
        self._hardware = replace(own, count=session.ranks.size)

    def train_and_finish(self) -> None:
        folder, ownership = self._folder, self._session.ownership
        with stop_requests(folder.stop_file, self._session.call.launcher or self._ranks.launcher) as stop:
            try:
                while (predictor := self._train_or_roll_back(stop)) is None:
                    gc.collect()  # the diverged network must go before the next is built
                if self._ranks.leads:
                    self._finish(predictor.stoppable_by(stop.raise_if_made))
            except Stopped as stopped:
                record_ending(folder, ownership, stopped)
                step, resume = folder.record().step, f"seqsmith resume {quoted(folder.path)}"
                self._reporter.say(f"Stopped and saved at step {step:,}. To go on: {resume}", "bold")
                raise stopped.as_exit() from None
            except BaseException as error:
                if not is_out_of_memory(error):
                    record_ending(folder, ownership, error)
                    raise
                fix = "Free the device and resume, or start anew with --lora, --no-average or a smaller model."
                fault = UserError("out-of-memory", "The weights and their state do not fit in memory.", fix)
                record_ending(folder, ownership, fault)
                raise fault from error

    def _train_or_roll_back(self, stop: StopRequest) -> NetworkPredictor[Network] | None:
        """A rollback takes the same path as any other start: all is built anew from the folder."""
        folder, ranks, reporter, call = self._folder, self._ranks, self._reporter, self._session.call
        run, latest, best = ranks.from_leader(self._recover)
        settings, recipe, corpus = run.settings, Recipe.of(run.settings), run.corpus()
        hardware = replace(self._hardware, precision=settings.precision or self._hardware.precision)
        predictor = predictor_for(run, hardware, latest.path / WEIGHTS if latest else None)
        observer = (
            call.observer(reporter, settings, best.metrics if best else {})
            if call.observer and ranks.leads
            else reporter
        )
        keeping = Keeping(settings.keep, settings.keep_best, settings.keep_steps)
        recorder = Recorder(folder, keeping, self._session.ownership, observer, partial(write_files, run))
        validator = validator_for(run, predictor, ranks)
        updater = Updater.of(predictor.network, recipe, hardware)
        trainer = Trainer(
            updater,
            recipe,
            corpus,
            validator,
            recorder,
            self._clock,
            ranks,
            run.training.rows.test,
            callbacks=call.callbacks,
            always_averages=_is_in_step_with_seeds(run),
            may_skip_validations=_nobody_counts_on_validations(run, call.callbacks),
        )
        if self._clock.earlier is None and ranks.leads:
            run.record.network.weights = predictor.network.count_weights()  # a variant's differ from its template's
            folder.write_record(run.record)
            rows = plan_rows(run, ranks.size, estimate=not latest) | {"folder": str(folder.path)}
            reporter.table(f"Going on from step {latest.step:,}" if latest else "Plan", rows)
            call.under_way(folder)
        try:
            with hardware.own_randomness(), CoreShare(hardware, observer.notice, timed=bool(recipe.time)) as cores:
                trainer.train(latest, best, stop, cores)
        except Diverged as error:
            ranks.from_leader(
                partial(roll_back, folder, error.first_bad_step, hardware.precision, recipe.lr, reporter.notice)
            )
            return None
        finally:
            observer.end_progress()
        return predictor

    def _recover(self) -> tuple[StoredRun, Checkpoint | None, Checkpoint | None]:
        folder = RunFolder(self._folder.path.absolute())
        latest = folder.checkpoints.recover(self._reporter.notice)
        with folder.editing(TrainingRecord) as record:
            record.step, record.best = latest.step if latest else 0, folder.checkpoints.best_metrics()
            passing = None if self._run.settings.lora else folder.start_weights
            record.checksums = record.checksums or checksums_of(folder, leaving_out=passing)
        run = replace(self._run, folder=folder, record=record).recovered()
        write_files(run)  # a crash may have come between a checkpoint and these
        return run, latest, folder.checkpoints.best()

    def _finish(self, predictor: NetworkPredictor[Network]) -> None:
        folder, settings, test = self._folder, self._run.settings, None
        if pairs := stored_pairs(folder.test_file):
            best = folder.checkpoints.find("best", self._reporter.notice)
            predictor.network.load_weights(read_weights(best.path / WEIGHTS))
            with CoreShare(predictor.hardware, lambda _: None, timed=bool(settings.time)):
                test = final_scores(predictor, pairs, self._run)
        with folder.editing(RunRecord) as record:
            record.status, record.seconds, record.test = "finished", round(self._clock.seconds, 2), test
            events = read_events(folder.metrics_file)
            record.baseline = next(filter(None, (event.get("baseline") for event in events)), None)
            record.sets = next((event.get("sets", {}) for event in reversed(events) if event.get("best")), {})
        for finding in baseline_notice(record.best, record.baseline):
            self._reporter.notice(finding)
        if not settings.lora:
            folder.start_weights.unlink(missing_ok=True)
        self._reporter.table("Finished", summary_rows(folder))
