"""Time and peak memory on large generated files."""

from pathlib import Path

import numpy as np
from measuring import SEQSMITH, Bench, Results, run

_BLOCK_ROWS, _WORDS_A_SIDE = 100_000, 6


def write_pairs(file: Path, count: int) -> Path:
    generator, letters = np.random.default_rng(0), list("abcdefghijklmnopqrstuvwxyz")
    words = np.array(["".join(generator.choice(letters, generator.integers(2, 8))) for _ in range(5000)], dtype=object)
    with file.open("w", encoding="utf-8") as lines:
        for start in range(0, count, _BLOCK_ROWS):
            rows = words[generator.integers(len(words), size=(min(_BLOCK_ROWS, count - start), _WORDS_A_SIDE))].tolist()
            lines.writelines(f"{' '.join(row)}\t{' '.join(reversed(row))}\n" for row in rows)
    return file


def preparation(bench: Bench) -> Results:
    """A whole `train --steps 1`: reading, checks, subwords, ids and shuffling."""
    results = {}
    for count in (1_000_000, 10_000_000):
        file = write_pairs(bench.scratch / "pairs.tsv", count)
        flags = f"--steps 1 --metric loss --vocab-size 8000 --quiet --out run-{count}"
        finished = run(SEQSMITH, "train", file, flags, cwd=bench.scratch)
        size = file.stat().st_size / 1e6
        results[f"{count:,} pairs"] = [{"MB": size, "seconds": finished.seconds, "peak GB": finished.gigabytes}]
    return results


def scoring(bench: Bench) -> Results:
    """`score`, with all its usual metrics."""
    results = {}
    for count in (20_000, 200_000):
        file = write_pairs(bench.scratch / "lines.txt", count)
        finished = run(SEQSMITH, "score", file, file)
        results[f"{count:,} lines"] = [{"seconds": finished.seconds, "peak GB": finished.gigabytes}]
    return results
