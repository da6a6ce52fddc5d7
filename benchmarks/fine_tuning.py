"""Dialogues a second: one epoch of t5-small on SAMSum's first dialogues, in batches of eight."""

import json
import re
import shutil
from functools import partial

from measuring import PROGRAMS, SEQSMITH, Bench, Figures, Results, alternate, in_each_precision, run
from peers import python_of

import seqsmith

_DIALOGUES, _BATCH_SIZE, _LONGEST = 192, 8, 512


def _ours(bench: Bench, precision: str) -> Figures:
    shutil.rmtree(bench.scratch / "model", ignore_errors=True)
    finished = run(
        SEQSMITH,
        "train train.json --valid valid.json --model google-t5/t5-small --prefix 'summarize: ' --device cpu",
        f"--epochs 1 --batch-size {_BATCH_SIZE} --max-row-tokens {_LONGEST} --metric loss --out model",
        f"--precision {precision}",
        cwd=bench.scratch,
    )
    events = seqsmith.Run(bench.scratch / "model").events
    # The first event comes just before the first step.
    seconds = [each for each in events if each["event"] == "train"][-1]["seconds"] - events[0]["seconds"]
    return {"dialogues/s": _DIALOGUES / seconds, "peak GB": finished.gigabytes}


def _trainer(bench: Bench, strategy: str, precision: str) -> Figures:
    arguments = f"train.json {_BATCH_SIZE} {_LONGEST} {strategy} {precision}"
    finished = run(python_of("trainer"), PROGRAMS / "trainer_t5.py", arguments, cwd=bench.scratch)
    seconds = float(re.search(r"(?m)^took (.*)", finished.text)[1])
    return {"dialogues/s": _DIALOGUES / seconds, "peak GB": finished.gigabytes}


def samsum(bench: Bench) -> Results:
    for name, source, count in (("train", "train", _DIALOGUES), ("valid", "val", 8)):
        rows = json.loads((bench.data / f"samsum/{source}.json").read_bytes())
        (bench.scratch / f"{name}.json").write_text(json.dumps(rows[:count]))
    programs = {
        **in_each_precision("seqsmith", partial(_ours, bench)),
        "Seq2SeqTrainer as it comes, fp32": partial(_trainer, bench, "random", "fp32"),
        **in_each_precision("Seq2SeqTrainer grouped by length", partial(_trainer, bench, "group_by_length")),
    }
    return alternate(programs, bench.rounds)
