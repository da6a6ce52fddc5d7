"""t5-small on SAMSum, beside the Trainer: dialogues a second, and the time to the Trainer's score."""

import json
import re
import shutil
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from budgets import step_seconds
from measuring import PROGRAMS, SEQSMITH, Bench, Figures, Finished, Results, alternate, in_each_precision, run
from peers import python_of

import seqsmith
from seqsmith.hardware import choose_hardware

_DIALOGUES, _BATCH_SIZE, _LONGEST = 192, 8, 512
_MODEL, _TRAINER_MINUTES = "google-t5/t5-small", 15


@dataclass(frozen=True)
class FineTuning:
    folder: Path  # holds train.json and valid.json
    model: str
    device: str
    dialogues: int

    def by_seqsmith(self, precision: str) -> Figures:
        shutil.rmtree(self.folder / "model", ignore_errors=True)
        finished = run(
            SEQSMITH,
            f"train train.json --valid valid.json --model {self.model} --prefix 'summarize: ' --device {self.device}",
            f"--epochs 1 --batch-size {_BATCH_SIZE} --max-row-tokens {_LONGEST} --metric loss --out model",
            f"--precision {precision} --eval-every 1epoch",
            cwd=self.folder,
        )
        events = seqsmith.Run(self.folder / "model").events
        # The first event comes just before the first step.
        seconds = [each for each in events if each["event"] == "train"][-1]["seconds"] - events[0]["seconds"]
        return {"dialogues/s": self.dialogues / seconds, "peak GB": finished.gigabytes}

    def by_trainer(self, python: Path | str, strategy: str, precision: str) -> Figures:
        arguments = f"{self.model} {self.device} train.json {_BATCH_SIZE} {_LONGEST} {strategy} {precision}"
        finished = run([python, PROGRAMS / "trainer_t5.py"], arguments, cwd=self.folder)
        seconds = float(re.search(r"(?m)^took (.*)", finished.text)[1])
        return {"dialogues/s": self.dialogues / seconds, "peak GB": finished.gigabytes}


def samsum(bench: Bench) -> Results:
    """One epoch of the first dialogues, in batches of eight."""
    for name, source, count in (("train", "train", _DIALOGUES), ("valid", "val", 8)):
        rows = json.loads((bench.data / f"samsum/{source}.json").read_bytes())
        (bench.scratch / f"{name}.json").write_text(json.dumps(rows[:count]))
    tuning = FineTuning(bench.scratch, _MODEL, "cpu", _DIALOGUES)
    trainer = partial(tuning.by_trainer, python_of("trainer"))
    programs = {
        **in_each_precision("seqsmith", tuning.by_seqsmith),
        "Seq2SeqTrainer as it comes, fp32": partial(trainer, "random", "fp32"),
        **in_each_precision("Seq2SeqTrainer grouped by length", partial(trainer, "group_by_length")),
    }
    return alternate(programs, bench.rounds)


def summaries(bench: Bench) -> Results:
    """The Trainer has its default recipe. We get a third of its time, and then less. The scores are on dev."""
    train, valid = (bench.data / f"samsum/{split}.json" for split in ("train", "val"))

    def scored(finished: Finished, out: Path, flags: str) -> list[Figures]:
        flags += " --target summary --beam 4 --max-length 100 --rouge-units stem --json"
        text = run(SEQSMITH, "evaluate", out, valid, flags, "--metric rouge1 --metric rouge2 --metric rougeL").text
        scores = json.loads(re.search(r'(?m)^{"examples".*', text)[0])["metrics"]
        figures = {"seconds": finished.seconds} | {name: scores[name] for name in ("rouge1", "rouge2", "rougeL")}
        print(out.name, figures, file=sys.stderr, flush=True)
        return [figures]

    out, precision = bench.scratch / "trainer", choose_hardware("cpu", None, print).precision
    recipe = f"{_BATCH_SIZE} {_LONGEST} random {precision} {60 * _TRAINER_MINUTES}"
    finished = run([python_of("trainer"), PROGRAMS / "trainer_t5.py", _MODEL, "cpu", train], recipe, out)
    steps = re.search(r"(?m)^steps (.*)", finished.text)[1]
    goal = scored(finished, out, "--template 'summarize: {dialogue}'")
    results = {f"Seq2SeqTrainer, {precision}, {steps} steps": goal}
    for minutes in (5, 3):
        out, flags = bench.scratch / f"{minutes}m", f"--model {_MODEL} --prefix 'summarize: ' --time {minutes}m"
        finished = run(SEQSMITH, "train", train, "--valid", valid, flags, "--device cpu --out", out)
        results[f"seqsmith, --time {minutes}m, {seqsmith.Run(out).step} steps"] = [
            each | {"% of the budget in steps": 100 * step_seconds(out) / 60 / minutes}
            for each in scored(finished, out, "")
        ]
    return results
