"""How a run writes a conversation as text: by its model's chat template, or by one made of speaker tokens."""

import json
from dataclasses import dataclass, field

from transformers.utils.chat_template_utils import render_jinja_template

from seqsmith.data.pairs import Pair
from seqsmith.data.roles import ASSISTANT, USER, awaits_answer, role_of
from seqsmith.findings import UserError

Messages = list[dict[str, str]]

# The last expression keeps Jinja from trimming the start of the template that follows.
_WITH_SYSTEM = (
    "{% if messages[0].role != 'system' %}"
    "{% set messages = [{'role': 'system', 'content': SYSTEM}] + messages %}"
    "{% endif %}{{ '' }}"
)
_TURN_BY_TURN = (
    "{{ head }}{% for message in messages %}"
    "{% if message.role in speakers %}{{ speakers[message.role] ~ message.content }}"
    "{% else %}{{ ('' if loop.first else '\\n') ~ (message.role ~ ': ' if message.role else '') ~ message.content }}"
    "{% endif %}{% if message.role == 'assistant' %}{{ after_answer }}{% endif %}"
    "{% endfor %}{% if add_generation_prompt %}{{ tail }}{% endif %}"
)


@dataclass
class ChatForm:
    template: str
    variables: dict[str, str]  # the special tokens, by the names that a template has for them
    speakers: dict[str, str] = field(default_factory=dict)  # and their tokens, if the template was made of those
    system: str | None = None  # for a chat that brings none

    @classmethod
    def of_speakers(cls, speakers: dict[str, str], head: str, after_answer: str, tail: str) -> "ChatForm":
        """A template too, so that an export can carry it."""
        values = {"speakers": speakers, "head": head, "after_answer": after_answer, "tail": tail}
        declarations = "".join(f"{{% set {name} = {_literal(value)} %}}" for name, value in values.items())
        return cls(declarations + _TURN_BY_TURN, {}, speakers)

    @property
    def whole_template(self) -> str:
        return (_WITH_SYSTEM.replace("SYSTEM", _literal(self.system)) if self.system else "") + self.template

    def messages(self, pair: Pair, prefix: str = "") -> Messages:
        """Any prefix and features go before the last of them."""
        *earlier, (role, text) = self._turns(pair)
        turns = [*earlier, (role, prefix + " ".join([*pair.features, text]))]
        return [{"role": role, "content": text} for role, text in turns]

    def render(self, messages: Messages, *, to_be_answered: bool) -> str:
        """A template comes from someone's folder, so it only ever runs in the sandbox of transformers."""
        options = {"chat_template": self.whole_template, "add_generation_prompt": to_be_answered}
        try:
            return render_jinja_template([messages], **options, **self.variables)[0][0]
        except Exception as error:  # a template may raise anything
            roles = ", ".join(each["role"] for each in messages)
            reason = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
            message = f"The chat template fails on a chat whose turns are {roles!r:.80}: {reason}."
            raise UserError("chat-template", message, "Change the turns, or train with --no-chat-template.") from None

    def _turns(self, pair: Pair) -> list[tuple[str, str]]:
        """A model's template knows only the roles, so other people's talk is text within one question."""
        turns = [(role_of(speaker), text) for speaker, text in pair.turns]
        if not self.speakers:
            return turns if awaits_answer(turns) else [(USER, pair.source)]
        turns = turns or [("", pair.source)]
        if USER in self.speakers and not any(speaker for speaker, _ in turns):
            return [(USER if (len(turns) - at) % 2 else ASSISTANT, text) for at, (_, text) in enumerate(turns)]
        return turns


def _literal(value: object) -> str:
    """Jinja reads JSON's strings and objects."""
    return json.dumps(value, ensure_ascii=False)
