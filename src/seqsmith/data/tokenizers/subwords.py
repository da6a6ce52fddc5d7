"""SentencePiece, set up so that the pieces of a text always join to exactly that text."""

import io
from collections.abc import Sequence

import sentencepiece

from seqsmith.findings import UserError

SPACE_MARK = "▁"
_RESERVED_PIECES = 1  # <unk>


class Subwords:
    """Pieces are plain text with real spaces. A text is given one at its start, as in learning."""

    def __init__(self, model: bytes) -> None:
        self.model = model
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        size = self._processor.get_piece_size()
        self._pieces = [self._processor.id_to_piece(index).replace(SPACE_MARK, " ") for index in range(size)]

    @classmethod
    def learn(cls, texts: Sequence[str], size: int) -> "Subwords":
        needed = alphabet_size(texts)
        if size < needed:
            message = f"--vocab-size {size} is too small: the data has {needed - _RESERVED_PIECES} characters."
            raise UserError("bad-setting", message, f"Give at least {needed}, or leave it out.")
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(f" {text}" for text in texts),
            model_writer=model,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            character_coverage=1.0,
            normalization_rule_name="identity",
            remove_extra_whitespaces=False,
            add_dummy_prefix=False,
            max_sentence_length=1 << 24,
            bos_id=-1,
            eos_id=-1,
            minloglevel=2,
        )
        return cls(model.getvalue())

    @property
    def pieces(self) -> list[str]:
        return self._pieces[_RESERVED_PIECES:]

    def split(self, text: str) -> list[str]:
        """`text` must not hold the mark, which SentencePiece would take for a space."""
        ids = self._processor.encode(text)
        if 0 not in ids:
            return [self._pieces[index] for index in ids]
        pieces: list[str] = []
        for index, surface in zip(ids, self._processor.encode(text, out_type=str), strict=True):
            surface = surface.replace(SPACE_MARK, " ")
            pieces += [surface] if index else list(surface)
        return pieces


def alphabet_size(texts: Sequence[str]) -> int:
    """The smallest vocabulary that spells all of `texts`."""
    return len(set().union(" ", *texts)) + _RESERVED_PIECES
