"""What the tests may count on, on each system."""

import ctypes
import shutil
import sys
import sysconfig
from importlib.metadata import version

import pytest
from packaging.version import Version

WINDOWS = sys.platform == "win32"
WINE = WINDOWS and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")
# The command as users type it. On Windows it is a launcher, which starts the venv's, which starts Python.
SCRIPT = shutil.which("seqsmith", path=sysconfig.get_path("scripts"))
FSMT_WORKS = Version(version("transformers")) >= Version("5.22")


def needs_posix(what):
    return pytest.mark.skipif(WINDOWS, reason=f"Windows has no {what}")


def not_under_wine(what):
    return pytest.mark.skipif(WINE, reason=f"Wine has no {what}")


def needs_linux(what):
    return pytest.mark.skipif(sys.platform != "linux", reason=f"only Linux has {what}")
