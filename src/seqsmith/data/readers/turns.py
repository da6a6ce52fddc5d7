"""A dialogue that is stored as a list of turns, as `speaker: text` lines."""

from collections.abc import Mapping, Sequence
from typing import Any

from seqsmith.data.readers.cells import cell_text

_SPEAKER_KEYS = ("speaker", "speaker_id", "speakerid", "participantid", "role", "from", "name", "author")
_TEXT_KEYS = ("utterance", "text", "content", "value", "message", "form")


def dialogue_text(turns: Sequence[Any]) -> str | None:
    """None if any turn holds no text."""
    lines = [_line(turn) for turn in turns]
    return None if None in lines else "\n".join(line for line in lines if line)


def _line(turn: Any) -> str | None:
    if isinstance(turn, Mapping):
        fields = {str(key).lower(): value for key, value in turn.items()}
        speaker, text = (
            next((fields[key] for key in keys if key in fields), None) for keys in (_SPEAKER_KEYS, _TEXT_KEYS)
        )
        if not fields.keys() & _TEXT_KEYS:
            return None
    elif isinstance(turn, list | tuple) and len(turn) == 2:
        speaker, text = turn
    else:
        speaker, text = None, turn
    speaker, text = cell_text(speaker), cell_text(text)
    return f"{speaker}: {text}" if speaker and text is not None else text
