"""Real training processes, watched through their run's folder."""

import contextlib
import json
import subprocess
import time
from pathlib import Path

import psutil
from toy import command

DEADLINE_SECONDS = 180


@contextlib.contextmanager
def started(arguments, **options):
    """Whatever is left of the process and its children is killed at the end."""
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(arguments, encoding="utf-8", **streams | options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(psutil.Error):
                for child in psutil.Process(process.pid).children(recursive=True):
                    child.kill()
            process.kill()


def training(*arguments, **options):
    return started(command(*arguments), **options)


def ended(process):
    """The exit status, and all that was said."""
    said = process.communicate(timeout=DEADLINE_SECONDS)[1]
    return process.returncode, said


def wait_until(condition, process):
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not condition():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.001)


def wait_for(condition, pause=0.05):
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(pause)


def saved_step(out):
    try:
        return json.loads(Path(out, "run.json").read_bytes())["step"]
    except FileNotFoundError:
        return -1


def wait_for_step(out, step, process):
    wait_until(lambda: saved_step(out) >= step, process)
