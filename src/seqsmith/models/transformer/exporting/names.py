"""A distinct name for each of our ids, which other tools need and our own tokenizer does not."""

from collections.abc import Iterable

from seqsmith.data.tokenizers.symbols import SPECIAL_NAMES, SymbolTokenizer
from seqsmith.data.tokenizers.tokenizer import Tokenizer


def target_names(tokenizer: Tokenizer) -> list[str]:
    return _distinct(tokenizer, tokenizer.names(range(len(tokenizer))))


def source_names(tokenizer: Tokenizer) -> list[str]:
    return _distinct(tokenizer, tokenizer.source_names(range(tokenizer.source_size)))


def joint_names(tokenizer: Tokenizer) -> list[str]:
    """One vocabulary for both sides: the targets' names, and then those that only sources have."""
    return list(dict.fromkeys([*target_names(tokenizer), *source_names(tokenizer)]))


def _distinct(tokenizer: Tokenizer, names: Iterable[str]) -> list[str]:
    """A tag is put in angle brackets. Where a name is also a later id's, it gets more of them."""
    tags = len(tokenizer.features) if isinstance(tokenizer, SymbolTokenizer) else 0
    names, taken = list(names), set[str]()
    for index in reversed(range(len(names))):
        name = f"<{names[index]}>" if 0 <= index - len(SPECIAL_NAMES) < tags else names[index]
        while name in taken:
            name = f"<{name}>"
        names[index] = name
        taken.add(name)
    return names
