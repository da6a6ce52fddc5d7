"""A chat's ids, as `apply_chat_template` gives them. Only text that spells a special token differs: it stays text."""

import re
import uuid
from collections.abc import Callable, Mapping

from seqsmith.data.roles import ASSISTANT, USER
from seqsmith.data.tokenizers.tokenizer import any_of
from seqsmith.findings import UserError
from seqsmith.models.huggingface.chat_form import ChatForm, Messages
from seqsmith.models.huggingface.pieces import Pieces

_QUESTION = {"role": USER, "content": "Why?"}
# No data holds this. While the template runs, it stands round the id of a special token that the data spells.
_MARK = uuid.uuid4().hex
_HIDDEN = re.compile(rf"{_MARK}(\d+){_MARK}")


class ChatIds:
    def __init__(
        self, form: ChatForm, pieces: Pieces, special: Mapping[str, int], as_text: Callable[[str], list[int]]
    ) -> None:
        """`as_text` gives ids for a text, without reading any special token in it."""
        self._form, self._pieces, self._special, self._as_text = form, pieces, special, as_text
        self._names, self._any_special = {index: name for name, index in special.items()}, any_of(special)
        self._question_ids = self.of([_QUESTION])

    def of(self, messages: Messages, *, to_be_answered: bool = True) -> list[int]:
        hidden = [{key: self._any_special.sub(self._hide, text) for key, text in each.items()} for each in messages]
        text = self._form.render(hidden, to_be_answered=to_be_answered)
        if _MARK not in text:
            return self._pieces.encode_marked(text)
        ids = []
        for at, part in enumerate(self._any_special.split(text)):
            ids += [self._special[part]] if at % 2 else self._as_text(_HIDDEN.sub(self._show, part))
        return ids

    def of_answer(self, text: str, end_id: int) -> list[int]:
        """What follows a question, up to the end token. Alone, a text's first word may get other ids."""
        ids, start = self.of(_answered(text), to_be_answered=False), len(self._question_ids)
        if ids[:start] != self._question_ids:
            return self._as_text(text)
        return ids[start : [*ids, end_id].index(end_id, start)]

    def round_an_answer(self) -> tuple[str, str, int | None]:
        """The text that the template puts before and after an answer, and the special token that ends its turn."""
        asked, whole = (
            self._form.render(messages, to_be_answered=len(messages) == 1)
            for messages in ([_QUESTION], _answered(_MARK))
        )
        before, found, after = whole.partition(_MARK)
        if not found:
            message = "The chat template leaves the assistant's answers out."
            raise UserError("chat-template", message, "Train with --no-chat-template.")
        closing, *tokens = self._any_special.split(after)
        end_id = self._special[tokens[0]] if tokens else None
        return (before.removeprefix(asked), closing, end_id) if before.startswith(asked) else ("", "", end_id)

    def _hide(self, token: re.Match[str]) -> str:
        return f"{_MARK}{self._special[token[0]]}{_MARK}"

    def _show(self, hidden: re.Match[str]) -> str:
        return self._names[int(hidden[1])]


def _answered(text: str) -> Messages:
    return [_QUESTION, {"role": ASSISTANT, "content": text}]
