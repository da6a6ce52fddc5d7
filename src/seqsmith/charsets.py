"""Tell which encoding text that is not UTF-8 is in. A wrong guess misreads in silence, so few are made."""

import re

from seqsmith.findings import UserError

KOREAN, WESTERN = "cp949", "cp1252"
NAMES = {KOREAN: "CP949 (Korean)", WESTERN: "Windows-1252"}

# The everyday syllables, letters and marks of KS X 1001, which EUC-KR and CP949 share.
_EVERYDAY_KOREAN = re.compile(rb"[\xa1-\xa4\xb0-\xc8][\xa1-\xfe]")
# What another alphabet looks like in Windows-1252: runs of accents, and signs or capitals within words.
_NOT_WESTERN = re.compile(r"[^\x00-\x7f]{4}|[a-z][À-ÞŒŠŽŸ¡-¬¯±¹³µ¶¸¼-¿†‡ˆ‰‹›˜ƒ]+[a-z]|[a-z]Ÿ")


def guess_charset(sample: bytes, place: str) -> str:
    """`sample` holds some lines with bytes beyond ASCII, of which the first is at `place`."""
    if (text := _decoded(sample, KOREAN)) is not None:
        letters = [letter for letter in text if not letter.isascii()]
        everyday = sum(bool(_EVERYDAY_KOREAN.fullmatch(letter.encode(KOREAN))) for letter in letters)
        if everyday >= 0.9 * len(letters):
            return KOREAN
    if (text := _decoded(sample, WESTERN)) is not None and len(_NOT_WESTERN.findall(text)) <= text.count("\n") / 20:
        return WESTERN
    from charset_normalizer import from_bytes

    likely = from_bytes(sample).best()
    perhaps = f", perhaps {likely.encoding}" if likely else ""
    fix = f'Save the file as UTF-8 (in Excel: "CSV UTF-8"), or give --encoding{perhaps}.'
    raise UserError("bad-encoding", f"{place} is not UTF-8 text, and its encoding is not clear.", fix)


def _decoded(sample: bytes, charset: str) -> str | None:
    try:
        return sample.decode(charset)
    except UnicodeError:
        return None
