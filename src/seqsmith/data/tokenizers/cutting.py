"""Shorten a source that is too long, from either end. A conversation loses whole turns."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence

from seqsmith.data.pairs import SYSTEM, Pair, Turn
from seqsmith.data.tokenizers.tokenizer import Tokenizer

_SPEAKER = re.compile(r"(?:^|\n)([^:\n]{1,30}): ")


def shortened(tokenizer: Tokenizer, pair: Pair, ids: list[int], room: int, end: str) -> list[int]:
    """`ids` are the whole source's. Its features, its prefix and its special tokens stay."""
    if len(ids) <= room or end == "right":
        return tokenizer.cut_source(ids, room)

    def first_that_fits(starts: Sequence[int], rest: Callable[[int], Pair]) -> list[int] | None:
        at = bisect_left(starts, True, key=lambda start: len(tokenizer.encode_source(rest(start))) <= room)
        return tokenizer.encode_source(rest(starts[at])) if at < len(starts) else None

    turns = pair.turns or _turns_in(pair.source)
    standing = turns[:1] if len(turns) > 1 and turns[0][0].lower() == SYSTEM else ()
    speaker, text = turns[-1]
    words = [match.end() for match in re.finditer(" +", text)]
    return (
        first_that_fits(range(len(standing), len(turns)), lambda at: pair.with_turns(standing + turns[at:]))
        or first_that_fits(
            [0, *words] if tokenizer.units[0] == "word" else range(len(text)),
            lambda at: pair.with_turns(((speaker, text[at:]),)),
        )
        or tokenizer.cut_source(ids, room)
    )


def _turns_in(text: str) -> tuple[Turn, ...]:
    """Of `speaker: text` lines. Any other text is one turn."""
    before, *parts = _SPEAKER.split(text)
    return tuple(zip(parts[::2], parts[1::2], strict=True)) if parts and not before else (("", text),)
