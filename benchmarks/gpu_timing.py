"""Training speed on this machine's GPU, beside a plain loop and the Trainer. It needs no data and no network."""

import argparse
import json
import random
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from corpora import binarize, write_lines
from fine_tuning import FineTuning
from measuring import Figures, alternate, table
from throughput import BASE, SMALL, Shape, Training

from seqsmith.hardware import Hardware, choose_hardware

_WORDS, _SENTENCES, _DIALOGUES = 10_000, 40_000, 4000

Programs = dict[str, Callable[[], Figures]]


def words(generator: random.Random, count: float) -> list[str]:
    return [f"w{generator.randrange(_WORDS)}" for _ in range(max(3, round(count)))]


def from_scratch(shape: Shape, folder: Path, hardware: Hardware) -> Programs:
    """The first epoch is left untimed, and the next two are timed."""
    generator = random.Random(0)
    for split, count in (("train", _SENTENCES), ("valid", 10)):
        rows = [words(generator, generator.uniform(8, 40)) for _ in range(count)]
        write_lines(folder / f"{split}.src", map(" ".join, rows))
        write_lines(
            folder / f"{split}.tgt",
            (" ".join(words(generator, len(row) * generator.uniform(0.8, 1.2))) for row in rows),
        )
    binarize(folder, "--joined-dictionary")
    training = Training(folder, folder, shape, batch_tokens=8192, updates=420, untimed=140)
    return {
        "seqsmith": partial(training.by_seqsmith, hardware.precision, "--distributed-world-size 1"),
        "nn.Transformer": partial(training.by_loop, sys.executable, "plain", hardware.precision),
    }


def t5_small(folder: Path, hardware: Hardware) -> Programs:
    """Its shape with random weights, and dialogues of about SAMSum's lengths. The whole epoch is timed."""
    import transformers

    pieces = ["<pad>", "</s>", "<unk>", "▁", "▁summarize:", *(f"▁w{number}" for number in range(_WORDS))]
    transformers.T5Tokenizer([(piece, -1.0) for piece in pieces], extra_ids=0).save_pretrained(folder / "t5")
    transformers.T5ForConditionalGeneration(transformers.T5Config(decoder_start_token_id=0)).save_pretrained(
        folder / "t5"
    )
    generator = random.Random(0)

    def text(usual: float, spread: float) -> str:
        return " ".join(words(generator, usual * generator.lognormvariate(0, spread)))

    for split, count in (("train", _DIALOGUES), ("valid", 8)):
        rows = [{"dialogue": text(120, 0.7), "summary": text(25, 0.5)} for _ in range(count)]
        (folder / f"{split}.json").write_text(json.dumps(rows))
    tuning = FineTuning(folder, "t5", str(hardware.device), _DIALOGUES)
    precision = "fp32" if hardware.precision == "fp16" else hardware.precision  # T5 overflows in fp16
    return {
        f"seqsmith, {precision}": partial(tuning.by_seqsmith, precision),
        f"Seq2SeqTrainer, {precision}": partial(tuning.by_trainer, sys.executable, "group_by_length", precision),
    }


ROWS = {"small": partial(from_scratch, SMALL), "base": partial(from_scratch, BASE), "t5-small": t5_small}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=list(ROWS), help=f"any of {', '.join(ROWS)}")
    parser.add_argument("--precision", choices=["bf16", "fp16", "fp32"])
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    hardware = choose_hardware(None, options.precision, print)
    for name in options.rows:
        if name == "t5-small" and not (find_spec("transformers") and find_spec("accelerate")):
            print("t5-small is left out: this Python lacks transformers or accelerate.")
            continue
        with tempfile.TemporaryDirectory() as scratch:
            results = table(alternate(ROWS[name](Path(scratch), hardware), options.rounds))
        print(
            f"\n## {name}, on {hardware.name} in {hardware.precision}. Memory is the host's.\n\n{results}", flush=True
        )


if __name__ == "__main__":
    main()
