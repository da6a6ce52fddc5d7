"""A pretrained model's tokenizer. We place the special tokens ourselves, so no quirk of its own can lose one."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

import msgspec
import transformers

from seqsmith.data.pairs import Pair
from seqsmith.data.tokenizers.subwords import SPACE_MARK
from seqsmith.data.tokenizers.tokenizer import Tokenizer, any_of, tidy_source
from seqsmith.models.huggingface.chat_form import ChatForm, Messages
from seqsmith.models.huggingface.chat_ids import ChatIds
from seqsmith.models.huggingface.loading import quietly
from seqsmith.models.huggingface.pieces import FastPieces, Pieces, SlowPieces

_FRAMING, _CHAT_TEMPLATES = "framing.json", "chat_templates.json"
_MOST_PIECES_OF_A_LETTER = 8
_SENTINEL = re.compile(r"▁?<extra_id_\d+>")


@dataclass
class Framing:
    """The ids round a text, and what else the tokenizer's own files cannot say."""

    roles: dict[str, str]  # eos, pad and so on, to their tokens
    source_head: list[int] = field(default_factory=list)
    source_tail: list[int] = field(default_factory=list)
    decoder_prompt: list[int] = field(default_factory=list)  # what an encoder-decoder's decoder starts from
    in_text: list[str] = field(default_factory=list)
    prefix: str = ""
    chat: ChatForm | None = None  # it takes the place of a source's head and tail


class PretrainedTokenizer(Tokenizer):
    def __init__(self, pieces: Pieces, framing: Framing, chat_template: str | dict[str, str] | None = None) -> None:
        self.pieces, self.framing = pieces, framing
        self.chat_template = chat_template  # the model's own, kept for an export even if `framing` does without
        self._refresh()

    def __len__(self) -> int:
        return self._size

    @property
    def units(self) -> tuple[str, str]:
        return "subword", "subword"

    @property
    def never_generated(self) -> list[int]:
        sentinels = {index for index, name in self._names.items() if _SENTINEL.fullmatch(name)}
        gaps = set(range(len(self))) - self._names.keys()
        frame = {*self.framing.decoder_prompt, *self.role_ids.values()}
        wanted = {self.end_id, *(self._ids[token] for token in self.framing.in_text), *self._opening_ids}
        return sorted((self.pieces.special_ids() | sentinels | gaps | frame) - wanted)

    @property
    def role_ids(self) -> dict[str, int]:
        return {role: self._ids[token] for role, token in self.framing.roles.items()}

    def add_tokens(self, tokens: Sequence[str]) -> None:
        tokens = [token for token in dict.fromkeys(tokens) if token not in self.framing.in_text]
        self.pieces.add(tokens, in_text=True)
        self.framing.in_text += tokens
        self._refresh()

    def frame_chats(self, form: ChatForm) -> None:
        self.framing.chat = form
        self._refresh()

    def messages(self, pair: Pair) -> Messages:
        """Empty unless it frames chats."""
        return self.framing.chat.messages(pair, self.framing.prefix) if self.framing.chat else []

    def expect(self, pairs: Sequence[Pair]) -> None:
        if isinstance(self.pieces, FastPieces) and not self._chat:
            self.pieces.expect([text for pair in pairs for text in (self.source_text(pair), *pair.references)])

    def encode_source(self, pair: Pair) -> list[int]:
        if self._chat:
            return self._chat.of(self.messages(pair))
        return self.framing.source_head + self._encode(self.source_text(pair), target=False) + self.framing.source_tail

    def encode_target(self, text: str) -> list[int]:
        if self._chat and not self.framing.decoder_prompt:
            return [*self._chat.of_answer(text, self.end_id), self.end_id]
        return [*self._encode(text, target=True), self.end_id]

    def decode(self, ids: Iterable[int]) -> str:
        return self.bare_answer(self.pieces.decode([index for index in ids if index != self.end_id]))

    def bare_answer(self, text: str) -> str:
        """Without what a chat template puts round an answer."""
        return text.removeprefix(" ").removeprefix(self.opening.removeprefix(" ")).removesuffix(self._closing)

    def names(self, ids: Iterable[int]) -> list[str]:
        """The vocabulary's own, but for those that stand for bytes and so cannot be read."""
        ids = list(ids)
        both = zip((self._names[index] for index in ids), self.labels(ids), strict=True)
        return [name if name.replace(SPACE_MARK, " ").strip() == label.strip() else label for name, label in both]

    def labels(self, ids: list[int]) -> list[str]:
        """A byte-level vocabulary cuts letters up. Each piece of one is labelled with it, and numbered."""
        labels = list[str]()
        for end in range(1, len(ids) + 1):
            piece = ids[len(labels) : end]
            text = self.pieces.decode(piece)
            if not text.endswith("\ufffd") or end == len(ids) or len(piece) == _MOST_PIECES_OF_A_LETTER:
                name = self._names.get(piece[0], text)
                whole = name.replace(SPACE_MARK, " ") if SPACE_MARK in name else text or name
                labels += (
                    [whole] if len(piece) == 1 else [f"{text} {at}/{len(piece)}" for at in range(1, len(piece) + 1)]
                )
        return labels

    def source_labels(self, ids: list[int]) -> list[str]:
        return self.labels(ids)

    def unknown_in_source(self, pair: Pair) -> list[str]:
        texts = [each["content"] for each in self.messages(pair)] or [self.source_text(pair)]
        return [character for text in texts for character in self._unknown(text, target=False)]

    def unknown_in_target(self, text: str) -> list[str]:
        return self._unknown(text, target=True)

    def spells(self, character: str, *, target: bool) -> bool:
        """A target's character must come back. A source's may be normalised, but not dropped or unknown."""
        if (character, target) not in self._spelled:
            ids = self._encode(f"a{character}a", target=target)
            text, unknown = self.decode(ids), self.unknown_id in ids
            if self.unknown_id in self._encode("a", target=target):
                ids = self._encode(character, target=target)
                text, unknown = f"a{self.decode(ids)}a", self.unknown_id in ids
            kept = character in text[1:-1] if target else (text != "aa" or not character.isprintable())
            self._spelled[character, target] = character == " " or (kept and not unknown)
        return self._spelled[character, target]

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        with quietly():
            self.pieces.save(folder, self.framing.roles)
        # Without an empty `chat`, the file is what earlier releases wrote, and so their runs still count as alike.
        framing = {name: value for name, value in asdict(self.framing).items() if value is not None}
        (folder / _FRAMING).write_text(json.dumps(framing, ensure_ascii=False), encoding="utf-8")
        if self.chat_template:
            (folder / _CHAT_TEMPLATES).write_text(json.dumps(self.chat_template, ensure_ascii=False), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "PretrainedTokenizer":
        framing = msgspec.json.decode((folder / _FRAMING).read_bytes(), type=Framing)
        template = json.loads(file.read_bytes()) if (file := folder / _CHAT_TEMPLATES).exists() else None
        if (folder / "tokenizer.json").exists():
            return cls(FastPieces((folder / "tokenizer.json").read_text(encoding="utf-8")), framing, template)
        with quietly():
            stored = transformers.AutoTokenizer.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
        pieces = SlowPieces(stored)
        pieces.add(framing.in_text, in_text=True)
        return cls(pieces, framing, template)

    def source_text(self, pair: Pair) -> str:
        return self.framing.prefix + " ".join([*pair.features, tidy_source(pair.source)])

    def _encode(self, text: str, *, target: bool) -> list[int]:
        ids = self.pieces.encode(text, target=target)
        if self._reserved.isdisjoint(ids):
            return ids
        # Some vocabularies hold `</s>` as an ordinary piece too. In data it is text, so it is spelled out.
        return [each for index in ids for each in (self._letters(index) if index in self._reserved else [index])]

    def _letters(self, index: int) -> list[int]:
        ids = [self._ids.get(letter, self.unknown_id) for letter in self._names[index]]
        return [each for each in ids if each is not None]

    def _unknown(self, text: str, *, target: bool) -> list[str]:
        plain = "".join(self._in_text_pattern.split(text)[::2])
        lacking = {character for character in set(plain) if not self.spells(character, target=target)}
        return [character for character in plain if character in lacking] if lacking else []

    def _refresh(self) -> None:
        self._ids = self.pieces.vocabulary()
        self._names = {index: name for name, index in self._ids.items()}
        self._size = max(self._names) + 1
        roles = self.role_ids
        self.end_id, self.unknown_id, self.source_tail = roles["eos"], roles.get("unk"), len(self.framing.source_tail)
        in_text = {self._ids[token] for token in self.framing.in_text}
        self._reserved = (self.pieces.special_ids() - in_text - {self.unknown_id}) | {self.end_id}
        self._in_text_pattern = any_of(self.framing.in_text)
        self._spelled: dict[tuple[str, bool], bool] = {}
        self._refresh_chat()

    def _refresh_chat(self) -> None:
        self._chat: ChatIds | None = None
        self.frames_chats, self.opening, self._closing, self._opening_ids = bool(self.framing.chat), "", "", list[int]()
        if not self.framing.chat:
            return
        special = {self._names[index]: index for index in self.pieces.special_ids()}
        self._chat = ChatIds(self.framing.chat, self.pieces, special, partial(self._encode, target=False))
        if not self.framing.decoder_prompt:
            # Gemma and Phi end a turn with another token than a text.
            self.opening, self._closing, end_id = self._chat.round_an_answer()
            self.end_id = self.end_id if end_id is None else end_id
            self._opening_ids = self.pieces.encode_marked(self.opening)
