"""The rarer shapes of a chat in JSON, turned into the usual one: a list of turns, perhaps beside a system prompt."""

from typing import Any

from seqsmith.data.pairs import SYSTEM
from seqsmith.data.readers.turns import is_turn, turn_of

_GEMINI_SYSTEM = ("systemInstruction", "system_instruction")
_XTUNER_ROLES = {SYSTEM: SYSTEM, "input": "user", "output": "assistant"}


def usual_chat(item: Any) -> Any:
    """Any other record is left as it is."""
    if not isinstance(item, dict):
        return {"messages": item} if is_bare_chat(item) else item
    for key in _GEMINI_SYSTEM:
        if isinstance(item.get(key), dict) and (turn := turn_of(item[key])):
            return {name: cell for name, cell in item.items() if name != key} | {SYSTEM: turn[1]}
    exchanges = item.get("conversation")
    if isinstance(exchanges, list) and all(isinstance(each, dict) and "output" in each for each in exchanges):
        turns = [(role, each.get(key)) for each in exchanges for key, role in _XTUNER_ROLES.items()]
        return item | {"conversation": [{"role": role, "content": text} for role, text in turns if text]}
    return item


def is_bare_chat(item: Any) -> bool:
    first = item[0] if isinstance(item, list) and item else None
    return isinstance(first, dict) and bool(first.keys() & {"role", "from"}) and is_turn(first) and len(first) <= 3
