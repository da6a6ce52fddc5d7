"""Text to ids and back, through one vocabulary that both sides share."""

import json
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from seqsmith.data.hangul import join_syllables, split_syllables
from seqsmith.data.pairs import Pair
from seqsmith.data.subwords import Subwords

# The ids of fairseq and M2M100. They have no spelling, so `</s>` in the data is ordinary text.
BOS, PAD, EOS, UNK = range(4)
_SPECIAL_NAMES = ("<s>", "<pad>", "</s>", "<unk>")


@dataclass(frozen=True)
class Side:
    units: str
    jamo: bool = False

    def __str__(self) -> str:
        return "jamo" if self.jamo else self.units


def tidy_source(text: str) -> str:
    """Sources that look the same are the same. Targets are never changed, since they must come back."""
    return unicodedata.normalize("NFC", text.strip(" "))


class Tokenizer:
    """Ids are the four special ones, then the features, then the symbols of text."""

    def __init__(
        self, source: Side, target: Side, features: Sequence[str], symbols: Sequence[str], subwords: Subwords | None
    ) -> None:
        self.source, self.target, self.subwords = source, target, subwords
        self._names = [*_SPECIAL_NAMES, *features]
        self._feature_ids = {name: index for index, name in enumerate(features, len(_SPECIAL_NAMES))}
        self._first_symbol = len(self._names)
        self._symbol_ids: dict[str, int] = {}
        self.add_symbols(symbols)

    def __len__(self) -> int:
        return len(self._names)

    @property
    def never_generated(self) -> list[int]:
        return [index for index in range(self._first_symbol) if index != EOS]

    def add_symbols(self, symbols: Iterable[str]) -> None:
        for symbol in symbols:
            if symbol not in self._symbol_ids:
                self._symbol_ids[symbol] = len(self._names)
                self._names.append(symbol)

    def split_source(self, text: str) -> list[str]:
        return self._split(tidy_source(text), self.source)

    def split_target(self, text: str) -> list[str]:
        return self._split(text, self.target)

    def encode_source(self, pair: Pair, *, grow: bool = False) -> list[int]:
        features = [self._feature_ids.get(name, UNK) for name in pair.features]
        return features + self._ids(self.split_source(pair.source), grow)

    def encode_target(self, text: str, *, grow: bool = False) -> list[int]:
        return self._ids(self.split_target(text), grow)

    def unknown_in_source(self, pair: Pair) -> list[str]:
        features = [name for name in pair.features if name not in self._feature_ids]
        return features + [symbol for symbol in self.split_source(pair.source) if symbol not in self._symbol_ids]

    def unknown_in_target(self, text: str) -> list[str]:
        return [symbol for symbol in self.split_target(text) if symbol not in self._symbol_ids]

    def decode(self, ids: Iterable[int]) -> str:
        symbols = [self._names[index] for index in ids if index != EOS]
        if self.target.units == "word":
            return " ".join(symbols)
        text = "".join(symbols)
        if self.target.units == "subword":
            return text.removeprefix(" ")
        return join_syllables(text) if self.target.jamo else text

    def names(self, ids: Iterable[int]) -> list[str]:
        return [self._names[index] for index in ids]

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        content = {
            "source": asdict(self.source),
            "target": asdict(self.target),
            "features": list(self._feature_ids),
            "symbols": list(self._symbol_ids),
        }
        (folder / "vocabulary.json").write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
        if self.subwords:
            (folder / "subwords.model").write_bytes(self.subwords.model)

    @classmethod
    def load(cls, folder: Path) -> "Tokenizer":
        content = json.loads((folder / "vocabulary.json").read_text(encoding="utf-8"))
        source, target = Side(**content["source"]), Side(**content["target"])
        uses_subwords = "subword" in (source.units, target.units)
        subwords = Subwords((folder / "subwords.model").read_bytes()) if uses_subwords else None
        return cls(source, target, content["features"], content["symbols"], subwords)

    def _split(self, text: str, side: Side) -> list[str]:
        if not text:
            return []
        if side.units == "word":
            return text.split(" ")
        if side.units == "char":
            return list(split_syllables(text) if side.jamo else text)
        assert self.subwords is not None
        return self.subwords.split(text)

    def _ids(self, symbols: list[str], grow: bool) -> list[int]:
        ids = [self._symbol_ids.get(symbol, UNK) for symbol in symbols]
        if grow and UNK in ids:
            self.add_symbols(symbols)
            ids = [self._symbol_ids[symbol] for symbol in symbols]
        return [*ids, EOS]
