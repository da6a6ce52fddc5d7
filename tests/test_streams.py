"""Commands whose standard streams are closed or full, or that are interrupted as they start."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from toy import command

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a POSIX shell and /dev/full")


def redirected(redirection, *arguments):
    line = ["sh", "-c", f'exec "$@" {redirection}', "sh", *command(*arguments)]
    return subprocess.run(line, capture_output=True, encoding="utf-8", check=False)


@pytest.mark.parametrize(("redirection", "cause"), [("> /dev/full", "No space left"), (">&-", "it is closed")])
@pytest.mark.parametrize("arguments", [["--help"], ["pairs", "toy.tsv"], ["ps", "--json"]])
def test_results_that_cannot_be_written_get_one_message(redirection, cause, arguments, toy_file):
    result = redirected(redirection, *arguments)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert f"Cannot write to standard output: {cause}" in result.stderr


def test_a_script_outlives_a_full_output():
    Path("script.py").write_text("print('said')")
    result = redirected("> /dev/full", "run", "script.py", "--out=run")
    assert (result.returncode, "run has finished" in result.stderr, result.stderr.count("error:")) == (2, True, 1)
    assert "said" in Path("run/log.txt").read_text()


@pytest.mark.parametrize("redirection", ["2>&-", "2> /dev/full", "<&-"])
def test_a_command_does_without_the_other_streams(redirection, toy_file):
    result = redirected(redirection, "pairs", toy_file)
    assert (result.returncode, len(result.stdout.splitlines())) == (0, 300)
    assert redirected(redirection, "pairs", "missing.tsv").returncode == 2


def test_a_closed_input_is_not_taken_for_an_empty_one():
    result = redirected("<&-", "explain")
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert "Cannot read standard input" in result.stderr


@pytest.mark.parametrize("module", ["cyclopts", "seqsmith.findings", "pydantic"])
def test_ctrl_c_within_an_import_is_quiet(module):
    program = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
class Interrupting:
    def find_spec(self, name, *_):
        try:
            name == {module!r} and signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise RuntimeError("as a library may")
sys.meta_path.insert(0, Interrupting())
from seqsmith.cli import main
assert "lazy_loader" not in sys.modules
main()
"""
    result = subprocess.run([sys.executable, "-c", program, "pairs", os.devnull], capture_output=True, check=False)
    assert (result.returncode, result.stderr) == (130, b"")
