"""Run the device tests and a short timing, with this Python's own PyTorch if it has one.

Whatever else is missing goes into build/gpu-check. On a machine with no network, bring the wheels and set
PIP_NO_INDEX=1 and PIP_FIND_LINKS.
"""

import os
import re
import subprocess
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = ROOT / "build" / "gpu-check"
HAS_GPU = "import sys, torch; sys.exit(not (torch.cuda.is_available() or torch.backends.mps.is_available()))"


def main() -> int:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT / "src"), str(PACKAGES)])}

    def python(*arguments: str) -> int:
        return subprocess.run([sys.executable, *arguments], cwd=ROOT, env=environment, check=False).returncode

    needed = [*tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"], "pytest"]
    if find_spec("torch"):
        needed = [each for each in needed if not re.match(r"torch\b", each)]
    constraints = [] if find_spec("torch") else ["--constraint", "constraints.txt"]
    if not PACKAGES.exists() and python("-m", "pip", "install", "-q", "--target", str(PACKAGES), *constraints, *needed):
        return 1
    if python("-c", HAS_GPU):
        print("PyTorch sees no GPU here, so what follows checks only the CPU.", flush=True)
    return python("-m", "pytest", "tests/test_devices.py") or python("benchmarks/gpu_timing.py")


if __name__ == "__main__":
    sys.exit(main())
