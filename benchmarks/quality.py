"""Test scores of the automatic plan on public data, with no flags but the data, the model and the budget."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def g2p(language: str) -> list[str]:
    return [f"g2p/{language}_{split}.tsv" for split in ("train", "dev", "test")]


# The files to train, validate and test on, and any flags that the data needs.
TASKS = {
    "korean": (g2p("kor"), []),
    "dutch": (g2p("dut"), []),
    "icelandic": (g2p("ice"), []),
    "greek": (g2p("gre"), []),
    "finnish": ([f"inflection/finnish-{split}" for split in ("train-high", "dev", "uncovered-test")], ["--features=3"]),
    "multi30k": ([f"multi30k/{name}.en.gz multi30k/{name}.de.gz" for name in ("train", "val", "test_2016_flickr")], []),
    "multi30k-tok": (
        [
            f"multi30k/tok/{name}.lc.norm.tok.en multi30k/tok/{name}.lc.norm.tok.de"
            for name in ("train", "val", "test_2016_flickr")
        ],
        [],
    ),
    "samsum": (
        [f"samsum/{split}.json" for split in ("train", "val", "test")],
        ["--model=google-t5/t5-small", "--prefix=summarize: "],
    ),
}


def seqsmith(*arguments: object) -> str:
    command = [sys.executable, "-m", "seqsmith", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def scores(*arguments: object) -> dict[str, float]:
    return json.loads(seqsmith("evaluate", *arguments, "--rouge-units=stem", "--json"))["metrics"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds g2p/, inflection/, multi30k/ and samsum/")
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("--time", help="the budget; without it, training goes on until validation stops improving")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--steps", type=int, help="a budget that does not depend on the machine")
    parser.add_argument("--trials", type=int, help="search, and score both the automatic plan and the winner")
    parser.add_argument("--model", help="by default, the automatic one")
    parser.add_argument("--precision", help="by default, the fastest that the machine has")
    options = parser.parse_args()
    splits, flags = TASKS[options.task]
    train, valid, test = ([options.data / file for file in split.split()] for split in splits)
    budget = ["--time", options.time] if options.time else ["--steps", options.steps] if options.steps else []
    flags = [*flags, *(f"--{name}={value}" for name in ("model", "precision") if (value := getattr(options, name)))]
    results = []
    for seed in range(1, options.seeds + 1):
        with tempfile.TemporaryDirectory() as out:
            started = time.monotonic()
            given = [*train, "--valid", *valid, *flags, *budget, "--seed", seed, "--out", out]
            if options.trials:
                print(seqsmith("search", *given, "--trials", options.trials, "--devices", os.cpu_count()))
            else:
                seqsmith("train", *given)
            seconds = time.monotonic() - started
            if options.trials:
                print(f"the automatic plan: {scores(Path(out, 'trial-000'), *test)}")
            on_dev = scores(out, *valid)
            results.append(scores(out, *test))
        print(f"{options.task}, seed {seed}, {seconds:.1f} s: test {results[-1]}, dev {on_dev}", flush=True)
    means = {name: round(statistics.fmean(result[name] for result in results), 2) for name in results[0]}
    print(f"{options.task}, mean of {len(results)}: {means}")


if __name__ == "__main__":
    main()
