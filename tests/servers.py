"""Our servers as real processes on loopback."""

import subprocess
from contextlib import contextmanager

from processes import started
from toy import command


@contextmanager
def serving(*arguments, **options):
    """Gives the address that it prints."""
    with started(command(*arguments, "--port=0"), stdout=subprocess.PIPE, **options) as process:
        address = process.stdout.readline().strip()
        assert address.startswith("http://"), process.stderr.read()
        yield address
