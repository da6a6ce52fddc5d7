"""The stores are only ever used through a copy, which also shows that they work from any place."""

import hashlib
import os
import shutil
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest.mock import patch

STORES = Path(__file__).parent / "stores"
# The release writes down where its data lay and which host ran a trial. These two say nothing of any machine.
MADE_IN, MADE_ON = "/tmp/seqsmith-released", "somewhere"


@contextmanager
def working_in(folder):
    with chdir(folder), patch.dict(os.environ, SEQSMITH_HOME="runs"):
        yield


@contextmanager
def in_a_copy():
    # Windows cannot delete a file that a model still has mapped.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        shutil.copytree(STORES, folder, dirs_exist_ok=True)
        with working_in(folder):
            yield


def stored_files():
    return {file.relative_to(STORES).as_posix(): file.read_bytes() for file in STORES.rglob("*") if file.is_file()}


def checksums():
    return {name: hashlib.sha256(content).hexdigest()[:16] for name, content in sorted(stored_files().items())}
