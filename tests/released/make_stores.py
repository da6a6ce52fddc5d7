"""Make the stores, and record what the release does with them. Only the release's own code may do that:

git worktree add ../release 326f11c
cd tests && PYTHONPATH=$PWD/../../release/src OMP_NUM_THREADS=1 python -m released.make_stores

With --keep-stores it only records, which is how a new case gets its expected values.
"""

import io
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

from released import recipes
from released.cases import CASES
from released.commands import attempt, output
from released.copies import MADE_IN, MADE_ON, STORES, checksums, working_in
from released.curves import CURVES
from released.expected import observe, save
from released.toy_data import write_data

import seqsmith

RELEASE = "326f11c"
_CONFIGS = {
    "t5": {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2, "feed_forward_proj": "gated-gelu"},
    "gpt2": {"n_embd": 16, "n_inner": 16, "n_layer": 1, "n_head": 2, "n_positions": 64},
}


class CtrlCAtFirstValidation(io.StringIO):
    """A terminal whose user always stops the run at the same step."""

    def write(self, text):
        if text.startswith("valid") and " 150 " in text:
            signal.raise_signal(signal.SIGINT)
        return super().write(text)


def make_huggingface_model(family, out):
    config = Path(f"base/{family}.json")
    config.write_text(json.dumps({"model_type": family} | _CONFIGS[family]))
    settings = f"{recipes.EXACT} --vocab-size 300 --lr 0.01 --batch-tokens 256 --steps 150 --eval-every 150"
    output(f"train data/phrases.tsv --valid data/phrases-test.tsv --model {config} {settings} --out runs/{family}")
    output(f"export {family} --to huggingface --out {out}")
    output(f"rm {family}")


def make_runs():
    output(recipes.FINISHED)
    status, _, said = attempt(recipes.STOPPED, CtrlCAtFirstValidation())
    assert status == 128 + signal.SIGINT, said
    output(recipes.FEATURES)
    output(recipes.LORA)
    texts = "--trainpref data/phrases --validpref data/phrases-test --testpref data/phrases-test"
    output(f"fairseq preprocess -s src -t tgt {texts} --destdir data/bin")
    output(f"{recipes.FAIRSEQ} --max-update 100")
    output(f"{recipes.GROUP} --seeds 1,2")
    output(f"{recipes.SEARCH} --trials 2")


def make_stores():
    for name in ("data", "base"):
        Path(name).mkdir()
    write_data(Path("data"))
    make_huggingface_model("t5", "exports/huggingface")
    make_huggingface_model("gpt2", "base/gpt2")
    make_runs()
    output("board create words data/words-test.tsv --metric ser --metric accuracy")
    output(f"submit group --board words {recipes.EXACT}")
    output(f"submit finished --board words --beam 2 --memo 'a narrow beam' {recipes.EXACT}")
    output("export finished --to ctranslate2 --out exports/ctranslate2")
    # The fine-tune must not need the model that it started from.
    shutil.rmtree("base")


def require_the_release():
    source = Path(seqsmith.__file__).parent
    if subprocess.run(["git", "diff", "--quiet", RELEASE, "--", "."], cwd=source, check=False).returncode:
        sys.exit(f"{source} is not the code of {RELEASE}.\n\n{__doc__}")


def main():
    require_the_release()
    if "--keep-stores" not in sys.argv:
        Path(MADE_IN).mkdir()
        try:
            with working_in(MADE_IN), patch("socket.gethostname", return_value=MADE_ON):
                make_stores()
            shutil.rmtree(STORES, ignore_errors=True)
            shutil.copytree(MADE_IN, STORES)
        finally:
            # Or a store that still needs this folder would seem to work.
            shutil.rmtree(MADE_IN)
        save("checksums", checksums())
    save("cases", {name: observe(case) for name, case in CASES.items()})
    save("curves", {name: observe(curve) for name, curve in CURVES.items()})


if __name__ == "__main__":
    main()
