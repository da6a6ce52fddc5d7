"""Real training processes, watched through their run's folder."""

import contextlib
import json
import subprocess
import time
from pathlib import Path

import psutil
from toy import command

from seqsmith.runs.held_files import read_replaceable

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


def limited(**limits):
    """A `preexec_fn` that sets POSIX's limits, each named as after RLIMIT_."""
    import resource

    def set_limits():
        for name, limit in limits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (limit, limit))

    return set_limits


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
        return json.loads(read_replaceable(Path(out, "run.json")))["step"]
    except FileNotFoundError:
        return -1


def wait_for_step(out, step, process):
    wait_until(lambda: saved_step(out) >= step, process)
