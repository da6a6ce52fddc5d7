"""Conversations, which files store as lists of turns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from seqsmith.data.pairs import SYSTEM, Turn
from seqsmith.data.readers.cells import cell_text
from seqsmith.data.roles import ASSISTANT, USER, role_of

_SURE_SPEAKER_KEYS = ("speaker", "speaker_id", "speakerid", "participantid", "role", "from")
_SPEAKER_KEYS = (*_SURE_SPEAKER_KEYS, "name", "author")
_TEXT_KEYS = ("utterance", "text", "content", "value", "message", "form", "parts")
# Of a history. With all of them, the pairs of a long chat would take its length squared.
# It is odd, so that a history begins with a question, as it ends.
_MOST_TURNS = 99


def is_turn(item: Any) -> bool:
    if isinstance(item, Mapping):
        return any(str(key).lower() in _TEXT_KEYS for key in item)
    return isinstance(item, list | tuple) and len(item) == 2


def is_conversation(items: object, source: str | None = None) -> bool:
    """Whether these records are turns, and not the rows of a table that has the column `source`."""

    def is_spoken(item: Any) -> bool:
        return isinstance(item, Mapping) and any(str(key).lower() in _SURE_SPEAKER_KEYS for key in item)

    if not isinstance(items, list | tuple) or not items:
        return False
    return is_turn(items[0]) and all(is_spoken(item) and source not in item for item in items)


def turns_of(items: Sequence[Any]) -> tuple[Turn, ...] | None:
    """None if any of them holds no text."""
    turns = [turn for item in items if (turn := turn_of(item)) is not None]
    return tuple(turn for turn in turns if any(turn)) if len(turns) == len(items) else None


def turn_of(item: Any) -> Turn | None:
    if isinstance(item, Mapping):
        fields = {str(key).lower(): value for key, value in item.items()}
        speaker, text = (
            next((fields[key] for key in keys if key in fields), None) for keys in (_SPEAKER_KEYS, _TEXT_KEYS)
        )
        if not fields.keys() & _TEXT_KEYS and "tool_calls" not in fields:
            return None
    else:
        speaker, text = item if is_turn(item) else (None, item)
    speaker, text = cell_text(speaker) or "", _joined_parts(text) if isinstance(text, list) else cell_text(text)
    return None if text is None else (speaker, text)


def _joined_parts(parts: list[Any]) -> str | None:
    """None if one is a picture or the like, without which the answer would make no sense."""
    texts = [part.get("text") if isinstance(part, Mapping) else part for part in parts]
    return cell_text("\n".join(map(str, texts))) if all(isinstance(text, str) for text in texts) else None


def is_chat(items: Sequence[Any]) -> bool:
    """One that ends with a question is the history for an answer in another column."""
    last = turn_of(items[-1])
    return len(items) > 1 and last is not None and _is_answer(last)


def exchanges(turns: tuple[Turn, ...]) -> Iterator[tuple[tuple[Turn, ...], str]]:
    """Each answer, with the turns before it. Where no speaker is an assistant, each turn answers the last."""
    has_roles = any(role_of(speaker) in (USER, ASSISTANT) for speaker, _ in turns)
    turns = tuple(turn for turn in turns if turn[1].strip())  # a tool's call has no text
    start = next((at for at, (speaker, _) in enumerate(turns) if speaker.lower() != SYSTEM), len(turns))
    for at in range(start + 1, len(turns)):
        if _is_answer(turns[at]) or not has_roles:
            yield turns[: min(start, _MOST_TURNS)] + turns[max(start, at - _MOST_TURNS) : at], turns[at][1]


def unanswered(turns: tuple[Turn, ...]) -> tuple[Turn, ...]:
    return turns[:-1] if len(turns) > 1 and _is_answer(turns[-1]) else turns


def _is_answer(turn: Turn) -> bool:
    return role_of(turn[0]) == ASSISTANT
