"""The SIGMORPHON 2020 recipe on Korean, typed the same into real fairseq and into `seqsmith fairseq`."""

import argparse
import re
import subprocess
import sys
import tempfile
import time
import unicodedata
from pathlib import Path

SIDES = ("layers=4", "attention-heads=4", "embed-dim=128", "ffn-embed-dim=512", "normalize-before")
RECIPE = (
    f"--arch=transformer {' '.join(f'--{side}-{flag}' for side in ('encoder', 'decoder') for flag in SIDES)} "
    "--share-decoder-input-output-embed --activation-fn=relu --attention-dropout=.1 --activation-dropout=.1 "
    "--criterion=label_smoothed_cross_entropy --label-smoothing=.1 --optimizer=adam --lr=1e-3 "
    "--lr-scheduler=inverse_sqrt --warmup-init-lr=1e-7 --warmup-updates=1000 --clip-norm=1. --batch-size=256 "
    "--save-interval=5 --disable-validation --cpu --num-workers=0"
)


def write_sides(data: Path, folder: Path) -> None:
    """Words as jamo with spaces between them."""
    for split in ("train", "dev"):
        rows = [line.split("\t") for line in (data / f"g2p/kor_{split}.tsv").read_text(encoding="utf-8").splitlines()]
        words = (" ".join(unicodedata.normalize("NFD", word)) for word, _ in rows)
        (folder / f"{split}.g").write_text("".join(f"{word}\n" for word in words), encoding="utf-8")
        (folder / f"{split}.p").write_text("".join(f"{phones}\n" for _, phones in rows), encoding="utf-8")


def run_recipe(prefix: list[str], data: Path, updates: int, seed: int) -> tuple[float, float]:
    """Seconds of the whole `train` command, and dev accuracy. `prefix` has {} where the command's name goes."""
    with tempfile.TemporaryDirectory() as scratch:

        def run(command: str, flags: str) -> str:
            arguments = [part.format(command) for part in prefix] + flags.split()
            return subprocess.run(arguments, cwd=scratch, capture_output=True, encoding="utf-8", check=True).stdout

        write_sides(data, Path(scratch))
        limits = "--tokenizer=space --thresholdsrc=5 --thresholdtgt=5"
        run("preprocess", f"-s g -t p --trainpref train --validpref dev --destdir bin {limits}")
        started = time.monotonic()
        run("train", f"bin {RECIPE} --max-update={updates} --seed={seed}")
        seconds = time.monotonic() - started
        lines = run("generate", "bin --path checkpoints/checkpoint_last.pt --gen-subset valid --beam 5 --cpu")
    targets, outputs = (dict(re.findall(rf"(?m)^{mark}-(\d+)\t(?:.*\t)?(.*)$", lines)) for mark in "TH")
    return seconds, 100 * sum(outputs[row] == target for row, target in targets.items()) / len(targets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds g2p/")
    parser.add_argument("--fairseq", required=True, help="the Python that has fairseq 0.12.2")
    parser.add_argument("--updates", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1917)
    options = parser.parse_args()
    tools = {
        "seqsmith": [sys.executable, "-m", "seqsmith", "fairseq", "{}"],
        "fairseq": [options.fairseq, "-m", "fairseq_cli.{}"],
    }
    for name, prefix in tools.items():
        seconds, accuracy = run_recipe(prefix, options.data.absolute(), options.updates, options.seed)
        print(f"{name}: dev accuracy {accuracy:.1f} after {options.updates:,} updates, in {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main()
