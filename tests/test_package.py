import contextlib
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from toy import SMALL_FLAGS, command, run_process

import seqsmith

ROOT = Path(__file__).parent.parent


def test_the_public_names():
    classes = "Attention Board Finding Model Report Run UserError"
    functions = "attention_table audit average check check_trainer compare describe export load ps rank report resume"
    functions += " run_script search train"
    assert sorted(seqsmith.__all__) == f"{classes} __version__ {functions}".split()
    assert all(getattr(seqsmith, name) for name in seqsmith.__all__)


@pytest.mark.parametrize(
    "arguments",
    [["--help"], ["train", "--help"], ["pairs", "toy.tsv"], ["ps"], ["board", "list"], ["score", "toy.tsv", "toy.tsv"]],
)
def test_light_commands_never_import_torch(arguments, toy_file):
    result = run_process(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0
    assert "cyclopts" in imported
    assert "torch" not in imported
    assert arguments != ["ps"] or "pydantic" not in imported


def test_our_own_transformer_never_imports_transformers(toy_file):
    result = run_process("train", toy_file, "--steps=1", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert (result.returncode, "torch" in imported, "transformers" in imported) == (0, True, False)


def test_the_wheel_trains_outside_the_checkout(tmp_path, toy_file):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall("site")
    script = "import seqsmith; assert 'site' in seqsmith.__file__; import seqsmith.__main__"
    arguments = [sys.executable, "-c", script, "train", toy_file, "--steps=1", *SMALL_FLAGS]
    subprocess.run(arguments, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")}, check=True)
    assert Path("site/seqsmith/py.typed").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar_and_a_pipe_gets_plain_lines(cli, toy_file):
    arguments = ["train", toy_file, "--steps=60", *SMALL_FLAGS]
    ours, theirs = os.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(command(*arguments, "--out=live"), stderr=theirs, env=environment):
        os.close(theirs)
        screen = b""
        with contextlib.suppress(OSError):  # how a terminal says that its program has ended
            while shown := os.read(ours, 4096):
                screen += shown
    assert b"tokens/s" in screen
    assert b" left" in screen
    plain = cli(*arguments, "--out=plain").err
    assert "\x1b" not in plain
    assert all(part in plain for part in ("Plan", "tokens/s", "→", "seqsmith predict plain"))


def test_a_signal_during_the_exit_handlers_prints_no_traceback():
    program = (
        "import atexit, signal; from seqsmith.processes.tree import set_up_own_process; set_up_own_process();"
        "atexit.register(lambda: signal.raise_signal(signal.SIGTERM))"
    )
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert (ended.returncode, ended.stderr) == (0, "")
