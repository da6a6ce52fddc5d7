"""How many wrong transcriptions, planted in a word list, `seqsmith audit` puts among its first rows.

python benchmarks/planted_errors.py WORDS.tsv [--time 55s] [--seeds 3]
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PLANTED, FIRST = 10, 40


def spoiled(phones: list[str], others: list[list[str]], kind: int, generator: random.Random) -> list[str]:
    """Another word's phones, one phone changed, one left out, or two exchanged."""
    at, other = generator.randrange(len(phones) - 1), generator.choice(others)
    return [
        other,
        [*phones[:at], generator.choice(other), *phones[at + 1 :]],
        [*phones[:at], *phones[at + 1 :]],
        [*phones[:at], phones[at + 1], phones[at], *phones[at + 2 :]],
    ][kind % 4]


def trial(rows: list[list[str]], budget: str, seed: int) -> str:
    generator, phones = random.Random(seed), [row[1].split() for row in rows]
    planted = generator.sample([at for at, each in enumerate(phones) if len(each) > 2], PLANTED)
    for kind, at in enumerate(planted):
        while phones[at] == rows[at][1].split():
            phones[at] = spoiled(phones[at], phones, kind, generator)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "words.tsv")
        file.write_text(
            "".join(f"{row[0]}\t{' '.join(each)}\n" for row, each in zip(rows, phones, strict=True)), "utf-8"
        )
        started = time.monotonic()
        output = subprocess.check_output(
            [sys.executable, "-m", "seqsmith", "audit", file, "--time", budget, "--json", "--quiet"]
        )
    lines = [each["line"] - 1 for each in json.loads(output)]
    ranks = [lines.index(at) + 1 if at in lines else None for at in planted]
    found = sum(at in lines[:FIRST] for at in planted)
    seconds = time.monotonic() - started
    return f"seed {seed}: {found} of {PLANTED} in the first {FIRST} of {len(lines)}, in {seconds:.0f} s; ranks {ranks}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", type=Path)
    parser.add_argument("--time", default="55s")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    table = [line.split("\t") for line in options.words.read_text("utf-8").splitlines()]
    for number in range(options.seeds):
        print(trial(table, options.time, number), flush=True)
