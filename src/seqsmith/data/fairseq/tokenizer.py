"""The tokenizer of a run that came from fairseq's dictionaries."""

from collections.abc import Iterable
from pathlib import Path

import sentencepiece

from seqsmith.data.fairseq.dictionary import FILLER, Dictionary
from seqsmith.data.fairseq.text import spelled
from seqsmith.data.pairs import Pair
from seqsmith.data.tokenizers.symbols import BOS, EOS, PAD, UNK
from seqsmith.data.tokenizers.tokenizer import Tokenizer

_SOURCE, _TARGET, _SUBWORDS = "source.dict.txt", "target.dict.txt", "sentencepiece.model"


class DictionaryTokenizer(Tokenizer):
    """With a SentencePiece model it takes and gives raw text. Without one, symbols with spaces between them."""

    end_id, unknown_id = EOS, UNK

    def __init__(self, source: Dictionary, target: Dictionary, subwords: bytes | None = None) -> None:
        self.source, self.target, self.subwords = source, target, subwords
        self._processor = subwords and sentencepiece.SentencePieceProcessor(model_proto=subwords)
        self._style = "sentencepiece" if subwords else None

    def __len__(self) -> int:
        return len(self.target)

    @property
    def source_size(self) -> int:
        return len(self.source)

    @property
    def is_joint(self) -> bool:
        return self.source.symbols == self.target.symbols

    @property
    def units(self) -> tuple[str, str]:
        return ("subword", "subword") if self.subwords else ("word", "word")

    @property
    def never_generated(self) -> list[int]:
        return [BOS, PAD, *(index for index, name in enumerate(self.target.symbols) if name.startswith(FILLER))]

    def encode_source(self, pair: Pair) -> list[int]:
        return self._encode(pair.source, self.source)

    def encode_target(self, text: str) -> list[int]:
        return self._encode(text, self.target)

    def decode(self, ids: Iterable[int]) -> str:
        return spelled(ids, self.target, self._style)

    def as_pair(self, source: Iterable[int], target: Iterable[int]) -> Pair:
        return Pair(spelled(source, self.source, self._style), (self.decode(target),))

    def names(self, ids: Iterable[int]) -> list[str]:
        return [self.target.symbols[index] for index in ids]

    def source_names(self, ids: Iterable[int]) -> list[str]:
        return [self.source.symbols[index] for index in ids]

    def unknown_in_source(self, pair: Pair) -> list[str]:
        return [symbol for symbol in self.split(pair.source) if symbol not in self.source.ids]

    def unknown_in_target(self, text: str) -> list[str]:
        return [symbol for symbol in self.split(text) if symbol not in self.target.ids]

    def split(self, text: str) -> list[str]:
        return self._processor.encode(text, out_type=str) if self._processor else text.split()

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self.source.write(folder / _SOURCE)
        self.target.write(folder / _TARGET)
        if self.subwords:
            self.add_subwords(folder, self.subwords)

    @staticmethod
    def add_subwords(folder: Path, model: bytes) -> None:
        aside = folder.with_name(f"{_SUBWORDS}.partial")
        aside.write_bytes(model)
        aside.replace(folder / _SUBWORDS)

    @classmethod
    def lies_in(cls, folder: Path) -> bool:
        return (folder / _TARGET).exists()

    @classmethod
    def load(cls, folder: Path) -> "DictionaryTokenizer":
        subwords = (folder / _SUBWORDS).read_bytes() if (folder / _SUBWORDS).exists() else None
        return cls(Dictionary.read(folder / _SOURCE), Dictionary.read(folder / _TARGET), subwords)

    def _encode(self, text: str, dictionary: Dictionary) -> list[int]:
        # `</s>` and `<pad>` in the text must not end or pad the row.
        return [*(max(index, UNK) for index in dictionary.encode(self.split(text))[:-1]), EOS]
