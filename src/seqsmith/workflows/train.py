"""Train a run: read, plan, place it in its folder, and run the loop."""

import os
import signal
import time
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from seqsmith.data.pairs import Data, as_files
from seqsmith.display.reporter import Reporter
from seqsmith.hardware import Hardware, choose_hardware
from seqsmith.inference.evaluation import evaluate
from seqsmith.models.builder import load_weights
from seqsmith.planning.size import require_known_size
from seqsmith.runs.checkpoints import WEIGHTS
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.run import Run
from seqsmith.settings.config_file import with_config
from seqsmith.settings.plan import Recipe
from seqsmith.settings.schema import TrainSettings
from seqsmith.training.loop import Trainer
from seqsmith.training.pacing import Clock
from seqsmith.training.stopping import stop_on_signals
from seqsmith.training.validation import Validator
from seqsmith.workflows.checkpoint import build_predictor, decoding_for
from seqsmith.workflows.placing import default_folder, move_in, require_same_run
from seqsmith.workflows.preparing import prepare
from seqsmith.workflows.reading import read_splits, stored_pairs
from seqsmith.workflows.summaries import plan_rows, summary_rows


def train(
    data: Data | None = None,
    *,
    valid: Data | None = None,
    test: Data | None = None,
    config: str | os.PathLike[str] | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Run:
    """Train a model and return its run. Keywords are the flags of `seqsmith train`, such as `time="2m"`.

    Each of `data`, `valid` and `test` is a table's path, two line-aligned files' paths, or a list of pairs.
    """
    started, in_memory = time.monotonic(), {}
    for name, split in {"data": data, "valid": valid, "test": test}.items():
        if split is not None:
            settings[name] = as_files(split) or []
            if not settings[name]:
                in_memory[name] = split
    return run_training(with_config(Path(config) if config else None, settings), in_memory, started, quiet)


def run_training(settings: TrainSettings, in_memory: dict[str, Data], started: float, quiet: bool) -> Run:
    """`started` is the moment, by `time.monotonic`, from which a time budget counts."""
    absolute = {
        name: [str(Path(file).absolute()) for file in getattr(settings, name)] for name in ("data", "valid", "test")
    }
    with Reporter(quiet=quiet) as reporter, TemporaryDirectory(prefix="seqsmith-") as scratch:
        hardware = choose_hardware(settings.device, settings.precision, reporter.notice)
        require_known_size(settings.model)
        splits = read_splits(settings, in_memory, Path(scratch), reporter.notice)
        folder = (
            RunFolder(Path(settings.out).expanduser()) if settings.out else default_folder(settings, splits.digests)
        )
        folder.require_usable()
        prepared = None
        if folder.config_file.exists():
            require_same_run(folder, settings, splits.digests)
        else:
            # Away from the folder, so that bad data or settings leave no run behind.
            prepared = RunFolder(Path(scratch) / "run")
            prepare(prepared, settings.model_copy(update=absolute), splits, hardware, reporter.notice)
        with folder.writing():
            if prepared and not folder.config_file.exists():
                move_in(prepared, folder)
            if folder.record()["status"] == "finished":
                reporter.table(f"{folder.path} is already finished, and is left as it is", summary_rows(folder))
            else:
                reporter.log_to(folder.log_file)
                _train_in(folder, hardware, Clock(started), reporter)
    return Run(folder.path)


def _train_in(folder: RunFolder, hardware: Hardware, clock: Clock, reporter: Reporter) -> None:
    settings, _ = folder.config()
    recipe = Recipe(**settings.model_dump(include=set(Recipe.__dataclass_fields__)))
    predictor, decoding = build_predictor(folder, settings, hardware), decoding_for(settings, {})
    valid, test = (stored_pairs(folder.data / f"{split}.jsonl") for split in ("valid", "test"))
    validator = Validator(predictor, valid, recipe.valid_rows, recipe.metric, decoding)
    trainer = Trainer(folder, settings, recipe, predictor, validator, clock, reporter)
    trainer.test_rows = len(test)
    step = folder.record()["step"]
    reporter.table(f"Going on from step {step:,}" if step else "Plan", plan_rows(folder, settings, predictor))
    folder.update_record(status="running")
    try:
        with stop_on_signals() as stop:
            finished = trainer.train(stop)
        reporter.end_progress()
        if finished and test:
            load_weights(predictor.network, folder.checkpoints.find("best").path / WEIGHTS)
            folder.update_record(test=asdict(evaluate(predictor, test, recipe.metric, decoding).scores))
    except BaseException as error:
        folder.update_record(status="stopped" if isinstance(error, KeyboardInterrupt) else "failed")
        raise
    folder.update_record(status="finished" if finished else "stopped", seconds=round(clock.seconds, 2))
    if finished:
        reporter.table("Finished", summary_rows(folder))
        return
    reporter.say(f"Stopped and saved at step {folder.record()['step']:,}. Type the same command to go on.", "bold")
    raise KeyboardInterrupt if stop.signal == signal.SIGINT else SystemExit(128 + (stop.signal or 0))
