"""Start the trackers' processes beside a run, and pass on what they have to say."""

import subprocess
import threading
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager

from seqsmith.findings import Notify, warning
from seqsmith.libraries import require_extra
from seqsmith.processes.children import start_module
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.hints import quoted

_CLOSING_SECONDS = 60


def require_trackers(names: Collection[str]) -> None:
    for name in names:
        require_extra(name, name, f"--track {name}")


@contextmanager
def tracking(folder: RunFolder, names: Collection[str], notify: Notify) -> Iterator[None]:
    with ExitStack() as stack:
        for name in dict.fromkeys(names):
            stack.enter_context(_tracked_by(name, folder, notify))
        yield


@contextmanager
def _tracked_by(name: str, folder: RunFolder, notify: Notify) -> Iterator[None]:
    def tell(problem: str) -> None:
        resume = f"seqsmith resume {quoted(folder.name)} --track {name}"
        fix = f"Nothing is lost: once that is put right, `{resume}` sends the rest."
        notify(warning("tracker-failed", f"{name} is behind: {problem.strip().rstrip('.')}.", fix))

    # It follows the run until its input closes, which even kill -9 brings about.
    process = start_module(
        "seqsmith.runs.trackers.following",
        name,
        str(folder.path),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        encoding="utf-8",
    )
    assert process.stdin is not None

    def listen() -> None:
        for line in process.stdout or ():
            tell(line)

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    with process:
        try:
            yield
        finally:
            process.stdin.close()
            try:
                process.wait(_CLOSING_SECONDS)
            except subprocess.TimeoutExpired:
                tell(f"it had not caught up {_CLOSING_SECONDS} seconds after the run's end")
            finally:
                process.kill()
                listener.join()
