"""Tell which encoding text that is not UTF-8 is in. A wrong guess misreads in silence, so few are made."""

import re

from seqsmith.findings import UserError

KOREAN, WESTERN = "cp949", "cp1252"
NAMES = {KOREAN: "CP949 (Korean)", WESTERN: "Windows-1252"}
# Polish letters, which Windows-1252 has as signs within a word. charset-normalizer 3.4 lets them pass.
_SIGNS_IN_A_WORD = re.compile(rb"[a-z][\xb3\xb9\xbf]+[a-z]")


def guess_charset(sample: bytes, place: str) -> str:
    """`sample` holds some lines with bytes beyond ASCII, of which the first is at `place`."""
    from charset_normalizer import from_bytes  # slow to import, and most files are UTF-8

    # Its usual threshold takes Finnish, with its runs of accents, for garbled text.
    likely = from_bytes(sample, cp_isolation=list(NAMES), threshold=0.35).best()
    if likely and not (likely.encoding == WESTERN and _SIGNS_IN_A_WORD.search(sample)):
        return likely.encoding
    fix = 'Save the file as UTF-8 (in Excel: "CSV UTF-8"), or give --encoding.'
    raise UserError("bad-encoding", f"{place} is not UTF-8 text, and its encoding is not clear.", fix)
