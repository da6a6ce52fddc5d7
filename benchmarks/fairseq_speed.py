"""Target tokens a second in training, seqsmith and fairseq 0.12.2 in turns, on the same subwords of Multi30k.

Both train 4+4 pre-norm layers of width 128 (FFN 256, 4 heads) with tied embeddings, 10,000 subwords, dropout 0.3,
label smoothing 0.1 and Adam, in batches of 4,096 tokens. fairseq's first five updates are left out of its figure;
all of ours count.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import sentencepiece

import seqsmith
from seqsmith.data.lines import read_lines

FAIRSEQ_FLAGS = [
    "--cpu",
    "--arch",
    "transformer",
    "--share-all-embeddings",
    "--dropout",
    "0.3",
    "--max-tokens",
    "4096",
    "--optimizer",
    "adam",
    "--lr",
    "1e-3",
    "--clip-norm",
    "1",
    "--criterion",
    "label_smoothed_cross_entropy",
    "--label-smoothing",
    "0.1",
    "--num-workers",
    "0",
    "--disable-validation",
    "--no-save",
    "--log-format",
    "json",
    "--log-interval",
    "5",
] + [
    f"--{side}-{flag}"
    for side in ("encoder", "decoder")
    for flag in ("layers=4", "embed-dim=128", "ffn-embed-dim=256", "attention-heads=4", "normalize-before")
]
OUR_FLAGS = [
    "--device",
    "cpu",
    "--precision",
    "fp32",
    "--source-units",
    "word",
    "--target-units",
    "word",
    "--encoder-layers",
    "4",
    "--decoder-layers",
    "4",
    "--width",
    "128",
    "--ffn-width",
    "256",
    "--heads",
    "4",
    "--dropout",
    "0.3",
    "--batch-tokens",
    "4096",
    "--lr",
    "1e-3",
    "--metric",
    "loss",
    "--quiet",
]


def run(*command: object) -> str:
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(result.stderr)
    return result.stdout


def prepare(data: Path, work: Path, fairseq: Path) -> None:
    sides = {side: list(read_lines(data / f"train.{side}.gz")) for side in ("en", "de")}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sides["en"] + sides["de"]),
        model_prefix=work / "subwords",
        model_type="bpe",
        vocab_size=10_000,
        minloglevel=2,
    )
    subwords = sentencepiece.SentencePieceProcessor(str(work / "subwords.model"))
    for side, lines in sides.items():
        pieces = [" ".join(row) + "\n" for row in subwords.encode(lines, out_type=str)]
        (work / f"train.{side}").write_text("".join(pieces), encoding="utf-8")
        (work / f"valid.{side}").write_text("".join(pieces[:20]), encoding="utf-8")
    flags = ["-s", "en", "-t", "de", "--joined-dictionary", "--trainpref", work / "train", "--destdir", work / "bin"]
    run(fairseq, "-m", "fairseq_cli.preprocess", *flags, "--validpref", work / "valid")


def time_fairseq(work: Path, fairseq: Path, steps: int) -> float:
    flags = [*FAIRSEQ_FLAGS, "--max-update", steps, "--save-dir", work / "fairseq"]
    log = run(fairseq, "-m", "fairseq_cli.train", work / "bin", *flags)
    reports = [json.loads(line[line.index("{") :]) for line in log.splitlines() if "| train_inner |" in line][1:]
    tokens = [float(report["wpb"]) for report in reports]
    return statistics.harmonic_mean([float(report["wps"]) for report in reports], tokens)


def time_ours(work: Path, optimizer: str, steps: int) -> float:
    out = tempfile.mkdtemp(dir=work)
    data = [work / "train.en", work / "train.de", "--valid", work / "valid.en", work / "valid.de"]
    flags = [*OUR_FLAGS, "--optimizer", optimizer, "--steps", steps, "--out", out]
    run(sys.executable, "-m", "seqsmith", "train", *data, *flags)
    reports = [event for event in seqsmith.Run(out).events if event["event"] == "train"]
    ends = [0, *(report["step"] for report in reports)]
    spans = [ends[index + 1] - ends[index] for index in range(len(reports))]
    return statistics.harmonic_mean([report["tokens_per_second"] for report in reports], spans)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with Multi30k's train.en.gz and train.de.gz")
    parser.add_argument("--fairseq", type=Path, required=True, help="a Python that has fairseq")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=25)
    options = parser.parse_args()
    rates: dict[str, list[float]] = {"fairseq": [], "seqsmith, AdamW": [], "seqsmith, Muon": []}
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        prepare(options.data, work, options.fairseq)
        for _ in range(options.rounds):
            rates["fairseq"].append(time_fairseq(work, options.fairseq, options.steps))
            rates["seqsmith, AdamW"].append(time_ours(work, "adamw", options.steps))
            rates["seqsmith, Muon"].append(time_ours(work, "muon", options.steps))
    for name, values in rates.items():
        median, baseline = statistics.median(values), statistics.median(rates["fairseq"])
        print(f"{name:16} {median:6,.0f} tokens/s ({min(values):,.0f} to {max(values):,.0f})  {median / baseline:.2f}x")


if __name__ == "__main__":
    main()
