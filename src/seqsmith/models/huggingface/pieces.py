"""Text to a pretrained vocabulary's ids and back, with no special token added and none read from the text.

Added tokens come back exactly where they stood. Left alone, tokenizers that mark spaces put one after each.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import tokenizers
import transformers

from seqsmith.data.tokenizers.subwords import SPACE_MARK
from seqsmith.data.tokenizers.tokenizer import any_of


class Pieces(Protocol):
    def vocabulary(self) -> dict[str, int]: ...

    def special_ids(self) -> set[int]: ...

    def add(self, tokens: Sequence[str], *, in_text: bool) -> None:
        """Give each token an id if it has none. With `in_text`, text that spells it stands for it."""

    def encode(self, text: str, *, target: bool) -> list[int]: ...

    def encode_marked(self, text: str) -> list[int]:
        """For what a chat template wrote, in which the special tokens are meant."""

    def decode(self, ids: list[int]) -> str: ...

    def save(self, folder: Path, roles: dict[str, str]) -> None: ...


class FastPieces:
    """A `tokenizer.json`, used as it is written rather than rebuilt from a class."""

    _reading_marks: tokenizers.Tokenizer | None  # a copy that finds special tokens in text, made when first needed
    _expected: dict[str, list[int]]

    def __init__(self, description: str) -> None:
        self._use(json.loads(description))

    def vocabulary(self) -> dict[str, int]:
        return self._backend.get_vocab()

    def special_ids(self) -> set[int]:
        return {index for index, token in self._backend.get_added_tokens_decoder().items() if token.special}

    def add(self, tokens: Sequence[str], *, in_text: bool) -> None:
        if not tokens:
            return
        self._backend.add_tokens([tokenizers.AddedToken(token, normalized=False) for token in tokens])
        description = json.loads(self._backend.to_str())
        for token in description["added_tokens"]:
            if token["content"] in tokens:
                token.update(special=not in_text, lstrip=False, rstrip=False)
        if in_text:
            _keep_spaces_beside_added_tokens(description)
        self._use(description)

    def expect(self, texts: list[str]) -> None:
        """Encodes them on all cores."""
        encodings = self._backend.encode_batch_fast(texts, add_special_tokens=False)
        self._expected = {text: each.ids for text, each in zip(texts, encodings, strict=True)}

    def encode(self, text: str, *, target: bool) -> list[int]:
        return self._expected.pop(text, None) or self._backend.encode(text, add_special_tokens=False).ids

    def encode_marked(self, text: str) -> list[int]:
        self._reading_marks = self._reading_marks or self.copy()
        return self._reading_marks.encode(text, add_special_tokens=False).ids

    def decode(self, ids: list[int]) -> str:
        # A byte-level decoder would read an added token's letters as bytes, so those go round it.
        if not self._byte_level:
            return self._backend.decode(ids, skip_special_tokens=False)
        text, start = "", 0
        for place, index in enumerate(ids):
            if index in self._added:
                text, start = text + self._backend.decode(ids[start:place]) + self._added[index], place + 1
        return text + self._backend.decode(ids[start:])

    def copy(self) -> tokenizers.Tokenizer:
        return tokenizers.Tokenizer.from_str(self._backend.to_str())

    def save(self, folder: Path, roles: dict[str, str]) -> None:
        named = {f"{role}_token": token for role, token in roles.items()}
        transformers.PreTrainedTokenizerFast(tokenizer_object=self.copy(), **named).save_pretrained(folder)
        self._backend.save(str(folder / "tokenizer.json"))

    def _use(self, description: dict[str, Any]) -> None:
        self._backend = tokenizers.Tokenizer.from_str(json.dumps(description | {"truncation": None, "padding": None}))
        self._backend.encode_special_tokens = True
        self._reading_marks = None
        self._expected = {}
        self._added = {index: token.content for index, token in self._backend.get_added_tokens_decoder().items()}
        self._byte_level = "ByteLevel" in json.dumps(description["decoder"])


def _keep_spaces_beside_added_tokens(description: dict[str, Any]) -> None:
    """Text is cut at added tokens first, and each part would be stripped and given a leading space of its own."""
    splitters = _steps(description["pre_tokenizer"], "pretokenizers")
    if not any(step["type"] == "Metaspace" for step in splitters):
        return
    normalizers = [step for step in _steps(description["normalizer"], "normalizers") if step["type"] != "Strip"]
    if any(step["type"] == "WhitespaceSplit" for step in splitters):
        normalizers.append({"type": "Replace", "pattern": {"Regex": r"\s+"}, "content": " "})
    for step in splitters:
        if step.get("prepend_scheme") == "always":
            step["prepend_scheme"] = "first"
    splitters = [step for step in splitters if step["type"] != "WhitespaceSplit"]
    description["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": splitters}
    description["normalizer"] = {"type": "Sequence", "normalizers": normalizers}


def _steps(step: dict[str, Any] | None, key: str) -> list[dict[str, Any]]:
    if step is None:
        return []
    return [inner for each in step[key] for inner in _steps(each, key)] if step["type"] == "Sequence" else [step]


class SlowPieces:
    """A tokenizer that exists only in Python, as Marian's and M2M100's do."""

    def __init__(self, tokenizer: Any) -> None:
        self.original = tokenizer
        self._in_text: list[str] = []
        self._refresh()

    def vocabulary(self) -> dict[str, int]:
        return self._ids

    def special_ids(self) -> set[int]:
        return set(self.original.all_special_ids) - {self._ids[token] for token in self._in_text}

    def add(self, tokens: Sequence[str], *, in_text: bool) -> None:
        self.original.add_tokens([token for token in tokens if token not in self._ids], special_tokens=not in_text)
        self._in_text += tokens if in_text else []
        self._refresh()

    def encode(self, text: str, *, target: bool) -> list[int]:
        ids = []
        parts = self._pattern.split(text)
        for place, part in enumerate(parts):
            if place % 2:
                ids.append(self._ids[part])
            elif part:
                ids += self._encode_part(part, target, after_token=place > 0, before_token=place < len(parts) - 1)
        return ids

    def encode_marked(self, text: str) -> list[int]:
        return self.original(text, add_special_tokens=False, split_special_tokens=False, verbose=False)["input_ids"]

    def decode(self, ids: list[int]) -> str:
        if not self._marks_spaces:
            return self.original.decode(ids, clean_up_tokenization_spaces=False)
        return "".join(self.original.convert_ids_to_tokens(ids)).replace(SPACE_MARK, " ").removeprefix(" ")

    def save(self, folder: Path, roles: dict[str, str]) -> None:
        self.original.add_special_tokens({f"{role}_token": token for role, token in roles.items()})
        self.original.save_pretrained(folder)

    def _encode_part(self, part: str, target: bool, *, after_token: bool, before_token: bool) -> list[int]:
        text = {"text_target" if target else "text": part}
        ids = self.original(**text, add_special_tokens=False, split_special_tokens=True, verbose=False)["input_ids"]
        if not self._marks_spaces:
            return ids
        if ids and after_token and not part[0].isspace():
            first = self.original.convert_ids_to_tokens(ids[0]).removeprefix(SPACE_MARK)
            ids[:1] = self.original.convert_tokens_to_ids([first] if first in self._ids else list(first))
        return ids + [self._ids[SPACE_MARK]] * (before_token and part[-1].isspace())

    def _refresh(self) -> None:
        self._ids: dict[str, int] = self.original.get_vocab()
        self._marks_spaces = SPACE_MARK in self._ids
        self._pattern = any_of(self._in_text)
