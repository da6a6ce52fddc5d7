"""What the rest of seqsmith asks of a tokenizer, whether it is our own or a pretrained model's."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from seqsmith.data.pairs import Pair


class Tokenizer(ABC):
    end_id: int
    unknown_id: int | None
    source_tail = 1  # how many ids close every source
    frames_chats = False  # whether it writes each source as a chat, within a frame that no cut may touch

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def units(self) -> tuple[str, str]:
        """What sources and targets are cut into, in a word each."""

    @property
    @abstractmethod
    def never_generated(self) -> list[int]: ...

    @abstractmethod
    def encode_source(self, pair: Pair) -> list[int]: ...

    @abstractmethod
    def encode_target(self, text: str) -> list[int]:
        """The ids to learn: the text's, then exactly one end token."""

    @abstractmethod
    def decode(self, ids: Iterable[int]) -> str: ...

    @abstractmethod
    def names(self, ids: Iterable[int]) -> list[str]: ...

    @abstractmethod
    def unknown_in_source(self, pair: Pair) -> list[str]: ...

    @abstractmethod
    def unknown_in_target(self, text: str) -> list[str]: ...

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @property
    def source_size(self) -> int:
        """How many ids sources have. `len` gives the targets'."""
        return len(self)

    def source_names(self, ids: Iterable[int]) -> list[str]:
        return self.names(ids)

    def labels(self, ids: list[int]) -> list[str]:
        """Like `names`, for people to read."""
        return self.names(ids)

    def source_labels(self, ids: list[int]) -> list[str]:
        return self.source_names(ids)

    def covering(self, pair: Pair) -> "Tokenizer":
        """If it can, one that has further ids for the unknown symbols of this source."""
        return self

    def growing(self) -> AbstractContextManager[None]:
        """While this lasts, a tokenizer that can do so takes each new symbol into its vocabulary."""
        return nullcontext()

    def expect(self, pairs: Sequence[Pair]) -> None:
        """These are encoded next. A tokenizer that is faster on many texts at once may do them now."""
        return

    def cut_source(self, ids: list[int], most: int) -> list[int]:
        return ids if len(ids) <= most else ids[: max(0, most - self.source_tail)] + ids[len(ids) - self.source_tail :]


def tidy_source(text: str) -> str:
    """Sources that look the same are the same. Targets are never changed, since they must come back."""
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").strip(" "))


def any_of(tokens: Iterable[str]) -> re.Pattern[str]:
    """A pattern whose `split` gives text and tokens in turn, the longest token winning."""
    return re.compile(f"({'|'.join(map(re.escape, sorted(tokens, key=len, reverse=True))) or '(?!)'})")
