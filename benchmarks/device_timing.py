"""Training and decoding speed on this machine's best device, on generated sentences."""

import random
import tempfile
import time
from pathlib import Path

import torch

import seqsmith


def generated_pairs(count: int) -> list[tuple[str, str]]:
    generator = random.Random(0)
    rows = [[f"w{generator.randrange(8000)}" for _ in range(generator.randint(8, 40))] for _ in range(count)]
    return [(" ".join(row), " ".join(reversed(row))) for row in rows]


def measure(pairs: list[tuple[str, str]], folder: Path, **settings: object) -> None:
    units = {"source_units": "word", "target_units": "word"}
    run = seqsmith.train(pairs, out=folder, metric="loss", eval_every=1000, quiet=True, **units, **settings)
    rate = [event for event in run.events if event["event"] == "train"][-1]["tokens_per_second"]
    model, sources = seqsmith.load(run), [source for source, _ in pairs[:200]]
    started = time.perf_counter()
    model.predict(sources, beam=5, max_length=30)
    decoded = len(sources) / (time.perf_counter() - started)
    used = "{model} on {device} in {precision}, {batch_tokens} tokens an update".format(**run.settings)
    print(f"{used}: {rate:,.0f} target tokens/s; beam 5: {decoded:,.0f} sentences/s")


def main() -> None:
    pairs = generated_pairs(20_000)
    trials: list[dict[str, object]] = [{"model": "tiny", "batch_tokens": 2048, "steps": 20}]
    if torch.cuda.is_available() or torch.backends.mps.is_available():
        print(torch.cuda.get_device_name() if torch.cuda.is_available() else "Apple GPU")
        trials = [
            {"model": model, "precision": precision, "batch_tokens": 8192, "steps": 100}
            for model in ("tiny", "base")
            for precision in ("auto", "fp32")
        ]
    with tempfile.TemporaryDirectory() as scratch:
        for number, trial in enumerate(trials):
            measure(pairs, Path(scratch) / str(number), **trial)


if __name__ == "__main__":
    main()
