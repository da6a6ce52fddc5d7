"""The parts that speakers play in a chat, whatever a file calls them."""

from collections.abc import Sequence

from seqsmith.data.pairs import SYSTEM, Turn

USER, ASSISTANT = "user", "assistant"
_ROLES = {
    SYSTEM: SYSTEM,
    **dict.fromkeys((USER, "human"), USER),
    **dict.fromkeys((ASSISTANT, "gpt", "chatgpt", "bot", "chatbot", "model", "ai", "bing", "bard", "챗봇"), ASSISTANT),
}


def role_of(speaker: str) -> str:
    """A speaker who has no role keeps the name."""
    return _ROLES.get(speaker.lower(), speaker)


def awaits_answer(turns: Sequence[Turn]) -> bool:
    """Whether a user has spoken, and the assistant is to speak next."""
    roles = [role_of(speaker) for speaker, _ in turns]
    return USER in roles and roles[-1] != ASSISTANT
