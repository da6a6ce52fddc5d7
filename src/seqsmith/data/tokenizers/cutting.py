"""Shorten a source that is too long, from either end. A conversation loses whole turns."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence

from seqsmith.data.pairs import SYSTEM, Pair, Turn
from seqsmith.data.roles import USER, awaits_answer, role_of
from seqsmith.data.tokenizers.tokenizer import Tokenizer
from seqsmith.findings import UserError

_SPEAKER = re.compile(r"(?:^|\n)([^:\n]{1,30}): ")

Turns = tuple[Turn, ...]
# Places at which to cut, each of which leaves less than the one before, and what is left after such a cut.
Cuts = tuple[Sequence[int], Callable[[int], Turns]]


def shortened(tokenizer: Tokenizer, pair: Pair, ids: list[int], room: int, end: str) -> list[int]:
    """`ids` are the whole source's. Its features, its prefix, its special tokens and any chat template stay."""
    if len(ids) <= room or (end == "right" and not tokenizer.frames_chats):
        return tokenizer.cut_source(ids, room)

    def first_that_fits(places: Sequence[int], rest: Callable[[int], Turns]) -> list[int] | None:
        def encoded(place: int) -> list[int]:
            return tokenizer.encode_source(pair.with_turns(rest(place)))

        at = bisect_left(places, True, key=lambda place: len(encoded(place)) <= room)
        return encoded(places[at]) if at < len(places) else None

    for cuts in _ways_to_cut(tokenizer, pair, end):
        if fitting := first_that_fits(*cuts):
            return fitting
    if tokenizer.frames_chats:
        message = f"The chat template and its system prompt leave no room for a question in {room:,} tokens."
        raise UserError("rows-too-long", message, "Train with a larger --max-row-tokens, or a shorter --system.")
    return tokenizer.cut_source(ids, room)


def _ways_to_cut(tokenizer: Tokenizer, pair: Pair, end: str) -> Iterator[Cuts]:
    """First whole turns, and then the text of the one that must stay."""
    turns = pair.turns or ((("", pair.source),) if tokenizer.frames_chats else _turns_in(pair.source))
    is_chat = tokenizer.frames_chats and awaits_answer(turns)
    if end == "left" or is_chat:
        standing = turns[:1] if len(turns) > 1 and role_of(turns[0][0]) == SYSTEM else ()
        # Many templates refuse a chat that the user does not begin.
        starts = [at for at in range(len(standing), len(turns)) if not is_chat or role_of(turns[at][0]) == USER]
        yield starts, lambda at: standing + turns[at:]
        speaker, text = turns[-1]
    else:
        yield range(len(turns), 0, -1), lambda at: turns[:at]
        speaker, text = turns[0]
    if end == "right":
        yield range(len(text), 0, -1), lambda at: ((speaker, text[:at]),)
    else:
        words = [0, *(match.end() for match in re.finditer(" +", text))]
        yield words if tokenizer.units[0] == "word" else range(len(text)), lambda at: ((speaker, text[at:]),)


def _turns_in(text: str) -> Turns:
    """Of `speaker: text` lines. Any other text is one turn."""
    before, *parts = _SPEAKER.split(text)
    return tuple(zip(parts[::2], parts[1::2], strict=True)) if parts and not before else (("", text),)
