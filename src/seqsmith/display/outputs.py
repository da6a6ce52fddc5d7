"""The files that a user asks a command to write."""

import os
from collections.abc import Iterable
from pathlib import Path

from seqsmith.findings import UserError


class OutputFile:
    """It fails before the work, not after it, and leaves what is there alone until the work is done."""

    def __init__(self, path: str | os.PathLike[str], inputs: Iterable[Path] = ()) -> None:
        self.path = Path(path).expanduser()
        if any(self.path.resolve() == each.resolve() for each in inputs):
            raise UserError("unwritable", f"Writing {self.path} would overwrite the data.", "Name another file.")
        existed = os.path.lexists(self.path)
        self._write(b"", "ab")
        if not existed:
            self.path.unlink()

    def write(self, content: str | bytes) -> None:
        self._write(content.encode() if isinstance(content, str) else content, "wb")

    def _write(self, content: bytes, mode: str) -> None:
        try:
            with self.path.open(mode) as file:
                file.write(content)
        except OSError as error:
            raise UserError(
                "unwritable", f"Cannot write {self.path}: {error.strerror}.", "Name another file."
            ) from None
