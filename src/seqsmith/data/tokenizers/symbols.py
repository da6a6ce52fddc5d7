"""Our own tokenizer: text to ids and back, through one vocabulary that both sides share."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from seqsmith.data.pairs import Pair
from seqsmith.data.tokenizers.hangul import join_syllables, split_syllables
from seqsmith.data.tokenizers.subwords import SPACE_MARK, Subwords
from seqsmith.data.tokenizers.tokenizer import Tokenizer, any_of, tidy_source

# The ids of fairseq and M2M100. They have no spelling, so `</s>` in the data is ordinary text.
BOS, PAD, EOS, UNK = range(4)
SPECIAL_NAMES = ("<s>", "<pad>", "</s>", "<unk>")
_TARGET_SYMBOLS = "target_symbols.json"
_REMEMBERED_WORDS = 1 << 17
_LONGEST_REMEMBERED = 40  # in a script without spaces, a whole text is one word


@dataclass(frozen=True)
class Side:
    units: str
    jamo: bool = False
    capped: bool = False  # only the commonest words are kept


class _Remembered(dict[str, list[int]]):
    """The ids of the first words to come, which are the common ones. `lru_cache` takes twice as long to find one."""

    def __init__(self, ids_of: Callable[[str], list[int]]) -> None:
        self._ids_of = ids_of

    def __missing__(self, word: str) -> list[int]:
        ids = self._ids_of(word)
        if len(self) < _REMEMBERED_WORDS and len(word) <= _LONGEST_REMEMBERED:
            self[word] = ids
        return ids


class SymbolTokenizer(Tokenizer):
    """Ids are the four special ones, then the features, then the symbols of text."""

    end_id, unknown_id = EOS, UNK

    def __init__(
        self,
        source: Side,
        target: Side,
        features: Sequence[str],
        symbols: Sequence[str],
        subwords: Subwords | None,
        whole: Sequence[str] = (),
        prefix: str = "",
    ) -> None:
        """The tokens in `whole` are never cut up."""
        self.source, self.target, self.subwords = source, target, subwords
        self.whole, self.prefix = list(whole), prefix
        # SentencePiece cannot tell its mark from a space, so it never sees one.
        self._whole_pattern = any_of([*whole, SPACE_MARK])
        self._names = [*SPECIAL_NAMES, *features]
        self._feature_ids = {name: index for index, name in enumerate(features, len(SPECIAL_NAMES))}
        self.first_symbol = len(self._names)
        self._symbol_ids: dict[str, int] = {}
        self._growing = False
        self._by_word: dict[bool, Callable[[str], list[int]]] = {}  # for targets or not
        self._in_targets: set[str] | None = set()  # of training; None if the run did not record them
        self._add([*symbols, *whole])

    def __len__(self) -> int:
        return len(self._names)

    @property
    def features(self) -> list[str]:
        return list(self._feature_ids)

    @property
    def units(self) -> tuple[str, str]:
        return "jamo" if self.source.jamo else self.source.units, "jamo" if self.target.jamo else self.target.units

    @property
    def never_generated(self) -> list[int]:
        special = [index for index in range(self.first_symbol) if index != EOS]
        if not self._in_targets:
            return special
        if self.target.units != "subword":
            return special + [index for symbol, index in self._symbol_ids.items() if symbol not in self._in_targets]
        # Text can be cut in several ways, so a piece that no target had may still spell one.
        letters = set().union(*self._in_targets)
        return special + [index for symbol, index in self._symbol_ids.items() if not letters.issuperset(symbol)]

    def extended(
        self, features: Iterable[str], whole: Iterable[str], prefix: str
    ) -> tuple["SymbolTokenizer", list[int]]:
        """A copy with more features and tokens, and the id that each of this one's ids has there."""
        features, whole = (
            [*dict.fromkeys([*old, *new])] for old, new in ((self._feature_ids, features), (self.whole, whole))
        )
        copy = SymbolTokenizer(self.source, self.target, features, [*self._symbol_ids], self.subwords, whole, prefix)
        copy._in_targets = None if self._in_targets is None else set(self._in_targets)
        return copy, [*range(self.first_symbol), *(copy._symbol_ids[symbol] for symbol in self._symbol_ids)]

    def covering(self, pair: Pair) -> "SymbolTokenizer":
        if all(symbol in self._symbol_ids for symbol in self._split_source(pair)):
            return self
        copy, _ = self.extended((), (), self.prefix)
        copy._add(self._split_source(pair))
        return copy

    @contextmanager
    def growing(self) -> Iterator[None]:
        self._growing = True
        # No subword has a space but at its start, so a corpus can be cut word by word, and each word only once.
        if not any(" " in token for token in self.whole):
            self._by_word = {
                is_target: _Remembered(partial(self._word_ids, is_target=is_target)).__getitem__
                for is_target, side in ((False, self.source), (True, self.target))
                if side.units == "subword"
            }
        try:
            yield
        finally:
            self._growing, self._by_word = False, {}

    def encode_source(self, pair: Pair) -> list[int]:
        features = [self._feature_ids.get(name, UNK) for name in pair.features]
        return features + self._encode(self.prefix + tidy_source(pair.source), is_target=False)

    def encode_target(self, text: str) -> list[int]:
        return self._encode(text, is_target=True)

    def unknown_in_source(self, pair: Pair) -> list[str]:
        features = [name for name in pair.features if name not in self._feature_ids]
        return features + [symbol for symbol in self._split_source(pair) if symbol not in self._symbol_ids]

    def unknown_in_target(self, text: str) -> list[str]:
        return [symbol for symbol in self._split(text, self.target) if symbol not in self._symbol_ids]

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
            "prefix": self.prefix,
            "whole": self.whole,
            "features": list(self._feature_ids),
            "symbols": list(self._symbol_ids),
        }
        (folder / "vocabulary.json").write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
        if self._in_targets:
            written = json.dumps(sorted(self._in_targets), ensure_ascii=False)
            (folder / _TARGET_SYMBOLS).write_text(written, encoding="utf-8")
        if self.subwords:
            (folder / "subwords.model").write_bytes(self.subwords.model)

    @classmethod
    def load(cls, folder: Path) -> "SymbolTokenizer":
        content = json.loads((folder / "vocabulary.json").read_text(encoding="utf-8"))
        source, target = Side(**content.pop("source")), Side(**content.pop("target"))
        uses_subwords = "subword" in (source.units, target.units)
        subwords = Subwords((folder / "subwords.model").read_bytes()) if uses_subwords else None
        tokenizer, file = cls(source, target, subwords=subwords, **content), folder / _TARGET_SYMBOLS
        tokenizer._in_targets = set(json.loads(file.read_bytes())) if file.exists() else None
        return tokenizer

    def _encode(self, text: str, *, is_target: bool) -> list[int]:
        if text and (ids_of := self._by_word.get(is_target)):
            return [*chain.from_iterable(map(ids_of, text.split(" "))), EOS]
        return [*self._ids(self._split(text, self.target if is_target else self.source), is_target=is_target), EOS]

    def _word_ids(self, word: str, *, is_target: bool) -> list[int]:
        return self._ids(self._split(word, Side("subword")) or [" "], is_target=is_target)

    def _split_source(self, pair: Pair) -> list[str]:
        return self._split(self.prefix + tidy_source(pair.source), self.source)

    def _split(self, text: str, side: Side) -> list[str]:
        if not text:
            return []
        if side.units == "word":
            return text.split(" ")
        symbols: list[str] = []
        for place, part in enumerate(self._whole_pattern.split(text if side.units == "char" else f" {text}")):
            if place % 2:
                symbols.append(part)
            elif side.units == "char":
                symbols += split_syllables(part) if side.jamo else part
            elif self.subwords:
                symbols += self.subwords.split(part)
        return symbols

    def _ids(self, symbols: list[str], *, is_target: bool) -> list[int]:
        if self._growing and is_target and self._in_targets is not None:
            self._in_targets.update(symbols)
        ids = [self._symbol_ids.get(symbol, UNK) for symbol in symbols]
        if self._growing and UNK in ids and not (self.target if is_target else self.source).capped:
            self._add(symbols)
            ids = [self._symbol_ids[symbol] for symbol in symbols]
        return ids

    def _add(self, symbols: Iterable[str]) -> None:
        for symbol in symbols:
            if symbol not in self._symbol_ids:
                self._symbol_ids[symbol] = len(self._names)
                self._names.append(symbol)
