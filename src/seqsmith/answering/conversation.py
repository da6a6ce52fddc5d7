"""A conversation with a model, which is given the earlier turns with each question."""

from typing import Any

from seqsmith.data.pairs import SYSTEM
from seqsmith.data.roles import ASSISTANT, USER
from seqsmith.findings import UserError, warning
from seqsmith.inference.aids import Aids
from seqsmith.inference.loaded import LoadedModel

_NOT_ODD_IN_A_CHAT = ("source-cut", "unlike-training")


class Conversation:
    """What `Model.chat` returns. `turns` is the history, as records with a `role` and a `content`."""

    def __init__(self, model: LoadedModel, system: str | None, features: str | None, decoding: dict[str, Any]) -> None:
        self._model, self._features, self._decoding = model, features, model.decoding(decoding)
        if self._decoding.nbest > 1:
            raise UserError("bad-setting", "A chat has one answer for each question.", "Leave --nbest out.")
        if system and not model.reads_turns:
            message = f"--system has no effect here: {model.name} did not learn from conversations."
            raise UserError("bad-setting", message, "Leave it out.")
        if not model.reads_turns:
            message = f"{model.name} did not learn from conversations, so it answers each question alone."
            model.notify(warning("no-history", message, "For one that follows the history, train on a file of chats."))
        self._aids = Aids.of(self._decoding, model.notify)
        self._standing = [{"role": SYSTEM, "content": system}] if system else []
        self.reset()

    def reset(self) -> None:
        """Forget all but the system prompt."""
        self.turns, self._has_overflowed = list(self._standing), False

    def say(self, text: str) -> str:
        """The model's answer. Both join the history, unless the text is blank."""
        if not text.strip():
            return ""
        model, turns = self._model, [*self.turns, {"role": USER, "content": text}]
        inputs = model.inputs([turns if model.reads_turns else text], self._features)
        (answer,) = model.predictor.predict(inputs, self._decoding, self._aids)
        for finding in model.oddities().add(inputs, [answer]).findings():
            if finding.code not in _NOT_ODD_IN_A_CHAT:
                model.notify(finding)
        if answer.source_cut and not self._has_overflowed:
            message = "The conversation has outgrown what the model reads, so it no longer sees the oldest turns."
            model.notify(warning("source-cut", message))
            self._has_overflowed = True
        self.turns = [*turns, {"role": ASSISTANT, "content": answer.text}]
        return answer.text
