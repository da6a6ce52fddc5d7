"""Dialogues a second: one epoch of t5-small on SAMSum's first dialogues, in batches of eight."""

import json
import re
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from measuring import PROGRAMS, SEQSMITH, Bench, Figures, Results, alternate, in_each_precision, run
from peers import python_of

import seqsmith

_DIALOGUES, _BATCH_SIZE, _LONGEST = 192, 8, 512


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
    for name, source, count in (("train", "train", _DIALOGUES), ("valid", "val", 8)):
        rows = json.loads((bench.data / f"samsum/{source}.json").read_bytes())
        (bench.scratch / f"{name}.json").write_text(json.dumps(rows[:count]))
    tuning = FineTuning(bench.scratch, "google-t5/t5-small", "cpu", _DIALOGUES)
    trainer = partial(tuning.by_trainer, python_of("trainer"))
    programs = {
        **in_each_precision("seqsmith", tuning.by_seqsmith),
        "Seq2SeqTrainer as it comes, fp32": partial(trainer, "random", "fp32"),
        **in_each_precision("Seq2SeqTrainer grouped by length", partial(trainer, "group_by_length")),
    }
    return alternate(programs, bench.rounds)
