"""Run the device tests and then the timings, with this Python's own PyTorch and transformers.

Only what it lacks is installed, into build/gpu-check. On a machine with no network, bring those wheels and set
PIP_NO_INDEX=1 and PIP_FIND_LINKS. Any arguments go to gpu_timing.py.
"""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = ROOT / "build" / "gpu-check"
ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT / "src"), str(PACKAGES)])}
REQUIRE_GPU = """
import sys, torch
if not (torch.cuda.is_available() or torch.backends.mps.is_available()):
    sys.exit("PyTorch sees no GPU here. `make test` runs the device tests on a simulated one.")
"""


def python(*arguments: object, **options: object) -> str:
    command = [sys.executable, *map(str, arguments)]
    finished = subprocess.run(command, cwd=ROOT, **{"env": ENVIRONMENT, "text": True} | options)
    if finished.returncode:
        sys.exit(finished.returncode)
    return finished.stdout


def install_what_is_missing() -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    needed = [*project["dependencies"], "transformers", "peft", "pytest", "pytest-xdist"]
    # With --target alone, pip would ignore what is installed, and fetch another PyTorch.
    report = python("-m", "pip", "install", "--quiet", "--dry-run", "--report=-", *needed, stdout=subprocess.PIPE)
    if missing := [each["download_info"]["url"] for each in json.loads(report)["install"]]:
        python("-m", "pip", "install", "--quiet", "--no-deps", "--upgrade", "--target", PACKAGES, *missing)


def main() -> None:
    install_what_is_missing()
    python("-c", REQUIRE_GPU)
    workers = max(1, (os.cpu_count() or 1) // 2)
    python("-m", "pytest", "tests/devices", "-q", "-n", workers, env=ENVIRONMENT | {"OMP_NUM_THREADS": "1"})
    python("benchmarks/gpu_timing.py", *sys.argv[1:])


if __name__ == "__main__":
    main()
