"""Record what was added to the public surface. A part that has lost anything is left as it was."""

import sys

from released.surface.parts import PARTS, present
from released.surface.snapshot import record

if broken := [each for part in PARTS for each in record(part, present(part))]:
    sys.exit("\n  ".join(["The public surface may only grow, but:", *broken]))
