"""Time and peak memory of `seqsmith train --steps 1` on generated pairs: reading, checks, subwords, ids, shuffling."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

BLOCK_ROWS = 100_000


def write_pairs(file: Path, count: int, words_a_side: int) -> None:
    generator, letters = np.random.default_rng(0), list("abcdefghijklmnopqrstuvwxyz")
    words = np.array(["".join(generator.choice(letters, generator.integers(2, 8))) for _ in range(5000)], dtype=object)
    with file.open("w", encoding="utf-8") as lines:
        for start in range(0, count, BLOCK_ROWS):
            rows = words[generator.integers(len(words), size=(min(BLOCK_ROWS, count - start), words_a_side))].tolist()
            lines.writelines(f"{' '.join(row)}\t{' '.join(reversed(row))}\n" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=int, nargs="+")
    parser.add_argument("--words", type=int, default=6, help="on each side of a pair")
    options = parser.parse_args()
    for count in options.pairs:
        with tempfile.TemporaryDirectory() as scratch:
            data = Path(scratch, "pairs.tsv")
            write_pairs(data, count, options.words)
            flags = ["--steps=1", "--metric=loss", "--vocab-size=8000", "--quiet", f"--out={scratch}/run"]
            started = time.monotonic()
            process = subprocess.Popen(
                [sys.executable, "-m", "seqsmith", "train", data, *flags], stdout=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                sys.exit("The run failed.")
            seconds, peak = time.monotonic() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
            size = data.stat().st_size / 1e6
            print(
                f"{count:,} pairs ({size:,.0f} MB): {seconds:.0f} s, at most {peak / 1e9:.2f} GB",
                flush=True,
            )


if __name__ == "__main__":
    main()
