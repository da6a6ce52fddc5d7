"""Make these fixtures with real fairseq 0.12.2, on generated data: use build/peers/fairseq/bin/python."""

import json
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent.absolute()
RECIPES = json.loads((HERE / "recipes.json").read_text())
# With PyTorch 2, fairseq's fast path for post-norm models crashes. It is off for versions before 1.12.
LAUNCHER = "import torch; from fairseq_cli import {0}; torch.__version__ = '1.11.0'; {0}.cli_main()"


def fairseq(command, flags, text=None):
    arguments = [sys.executable, "-c", LAUNCHER.format(command), *shlex.split(flags)]
    return subprocess.run(arguments, input=text, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


def write_text():
    """Words to their capitals in reverse. Some are rare, some are split with @@, and one pair is empty."""
    generator = random.Random(0)
    words, weights = [*"abcdefghij", "k@@", "한", "é", *(f"r{n}" for n in range(30))], [60] * 13 + [1] * 30
    Path("text").mkdir()
    for split, count in (("train", 330), ("valid", 24), ("test", 16)):
        rows = [generator.choices(words, weights, k=generator.randint(1, 9)) for _ in range(count)]
        rows[5] = [] if split == "train" else rows[5]
        targets = [[word.upper() for word in row[::-1] if word != "a"] + ["."] * (len(row) % 2) for row in rows]
        for language, side in (("src", rows), ("tgt", targets)):
            Path(f"text/{split}.{language}").write_text("".join(" ".join(row) + "\n" for row in side), encoding="utf-8")


def logits_of(checkpoint):
    import torch
    from fairseq import checkpoint_utils

    torch.__version__ = "1.11.0"
    (model,), _, task = checkpoint_utils.load_model_ensemble_and_task([checkpoint])
    task.load_dataset("test")
    batch = task.dataset("test").collater([task.dataset("test")[row] for row in range(3)])
    logits, real = model.eval()(**batch["net_input"])[0], batch["target"] != 1
    rows = {int(row): logits[at][real[at]].tolist() for at, row in enumerate(batch["id"])}
    return [[round(value, 6) for value in token] for row in sorted(rows) for token in rows[row]]


def lines_of(output, marks):
    return [line for line in output.splitlines() if line.startswith(marks)]


def make_model(name, recipe):
    data, shape = recipe["data"], f"{RECIPES['shape']} {recipe['shape']}"
    fairseq("train", f"{data} {shape} {RECIPES['first_training']} --save-dir {name} {recipe.get('saving', '')}")
    checkpoint = shutil.copyfile(f"{name}/checkpoint_last.pt", HERE / f"{name}.pt")
    log = fairseq("train", f"{data} {shape} {recipe['tuning']} {RECIPES['tuning']} --finetune-from-model {checkpoint}")
    shutil.rmtree("checkpoints", ignore_errors=True)
    generated = fairseq("generate", f"{data} --path {checkpoint} {recipe['generating']}")
    typed = fairseq("interactive", f"{data} --path {checkpoint} --nbest 2", RECIPES["typed"])
    expected = {
        "logits": logits_of(str(checkpoint)),
        "log": [line.split(" | ", 2)[2] for line in log.splitlines() if '| {"epoch"' in line],
        "generated": lines_of(generated, ("S-", "T-", "H-", "D-", "P-", "Generate")),
        "typed": lines_of(typed, ("S-", "H-", "D-", "P-")),
    }
    parts = (",\n".join(json.dumps(row, ensure_ascii=False) for row in rows) for rows in expected.values())
    text = ",\n".join(f'"{key}": [\n{part}\n]' for key, part in zip(expected, parts))  # noqa: B905 (Python 3.8)
    (HERE / f"{name}.json").write_text(f"{{{text}}}\n", encoding="utf-8")


def provoke_errors():
    """The ends of real logs, by what `seqsmith explain` should call them."""
    train = f"{RECIPES['shape']} --optimizer adam --batch-size 64 --max-update 9 --no-save"
    attempts = {
        "half-precision-needs-gpu": f"joined {train} --fp16",
        "fairseq-row-too-long": f"joined {train} --max-source-positions 5",
        "fairseq-data": f"separate {train} --share-all-embeddings",
        "size-mismatch": f"separate {train} --activation-fn gelu --finetune-from-model {HERE}/post-shared.pt",
        "loss-scale-exhausted": f"joined {train} --lr 1e30",
    }
    logs = {}
    for name, flags in attempts.items():
        arguments = [sys.executable, "-c", LAUNCHER.format("train"), *shlex.split(flags)]
        log = subprocess.run(arguments, capture_output=True, encoding="utf-8", check=False).stderr
        log = re.sub(r"[^\s\"']*site-packages/", "", log.replace(str(HERE), "."))
        unindented = [line[:200] for line in log[log.index("Traceback") :].splitlines() if line[:1].strip()]
        logs[name] = "\n".join(unindented)
    (HERE / "errors.json").write_text(json.dumps(logs, indent=1) + "\n")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write_text()
        for name, flags in RECIPES["data"].items():
            fairseq("preprocess", f"{flags} --destdir {name}")
            Path(name, "preprocess.log").unlink()
        for name in ("text", *RECIPES["data"]):
            shutil.copytree(name, HERE / name, dirs_exist_ok=True)
        for name, recipe in RECIPES["models"].items():
            make_model(name, recipe)
        provoke_errors()


if __name__ == "__main__":
    main()
