"""Wait out whoever holds a file.

On Windows, and on its drives mounted elsewhere, a file that is open or mapped can be neither replaced nor deleted, nor
its folder renamed; and one that is being replaced cannot be opened. `logs -f`, the dashboard and virus scanners all
hold a run's files for a moment.
"""

import gc
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

BRIEF_SECONDS, _LONG_SECONDS = 1.0, 30.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.001, 0.25


def patiently(operation: Callable[[], T], seconds: float | None = None) -> T:
    """Try it again for as long as it is denied, up to a limit."""
    left, pause = seconds or _LONG_SECONDS, _FIRST_PAUSE
    while left > 0:
        try:
            return operation()
        except PermissionError:
            if pause == _LONGEST_PAUSE:
                gc.collect()  # the holder may be a memory map of our own that nothing uses any more
            time.sleep(pause)
            left, pause = left - pause, min(2 * pause, _LONGEST_PAUSE)
    return operation()


def move(path: Path, to: Path, seconds: float | None = None) -> None:
    """In one step, over any file that is there."""
    patiently(lambda: path.replace(to), seconds)


def read_replaceable(file: Path) -> bytes:
    """The content of a file that another process may be replacing just now."""
    return patiently(file.read_bytes, BRIEF_SECONDS)
