"""Start processes that the terminal's signals do not reach, and signal them ourselves."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import psutil

from seqsmith.processes.tree import end


def start_module(
    name: str, *arguments: str, environment: Mapping[str, str] = os.environ, **options: Any
) -> "subprocess.Popen[Any]":
    """One of our own modules, in a process that outlives the terminal. `options` are those of `Popen`."""
    python = sys.executable
    if sys.platform == "win32":
        # A venv's python.exe is a launcher, which would stand in for the child and hold its pipes open.
        # This is how multiprocessing goes round it.
        python, environment = sys._base_executable, {**environment, "__PYVENV_LAUNCHER__": sys.executable}
        # A hidden console: with none at all, each program that the child starts would open a window.
        options["creationflags"] = subprocess.CREATE_NO_WINDOW
    return subprocess.Popen([python, "-P", "-m", name, *arguments], env=environment, start_new_session=True, **options)


def start_group(command: Sequence[str], **options: Any) -> "subprocess.Popen[Any]":
    """Any program, as the head of a group that `signal_group` reaches."""
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
    return subprocess.Popen(command, start_new_session=True, **options)


def signal_group(head: "subprocess.Popen[Any]", number: int) -> None:
    """On Windows it is always Ctrl-Break, the one signal that a group can be sent and can handle."""
    if sys.platform == "win32":
        try:
            head.send_signal(signal.CTRL_BREAK_EVENT)
        except (OSError, SystemError):  # there is no console to carry it; older Pythons raise the second
            with suppress(psutil.Error):
                process = psutil.Process(head.pid)
                end([process, *process.children(recursive=True)], patience=0)
    else:
        with suppress(OSError):
            os.killpg(head.pid, number)
