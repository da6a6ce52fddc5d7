"""The other tools, each installed from PyPI into an environment of its own under build/peers."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
_TORCH = f"torch=={version('torch').partition('+')[0]}"  # the same as ours, wherever a peer allows it
# The arguments of each `pip install`, in order.
_INSTALLS = {
    "fairseq": [
        "pip<24.1",
        "--only-binary fairseq fairseq==0.12.2 torch==2.4.1 torchaudio==2.4.1 numpy<1.24 sentencepiece",
    ],
    "eole": [f"{_TORCH} eole==0.6.4 aiohttp"],
    # It asks for torchaudio and torchvision, which it never imports, and which need not match our torch.
    "yoyodyne": [
        f"{_TORCH} jsonargparse[signatures]<5 lightning>=2.6,<3 maxwell numpy omegaconf rich wandb",
        "--no-deps yoyodyne==0.5.27",
    ],
    "trainer": [f"{_TORCH} transformers==5.27.1 accelerate==1.16.0"],
    "ctranslate2": ["ctranslate2==4.9.4"],
}


def python_of(peer: str) -> Path:
    """Installs the peer on first use."""
    folder = ROOT / "build" / "peers" / peer
    python, installed, wanted = folder / "bin" / "python", folder / "installed.txt", "\n".join(_INSTALLS[peer])
    if not installed.exists() or installed.read_text() != wanted:
        print(f"Installing {peer} into {folder}", file=sys.stderr)
        subprocess.run([_python_38() if peer == "fairseq" else sys.executable, "-m", "venv", folder], check=True)
        for arguments in _INSTALLS[peer]:
            subprocess.run([python, "-m", "pip", "install", "--quiet", *arguments.split()], check=True)
        installed.write_text(wanted)
    return python


def _python_38() -> str:
    by_pyenv = map(str, Path.home().glob(".pyenv/versions/3.8*/bin/python"))
    found = os.environ.get("PYTHON38") or next(by_pyenv, None) or shutil.which("python3.8")
    return found or sys.exit("fairseq installs only on Python 3.8. Put python3.8 on the PATH, or set PYTHON38 to one.")


def fairseq_command(name: str) -> list[object]:
    return [python_of("fairseq"), "-m", f"fairseq_cli.{name}"]
