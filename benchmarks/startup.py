"""Seconds from the start of a process, beside those of the imports that it cannot do without."""

import shutil
import subprocess
import sys
import time
from functools import partial

from measuring import ENVIRONMENT, SEQSMITH, Bench, Figures, Results, alternate, run


def _whole(bench: Bench, command: list[str]) -> Figures:
    """The second of two runs, so that files are cached."""
    for _ in range(2):
        started = time.monotonic()
        subprocess.run(command, cwd=bench.scratch, env=ENVIRONMENT, capture_output=True, check=True)
    return {"seconds": time.monotonic() - started}


def _import_torch() -> Figures:
    """Without the exit, which is slow too."""
    return {"seconds": run([sys.executable, "-c", "import torch; print()"]).lines[0][0]}


def _first_step(bench: Bench) -> Figures:
    """With the size and the batch of a real run: the plan for a single step would be far smaller."""
    train, valid = (bench.data / f"g2p/kor_{each}.tsv" for each in ("train", "dev"))
    shutil.rmtree(bench.scratch / "runs", ignore_errors=True)
    flags = "--model tiny --batch-tokens 1024 --steps 1 --out runs/first"
    finished = run(SEQSMITH, "train", train, "--valid", valid, flags, cwd=bench.scratch)
    return {"seconds": next(seconds for seconds, line in finished.lines if line.startswith("train  step 1 "))}


def startup(bench: Bench) -> Results:
    programs = {
        "import torch": _import_torch,
        "the end of the first step": partial(_first_step, bench),
        "import pydantic": partial(_whole, bench, [sys.executable, "-c", "import pydantic"]),
        "seqsmith --help": partial(_whole, bench, [*SEQSMITH, "--help"]),
        "seqsmith ps -a": partial(_whole, bench, [*SEQSMITH, "ps", "-a"]),
    }
    return alternate(programs, bench.rounds)
