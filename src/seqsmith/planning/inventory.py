"""Symbols that are probably slips: one letter in two Unicode forms, look-alikes, and those that occur once."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

import regex

from seqsmith.findings import Finding, commonest, warning
from seqsmith.planning.units import choose_units

_LOOK_ALIKES = [
    tuple(both)
    for both in ("gɡ", ":ː", "'ˈ", "'ʼ", "əǝ", "əә", "?ʔ", "!ǃ", "ɛε", "ɑα", "ɣγ", "aа", "eе", "oо", "oο", "cс", "pр")
]
_MOST_ROWS, _FEWEST_FOR_ONE_OFFS = 20_000, 5000


def inventory_of(targets: Sequence[str]) -> Counter[str]:
    """Empty unless the targets are cut into symbols by spaces, as phones are."""
    return (
        Counter(symbol for text in targets for symbol in text.split(" "))
        if choose_units(targets) == "word"
        else Counter()
    )


def check_inventory(targets: Sequence[str]) -> Iterator[Finding]:
    letters = Counter(
        letter for text in targets[:_MOST_ROWS] if not text.isascii() for letter in regex.findall(r"\X", text)
    )
    composed = {letter: unicodedata.normalize("NFC", letter) for letter in letters}
    if twice := Counter({one: letters[other] for other, one in composed.items() if one != other and one in letters}):
        message = (
            f"The targets spell {commonest(twice)} both composed and decomposed. Scores take the two for the same."
        )
        yield warning(
            "mixed-forms", message, "Hangul returns in its commoner form; for other letters, normalise the file to NFC."
        )
    symbols = inventory_of(targets)
    alike = [
        f"{symbol!r} (U+{ord(first):04X}) beside {other!r} (U+{ord(second):04X})"
        for first, second in _LOOK_ALIKES
        for symbol in symbols
        if first in symbol and (other := symbol.replace(first, second)) in symbols
    ]
    if alike:
        yield warning(
            "look-alikes", f"The targets have {'; '.join(alike[:4])}.", "If they are one symbol, use one spelling."
        )
    if symbols.total() >= _FEWEST_FOR_ONE_OFFS and (
        once := Counter({s: 1 for s, count in symbols.items() if count == 1})
    ):
        message = f"Of {len(symbols):,} target symbols, these occur once: {commonest(once)}."
        yield warning("rare-symbols", message, "They cannot be learned, and may be slips, such as a missing space.")
