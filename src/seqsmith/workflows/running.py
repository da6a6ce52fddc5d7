"""Train a run that lies ready in its folder, from wherever it has got to."""

import gc
import shlex
from dataclasses import asdict, dataclass, replace

from seqsmith.data.stored import stored_pairs
from seqsmith.display.reporter import Reporter
from seqsmith.findings import UserError
from seqsmith.hardware import choose_hardware, is_out_of_memory
from seqsmith.inference.evaluation import evaluate
from seqsmith.inference.network_predictor import NetworkPredictor
from seqsmith.interop.fairseq.log import FairseqLog
from seqsmith.models.builder import read_weights
from seqsmith.models.network import Network
from seqsmith.ranks import Ranks
from seqsmith.runs.checkpoints import WEIGHTS, Checkpoint, Keeping
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.owner import Ownership
from seqsmith.runs.stopping import Stopped, StopRequest, stop_requests
from seqsmith.settings.parsing import subset
from seqsmith.settings.plan import Recipe
from seqsmith.settings.schema import Scoring, TrainSettings
from seqsmith.training.cores import CoreShare
from seqsmith.training.loop import Trainer
from seqsmith.training.pacing import Clock
from seqsmith.training.recording import Observer, Recorder
from seqsmith.training.recovery import Diverged, roll_back
from seqsmith.training.schedule import Schedule
from seqsmith.workflows.calls import Call
from seqsmith.workflows.stored import build_predictor, decoding_for, open_corpus
from seqsmith.workflows.summaries import plan_rows, summary_rows
from seqsmith.workflows.supervising import record_ending
from seqsmith.workflows.validating import build_validator


@dataclass(frozen=True)
class Job:
    """One rank's part. Only the leader has the `ownership`."""

    folder: RunFolder
    ranks: Ranks
    ownership: Ownership | None
    reporter: Reporter
    call: Call

    def run(self) -> None:
        clock = Clock(self.call.started)
        with stop_requests(self.folder.stop_file, self.call.launcher) as stop:
            try:
                while (predictor := self._train_or_roll_back(clock, stop)) is None:
                    gc.collect()  # the diverged network must go before the next is built
                if self.ranks.leads:
                    self._finish(replace(predictor, between_batches=stop.raise_if_made), clock)
            except Stopped as stopped:
                record_ending(self.folder, self.ownership, stopped)
                step, resume = self.folder.record()["step"], f"seqsmith resume {shlex.quote(str(self.folder.path))}"
                self.reporter.say(f"Stopped and saved at step {step:,}. To go on: {resume}", "bold")
                raise stopped.as_exit() from None
            except BaseException as error:
                record_ending(self.folder, self.ownership, error)
                if is_out_of_memory(error):
                    fix = "Free the device and resume, or start anew with --lora, --no-average or a smaller model."
                    raise UserError(
                        "out-of-memory", "The weights and their state do not fit in memory.", fix
                    ) from error
                raise

    def _settings(self) -> TrainSettings:
        recovery = self.folder.record().get("recovery") or {}
        return self.folder.config()[0].model_copy(update=recovery.get("settings"))

    def _train_or_roll_back(self, clock: Clock, stop: StopRequest) -> NetworkPredictor[Network] | None:
        """A rollback takes the same path as any other start: all is built anew from the folder."""
        folder, ranks = self.folder, self.ranks
        settings, latest, best = ranks.from_leader(self._recover)
        hardware = choose_hardware(settings.device, settings.precision, lambda _: None)
        hardware = hardware.for_rank(ranks.local_rank) if ranks.size > 1 else hardware
        recipe = Recipe.of(settings)
        predictor = build_predictor(folder, settings, hardware, latest.path / WEIGHTS if latest else None)
        validator, observer = (
            build_validator(folder, settings, predictor, ranks),
            self._observer(settings, recipe, best),
        )
        recorder = Recorder(
            folder, Keeping(settings.keep, settings.keep_best, settings.keep_steps), self.ownership, observer
        )
        trainer = Trainer(
            recipe, open_corpus(folder), validator, recorder, clock, ranks, folder.record()["rows"]["test"]
        )
        if clock.earlier is None and ranks.leads:
            folder.update_record(network=folder.record()["network"] | {"weights": predictor.network.count_weights()})
            rows = plan_rows(folder.record(), settings, ranks.size, estimate=not latest) | {"folder": str(folder.path)}
            self.reporter.table(f"Going on from step {latest.step:,}" if latest else "Plan", rows)
            self.call.under_way(folder.path)
        try:
            with hardware.own_randomness(), CoreShare(hardware, observer.notice, timed=bool(recipe.time)) as cores:
                trainer.train(latest, best, stop, cores)
        except Diverged as error:
            first_bad = error.first_bad_step
            ranks.from_leader(lambda: roll_back(folder, first_bad, hardware.precision, recipe.lr, self.reporter.notice))
            return None
        finally:
            observer.end_progress()
        return predictor

    def _observer(self, settings: TrainSettings, recipe: Recipe, best: Checkpoint | None) -> Observer:
        if not (self.call.fairseq_log and self.ranks.leads):
            return self.reporter
        rates = Schedule(recipe.schedule, recipe.lr, recipe.warmup, recipe.warmup_from)
        options = self.call.fairseq_log | {"best": best.metrics if best else {}}
        return FairseqLog(self.reporter, settings, options, rates.next_rate)

    def _recover(self) -> tuple[TrainSettings, Checkpoint | None, Checkpoint | None]:
        folder = RunFolder(self.folder.path.absolute())
        latest = folder.checkpoints.recover(self.reporter.notice)
        folder.update_record(step=latest.step if latest else 0, best=folder.checkpoints.best_metrics())
        return self._settings(), latest, folder.checkpoints.best()

    def _finish(self, predictor: NetworkPredictor[Network], clock: Clock) -> None:
        folder, settings, test = self.folder, self._settings(), None
        if pairs := stored_pairs(folder.data / "test.jsonl"):
            predictor.network.load_weights(
                read_weights(folder.checkpoints.find("best", self.reporter.notice).path / WEIGHTS)
            )
            with CoreShare(predictor.hardware, lambda _: None, timed=bool(settings.time)):
                test = asdict(evaluate(predictor, pairs, subset(Scoring, settings), decoding_for(settings, {})).scores)
        folder.update_record(status="finished", seconds=round(clock.seconds, 2), test=test)
        if not settings.lora:
            folder.start_weights.unlink(missing_ok=True)
        self.reporter.table("Finished", summary_rows(folder))
