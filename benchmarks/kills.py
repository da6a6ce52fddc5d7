"""Kill a run with SIGKILL again and again, at seeded random moments, and compare it with one that was left alone."""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import seqsmith


def saved_step(out: Path) -> int:
    return max((int(path.name[5:]) for path in out.glob("checkpoints/step-*[0-9]")), default=0)


def outcome(out: Path) -> tuple[bytes, list[dict[str, object]]]:
    """The last weights, and the events without their times."""
    events = [{key: value for key, value in each.items() if "second" not in key} for each in seqsmith.Run(out).events]
    return (out / f"checkpoints/step-{saved_step(out):06d}/model.safetensors").read_bytes(), events


def kill_once(command: list[str], out: Path, generator: random.Random) -> None:
    """One kill in five falls within start-up, and the others soon after a new checkpoint."""
    before = saved_step(out)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        if generator.random() < 0.2:
            time.sleep(generator.uniform(0, 3))
        else:
            while saved_step(out) == before and process.poll() is None:
                time.sleep(0.005)
            time.sleep(generator.uniform(0, 0.15))
        if process.poll() is not None:
            sys.exit(f"The run ended by itself, with status {process.returncode}.")
        process.kill()
    if saved_step(out) < before:
        sys.exit(f"The checkpoint at step {before} was lost.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    kills, generator = parser.parse_args().kills, random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        data, killed, whole = (Path(scratch, name) for name in ("pairs.tsv", "killed", "whole"))
        words = ["".join(generator.choices("abcdefghij", k=generator.randint(3, 9))) for _ in range(1000)]
        data.write_text("".join(f"{word}\t{word[::-1]}\n" for word in words), encoding="utf-8")
        flags = f"--steps {15 * kills} --save-every 2 --eval-every 20 --dropout 0.1 --batch-tokens 256 --quiet --out"
        command = [sys.executable, "-m", "seqsmith", "train", str(data), *flags.split()]
        in_mid_save = 0
        for _ in range(kills):
            kill_once([*command, str(killed)], killed, generator)
            in_mid_save += any(killed.glob("checkpoints/*.partial"))
        print(f"{kills} kills up to step {saved_step(killed)}; after {in_mid_save}, a checkpoint lay half written.")
        for out in (killed, whole):
            subprocess.run([*command, str(out)], stdout=subprocess.DEVNULL, check=True)
        if outcome(killed) != outcome(whole):
            sys.exit("The killed run differs from the unbroken one.")
        print(f"At step {saved_step(killed)}, weights and events equal the unbroken run's bit for bit.")


if __name__ == "__main__":
    main()
