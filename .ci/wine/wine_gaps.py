"""What Windows has and Wine 8 lacks. Each Python process under Wine imports it as it starts."""

import _winapi
import os


def _parent_id() -> int:
    import psutil

    return psutil.Process().ppid()


os.getppid = _parent_id  # Python's own calls a function that aborts
del _winapi.CopyFile2  # aborts too, and shutil manages without it
