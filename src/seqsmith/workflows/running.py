"""Train a run that lies in its folder, from wherever it has got to."""

import signal
from dataclasses import asdict

from seqsmith.display.reporter import Reporter
from seqsmith.hardware import Hardware
from seqsmith.inference.evaluation import evaluate
from seqsmith.models.builder import read_weights
from seqsmith.runs.checkpoints import WEIGHTS
from seqsmith.runs.folder import RunFolder
from seqsmith.settings.parsing import subset
from seqsmith.settings.plan import Recipe
from seqsmith.settings.schema import Scoring, TrainSettings
from seqsmith.training.loop import Trainer
from seqsmith.training.pacing import Clock
from seqsmith.training.stopping import stop_on_signals
from seqsmith.training.validation import Validator
from seqsmith.workflows.placing import ADJUSTABLE
from seqsmith.workflows.reading import stored_pairs
from seqsmith.workflows.summaries import plan_rows, summary_rows
from seqsmith.workflows.using import build_predictor, decoding_for, open_corpus


def run_in(folder: RunFolder, given: TrainSettings, hardware: Hardware, started: float, reporter: Reporter) -> None:
    if folder.record()["status"] == "finished":
        reporter.table(f"{folder.path} is already finished, and is left as it is", summary_rows(folder))
        return
    reporter.log_to(folder.log_file)
    settings = folder.config()[0].model_copy(update=given.model_dump(include=ADJUSTABLE, exclude_unset=True))
    hardware = hardware.safe_for(folder.record()["network"].get("type", ""), asked=False, notify=reporter.notice)
    recipe, scoring, decoding = Recipe.of(settings), subset(Scoring, settings), decoding_for(settings, {})
    latest = folder.checkpoints.latest_intact(reporter.notice)
    predictor = build_predictor(folder, settings, hardware, latest.path / WEIGHTS if latest else None)
    valid, test = (stored_pairs(folder.data / f"{split}.jsonl") for split in ("valid", "test"))
    validator = Validator(predictor, valid, recipe.valid_rows, scoring, decoding, later_rows=len(test))
    trainer = Trainer(folder, recipe, open_corpus(folder), validator, Clock(started), reporter)
    folder.update_record(status="running")
    title = f"Going on from step {latest.step:,}" if latest else "Plan"
    reporter.table(title, plan_rows(folder.record(), settings) | {"folder": str(folder.path)})
    try:
        with stop_on_signals() as stop:
            finished = trainer.train(latest, stop)
        reporter.end_progress()
        if finished and test:
            predictor.network.load_weights(read_weights(folder.checkpoints.find("best").path / WEIGHTS))
            folder.update_record(test=asdict(evaluate(predictor, test, scoring, decoding).scores))
    except BaseException as error:
        folder.update_record(status="stopped" if isinstance(error, KeyboardInterrupt) else "failed")
        raise
    folder.update_record(status="finished" if finished else "stopped", seconds=round(trainer.state.clock.seconds, 2))
    if finished:
        if not settings.lora:
            folder.start_weights.unlink(missing_ok=True)
        reporter.table("Finished", summary_rows(folder))
        return
    reporter.say(f"Stopped and saved at step {folder.record()['step']:,}. Type the same command to go on.", "bold")
    raise KeyboardInterrupt if stop.signal == signal.SIGINT else SystemExit(128 + (stop.signal or 0))
