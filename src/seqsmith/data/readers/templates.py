"""A source that is put together from several columns, as in '{instruction}\\n{input}'."""

import re
from collections.abc import Mapping

from seqsmith.findings import UserError

_PIECE = re.compile(r"(\{\{|\}\}|\\[nt\\]|\{[^{}]+\})")
_ESCAPES = {"{{": "{", "}}": "}", "\\n": "\n", "\\t": "\t", "\\\\": "\\"}


class Template:
    def __init__(self, text: str) -> None:
        self.text = text
        # Each line's fixed texts and the names of its columns, in turn.
        self._lines: list[list[str]] = [[""]]
        for at, piece in enumerate(_PIECE.split(text)):
            if at % 2 and piece not in _ESCAPES:
                self._lines[-1] += [piece[1:-1].strip(), ""]
            else:
                rest, *later = (_ESCAPES[piece] if at % 2 else piece).split("\n")
                self._lines[-1][-1] += rest
                self._lines += [[each] for each in later]
        self.columns = list(dict.fromkeys(name for line in self._lines for name in line[1::2]))
        if not self.columns:
            message = f"--template {text!r} names no column."
            raise UserError("bad-setting", message, "Put each in braces, as in '{instruction}\\n{input}'.")

    def fill(self, cells: Mapping[str, str]) -> str:
        """A line whose cells are all empty is left out, and a row whose cells are all empty has no source."""
        filled = {name for name, text in cells.items() if text.strip()}
        return "\n".join(
            "".join(cells[piece] if at % 2 else piece for at, piece in enumerate(line))
            for line in self._lines
            if filled and (len(line) == 1 or not filled.isdisjoint(line[1::2]))
        )

    def around(self, text: str) -> str:
        """For a bare input. Only a template of one column has a place for it, and it may have been filled already."""
        if len(self.columns) > 1:
            return text
        before, *_, after = self.fill({self.columns[0]: "\0"}).split("\0")
        return text if text.startswith(before) and text.endswith(after) else self.fill({self.columns[0]: text})
