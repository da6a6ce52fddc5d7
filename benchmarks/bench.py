"""Measure seqsmith beside its peers. Each row prints a table, and keeps its figures in build/bench/ROW.json."""

import argparse
import json
import tempfile
from pathlib import Path

import budgets
import decoding
import fine_tuning
import races
import scale
import startup
import throughput
from measuring import Bench, cpu_name, table
from peers import ROOT
from plot import draw_races

ROWS = {
    "small": throughput.small,
    "base": throughput.base,
    "cores": budgets.cores,
    "shares": budgets.shares,
    "korean": races.korean,
    "icelandic": races.icelandic,
    "multi30k": races.multi30k,
    "samsum": fine_tuning.samsum,
    "summaries": fine_tuning.summaries,
    "beam": decoding.beam,
    "generate": decoding.generate,
    "startup": startup.startup,
    "preparation": scale.preparation,
    "scoring": scale.scoring,
}
KEPT = ROOT / "build" / "bench"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds g2p/, multi30k/ and samsum/")
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)}; by default, all")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}: choose from {', '.join(ROWS)}")
    if not any((options.data / name).is_dir() for name in ("g2p", "multi30k", "samsum")):
        parser.error(f"{options.data} holds none of the data: docs/reference/benchmarks.md says where to get it")
    print(f"On {cpu_name()}")
    KEPT.mkdir(parents=True, exist_ok=True)
    for row in options.rows or ROWS:
        with tempfile.TemporaryDirectory() as scratch:
            results = ROWS[row](Bench(options.data.resolve(), KEPT, Path(scratch), options.rounds))
        (KEPT / f"{row}.json").write_text(json.dumps(results, indent=1))
        print(f"\n## {row}\n\n{table(results)}", flush=True)
    if picture := draw_races(KEPT):
        print(f"\nQuality against time: {picture}")


if __name__ == "__main__":
    main()
