"""Symbols that are probably slips: one letter in two Unicode forms, look-alikes, and those that occur once."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

import regex

from seqsmith.findings import Finding, commonest, warning
from seqsmith.phones import are_phones
from seqsmith.planning.units import choose_units

_LOOK_ALIKES = ("gɡ", ":ː", "'ˈ", "'ʼ", "əǝ", "əә", "?ʔ", "!ǃ", "ɛε", "ɑα", "ɣγ", "aа", "eе", "oо", "oο", "cс", "pр")
_MOST_ROWS = 20_000
# Where more of the text than this is symbols seen once, the data is just too small to have shown them twice.
_MOST_ONE_OFFS = 0.005


def inventory_of(targets: Sequence[str]) -> Counter[str]:
    """Empty unless the targets are cut into symbols by spaces, as phones are."""
    is_cut = choose_units(targets) == "word"
    return Counter(symbol for text in (targets if is_cut else ()) for symbol in text.split(" "))


def look_alikes(symbols: Mapping[str, int]) -> dict[str, str]:
    """The rarer of each two symbols that differ only in such a letter, and what to say of it."""
    found = {}
    for first, second in map(tuple, _LOOK_ALIKES):
        for symbol in symbols:
            if first in symbol and (other := symbol.replace(first, second)) in symbols:
                told = f"{symbol!r} (U+{ord(first):04X}) beside {other!r} (U+{ord(second):04X})"
                found[min(symbol, other, key=symbols.__getitem__)] = told
    return found


def one_offs(symbols: Counter[str]) -> list[str]:
    once = [symbol for symbol, count in symbols.items() if count == 1]
    return once if len(once) <= _MOST_ONE_OFFS * symbols.total() else []


def check_inventory(targets: Sequence[str], place_of: Callable[[str], str]) -> Iterator[Finding]:
    """`place_of` tells where a symbol first stands."""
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
    if alike := [f"{told}, as in {place_of(rarer)}" for rarer, told in list(look_alikes(symbols).items())[:4]]:
        yield warning(
            "look-alikes", f"The targets have {'; '.join(alike)}.", "If they are one symbol, use one spelling."
        )
    # A rare word is no slip.
    if (once := one_offs(symbols)) and are_phones(targets[:_MOST_ROWS]):
        message = f"Of {len(symbols):,} target symbols, these occur once: {commonest(Counter(once))}."
        fix = f"They may be slips. The first is in {place_of(once[0])}; `seqsmith audit` lists them all."
        yield warning("rare-symbols", message, fix)
