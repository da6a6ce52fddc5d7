"""Run a command, then print its peak memory in bytes. Linux counts the parent's too, so the parent must be small."""

import resource
import subprocess
import sys

status = subprocess.call(sys.argv[1:])
print(f"\n{resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == 'darwin' else 1024)}")
sys.exit(status)
