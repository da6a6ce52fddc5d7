"""A `dict.LANG.txt`: a symbol and its count on each line, after four special symbols that are not written."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

from seqsmith.data.readers.lines import read_lines
from seqsmith.data.tokenizers.symbols import EOS, SPECIAL_NAMES, UNK
from seqsmith.findings import UserError

FILLER = "madeupword"
_OVERWRITE = " #fairseq:overwrite"


@dataclass(frozen=True)
class Dictionary:
    entries: tuple[tuple[str, int], ...]

    @classmethod
    def build(cls, counts: Counter[str], threshold: int, most: int, multiple: int) -> "Dictionary":
        """`most`, unless it is below 1, includes the special symbols. Fillers round the size up to `multiple`."""
        ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
        entries = [(word, times) for word, times in ranked if times >= threshold and word not in SPECIAL_NAMES]
        entries = entries[: max(0, most - len(SPECIAL_NAMES))] if most > 0 else entries
        taken, fillers = dict(entries), (f"{FILLER}{number:04d}" for number in count())
        while (len(entries) + len(SPECIAL_NAMES)) % max(1, multiple):
            entries.append((next(filler for filler in fillers if filler not in taken), 0))
        return cls(tuple(entries))

    @classmethod
    def read(cls, file: Path) -> "Dictionary":
        entries, seen = [], set(SPECIAL_NAMES)
        for number, line in enumerate(read_lines(file), 1):
            word, space, times = line.rstrip().removesuffix(_OVERWRITE).rpartition(" ")
            if not space or not (times.isascii() and times.removeprefix("-").isdecimal() and len(times) < 20):
                message = f"{file}, line {number} is not a symbol, a space and a count."
                raise UserError(
                    "bad-dictionary", message, "From a SentencePiece .vocab, keep the first column and add ' 1'."
                )
            if word in seen and not line.rstrip().endswith(_OVERWRITE):
                cause = "is one of the four special symbols" if word in SPECIAL_NAMES else "stands in it twice"
                raise UserError("bad-dictionary", f"{file}, line {number}: {word!r} {cause}.", "Delete that line.")
            seen.add(word)
            entries.append((word, int(times)))
        return cls(tuple(entries))

    def write(self, file: Path) -> None:
        seen, lines = set(SPECIAL_NAMES), []
        for word, times in self.entries:
            lines.append(f"{word} {times}{_OVERWRITE * (word in seen)}\n")
            seen.add(word)
        file.write_bytes("".join(lines).encode())

    def __len__(self) -> int:
        return len(self.symbols)

    @cached_property
    def symbols(self) -> list[str]:
        return [*SPECIAL_NAMES, *(word for word, _ in self.entries)]

    @cached_property
    def ids(self) -> dict[str, int]:
        return {symbol: index for index, symbol in enumerate(self.symbols)}

    def encode(self, symbols: Iterable[str]) -> list[int]:
        return [*(self.ids.get(symbol, UNK) for symbol in symbols), EOS]
