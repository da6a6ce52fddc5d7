"""SentencePiece, set up so that the pieces of a text always join to exactly that text."""

import io
from collections.abc import Sequence

import sentencepiece

from seqsmith.findings import UserError

_SPACE_MARK = "▁"
_RESERVED_PIECES = 1  # <unk>


class Subwords:
    """Pieces are plain text with real spaces; the first piece of a text starts with an added one."""

    def __init__(self, model: bytes) -> None:
        self.model = model
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        size = self._processor.get_piece_size()
        self._pieces = [self._processor.id_to_piece(index).replace(_SPACE_MARK, " ") for index in range(size)]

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
        pieces: list[str] = []
        # SentencePiece cannot tell its mark from a space, so it never sees one.
        for part in f" {text}".split(_SPACE_MARK):
            pieces += self._split_part(part)
            pieces.append(_SPACE_MARK)
        return pieces[:-1]

    def _split_part(self, text: str) -> list[str]:
        ids = self._processor.encode(text)
        if 0 not in ids:
            return [self._pieces[index] for index in ids]
        pieces: list[str] = []
        for index, surface in zip(ids, self._processor.encode(text, out_type=str), strict=True):
            surface = surface.replace(_SPACE_MARK, " ")
            pieces += [surface] if index else list(surface)
        return pieces


def alphabet_size(texts: Sequence[str]) -> int:
    """The smallest vocabulary that spells all of `texts`."""
    return len(set().union(" ", *texts)) + _RESERVED_PIECES
