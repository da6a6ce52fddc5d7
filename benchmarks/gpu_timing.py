"""Training speed on this machine's best device, beside the Trainer and a plain loop. The sentences are generated."""

import random
import sys
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from corpora import binarize, write_lines
from measuring import alternate, table
from throughput import BASE, SMALL, Training

from seqsmith.hardware import choose_hardware


def generate(folder: Path) -> None:
    generator = random.Random(0)
    for split, count in (("train", 60_000), ("valid", 10)):
        rows = [[f"w{generator.randrange(10_000)}" for _ in range(generator.randint(8, 40))] for _ in range(count)]
        write_lines(folder / f"{split}.src", map(" ".join, rows))
        write_lines(folder / f"{split}.tgt", (" ".join(reversed(row)) for row in rows))
    binarize(folder, "--joined-dictionary")


def main() -> None:
    hardware = choose_hardware(None, None, print)
    on_gpu = hardware.device.type != "cpu"
    shapes = {"small": SMALL, "base": BASE} if on_gpu else {"small": SMALL}
    sizes = (8192, 120, 20) if on_gpu else (1024, 8, 3)
    with tempfile.TemporaryDirectory() as scratch:
        generate(folder := Path(scratch))
        for name, shape in shapes.items():
            training = Training(folder, folder, shape, *sizes)
            loop = partial(training.by_loop, sys.executable, precision=hardware.precision)
            programs = {
                "seqsmith": partial(training.by_seqsmith, hardware.precision, "--distributed-world-size 1"),
                "nn.Transformer": partial(loop, "plain"),
            }
            if find_spec("transformers") and find_spec("accelerate"):
                programs["Seq2SeqTrainer"] = partial(loop, "trainer")
            else:
                print("The Trainer is left out: this Python lacks transformers or accelerate.")
            results = table(alternate(programs, rounds=2 if on_gpu else 1))
            print(f"\n## {name}, on {hardware.name} in {hardware.precision}. Memory is the host's.\n\n{results}")


if __name__ == "__main__":
    main()
