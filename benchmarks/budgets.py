"""What a budget of time is spent on, and what a second core adds."""

import json
import statistics
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from corpora import multi30k_files
from measuring import SEQSMITH, Bench, Figures, Results, alternate, run

import seqsmith


def _korean(bench: Bench) -> list[object]:
    return [bench.data / "g2p/kor_train.tsv", "--valid", bench.data / "g2p/kor_dev.tsv"]


def _multi30k(bench: Bench) -> list[object]:
    return [*multi30k_files(bench, "train"), "--valid", *multi30k_files(bench, "valid")]


def step_seconds(out: Path) -> float:
    """Of a vote, the mean over its members, which must all have trained at the same time."""
    states = [json.loads(file.read_bytes()) for file in out.glob("**/checkpoints/*/training.json")]
    runs = len(list(out.glob("member-*"))) or 1
    return statistics.fmean(sorted(state["progress"]["step_seconds"] for state in states)[-runs:])


def shares(bench: Bench) -> Results:
    def measure(data: list[object], model: str, seconds: int) -> Figures:
        out = Path(mkdtemp(dir=bench.scratch))
        finished = run(SEQSMITH, "train", data, f"--model {model} --time {seconds}s --device cpu --out", out)
        return {"seconds": finished.seconds, "% of the budget in steps": 100 * step_seconds(out) / seconds}

    cases = [("Korean", _korean(bench), model) for model in ("auto", "best")] + [("Multi30k", _multi30k(bench), "auto")]
    programs = {
        f"{name}, --model {model} --time {seconds}s": partial(measure, data, model, seconds)
        for name, data, model in cases
        for seconds in (30, 60)
    }
    return alternate(programs, 1)


def cores(bench: Bench) -> Results:
    def measure(data: list[object], batch_tokens: int, threads: int) -> Figures:
        out = Path(mkdtemp(dir=bench.scratch))
        flags = f"--model tiny --batch-tokens {batch_tokens} --steps {40_960 // batch_tokens} --precision fp32"
        run(f"env OMP_NUM_THREADS={threads}", SEQSMITH, "train", data, flags, "--metric loss --device cpu --out", out)
        (steps,) = (event for event in seqsmith.Run(out).events if event["event"] == "train")
        return {"target tokens/s": steps["tokens_per_second"]}

    programs = {
        f"{name}, {threads} of 2 cores": partial(measure, data, batch_tokens, threads)
        for name, data, batch_tokens in (("Korean", _korean(bench), 1024), ("Multi30k", _multi30k(bench), 2048))
        for threads in (1, 2)
    }
    return alternate(programs, bench.rounds)
