"""The parts of an input that attention can be summed over: positions, syllables, or the user's classes of segments."""

import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path

from seqsmith.data.readers.reader import PairReader
from seqsmith.display.attention import readable
from seqsmith.findings import Notify, UserError
from seqsmith.settings.schema import Columns

# Gives each of a word's symbols the name of its part.
Parts = Callable[[Sequence[str]], Sequence[int | str]]

NUMBERED_PARTS = ("position", "syllable")
OTHER = "other"
_VOWELS = set("aeiouyæøœɐɑɒɔəɘɛɜɞɤɨɪɯɵɶʉʊʌʏɚɝıαεηιουωаеиоуыэюяі")
_BREAKS = (".", "·", "-")
_SEGMENT = re.compile(r"[^\s,]+|(?<!\S),(?!\S)")  # a comma that stands alone is one too
_HANGUL_ONSETS = range(0x1100, 0x1160)


def parts_by(choice: str, notify: Notify, *, from_end: bool) -> Parts:
    if choice not in NUMBERED_PARTS:
        return _classes(choice, notify)

    def numbered(symbols: Sequence[str]) -> list[int]:
        numbers = _syllables(symbols) if choice == "syllable" else list(range(1, len(symbols) + 1))
        return [number - numbers[-1] - 1 for number in numbers] if from_end else numbers

    return numbered


def _syllables(symbols: Sequence[str]) -> list[int]:
    """By the word's own marks or Hangul blocks; or else each run of vowels is one, with one consonant before it."""
    if any(symbol in _BREAKS for symbol in symbols):
        starts = [at + 1 for at, symbol in enumerate(symbols) if symbol in _BREAKS]
    elif onsets := [
        at for at, symbol in enumerate(symbols) if ord(unicodedata.normalize("NFD", symbol or " ")[0]) in _HANGUL_ONSETS
    ]:
        starts = onsets[1:]
    else:
        are_vowels = [unicodedata.normalize("NFD", symbol.lower())[:1] in _VOWELS for symbol in symbols]
        nuclei = [at for at, is_vowel in enumerate(are_vowels) if is_vowel and not (at and are_vowels[at - 1])]
        starts = [at - 1 for at in nuclei[1:]]
    return [1 + sum(start <= at for start in starts) for at in range(len(symbols))]


def _classes(file: str, notify: Notify) -> Parts:
    """From a table of a segment, or several with spaces or commas between, and a class."""
    if not os.path.lexists(Path(file).expanduser()):
        message = f"--sum cannot be {file!r}."
        raise UserError("bad-setting", message, "Give position, syllable, or a table of segments and their classes.")
    pairs = PairReader(file, Columns(source="1", target=["2"])).read_all(notify)
    classes = {
        unicodedata.normalize("NFC", each): pair.target.strip()
        for pair in pairs
        for each in _SEGMENT.findall(pair.source)
    }
    return lambda symbols: [classes.get(symbol) or classes.get(readable(symbol), OTHER) for symbol in symbols]
