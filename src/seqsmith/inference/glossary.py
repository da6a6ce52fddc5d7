"""Find a glossary's terms in an input, and spell their translations as a model would write them."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

import regex

from seqsmith.data.readers.reader import PairReader
from seqsmith.data.spool import digest_of
from seqsmith.data.tokenizers.tokenizer import Tokenizer, tidy_source
from seqsmith.findings import Notify
from seqsmith.models.decoding.terms import OPENING, Term
from seqsmith.settings.schema import Columns
from seqsmith.spacing import LETTER_OF_A_WORD, UNSPACED

# What Korean attaches to a noun: the plural, the particles, and the commonest forms of the copula.
_PARTICLES = (
    "들|은|는|이|가|을|를|의|에|서|게|께|한테|으로|로|써|와|과|랑|하고|도|만|나|부터|까지|보다|처럼|마다|조차|밖에|뿐"
    "|다|입니다|인|이에요|예요|였다|이었다|라고|라는|란|며"
)
_START = regex.compile(rf"(?V1)(?<!{LETTER_OF_A_WORD})|(?!{LETTER_OF_A_WORD})")
_END = regex.compile(rf"(?V1)(?<!{LETTER_OF_A_WORD})|(?=(?:{_PARTICLES}){{0,4}}(?!{LETTER_OF_A_WORD}))")
_CARRIES_ON = regex.compile(rf"(?V1)(?!\p{{Hangul}}){LETTER_OF_A_WORD}")
_IS_UNSPACED = regex.compile(f"[{UNSPACED}]")

Translations = tuple[str, ...]  # of one term; any of them will do


class Glossary:
    def __init__(self, file: str, notify: Notify) -> None:
        pairs = PairReader(file, Columns()).read_all(notify)
        self.sha256, self._entries = digest_of(pairs), dict[str, dict[str, None]]()
        for pair in pairs:
            self._entries.setdefault(_plain(pair.source), {}).update(dict.fromkeys(map(str.strip, pair.references)))
        self._longest = max(map(len, self._entries), default=0)

    def find(self, source: str) -> list[Translations]:
        """From left to right, the longest term first. One in small letters is found in any case."""
        text, found, covered = _plain(source), list[Translations](), 0
        ends = [match.start() for match in _END.finditer(text)]
        for start in (match.start() for match in _START.finditer(text)):
            for end in reversed(ends[bisect_right(ends, start) : bisect_right(ends, start + self._longest)]):
                entry = self._entries.get(text[start:end]) or self._entries.get(text[start:end].lower())
                if entry and start >= covered:
                    found.append(tuple(entry))
                    covered = end
        return list(dict.fromkeys(found))


def spelled(terms: Sequence[Translations], tokenizer: Tokenizer) -> list[Term]:
    """Those that the vocabulary can write."""
    return [term for texts in terms if (term := [ids for text in texts for ids in _spellings(text, tokenizer)])]


def word_parts(tokenizer: Tokenizer) -> list[int]:
    """The tokens that carry on the word before them. Korean's do not count, since particles may follow a term."""
    ids = sorted(set(range(len(tokenizer))).difference(tokenizer.never_generated))
    texts = {index: tokenizer.decode([index]) for index in ids}
    return [
        index for index in ids if _CARRIES_ON.match(texts[index]) and tokenizer.decode([index] * 2) == texts[index] * 2
    ]


def missing(terms: Sequence[Translations], output: str) -> tuple[str, ...]:
    text = _plain(output).casefold() if terms else ""
    return tuple(term[0] for term in terms if not any(_plain(each).casefold() in text for each in term))


def _spellings(text: str, tokenizer: Tokenizer) -> Iterator[list[int]]:
    """Within an output, where a space may belong to its first token; and at the start, where it may take a capital."""

    def ids(written: str) -> list[int]:
        return tokenizer.encode_target(written)[:-1]

    if tokenizer.unknown_in_target(text) or not (alone := ids(text)):
        return
    twice = ids(text + ("" if _IS_UNSPACED.match(text) else " ") + text)
    can_follow = twice[: len(alone)] == alone and tokenizer.unknown_id not in twice
    yield (within := twice[len(alone) :] if can_follow else alone)
    for opening in dict.fromkeys([text, text[0].upper() + text[1:]]):
        if not tokenizer.unknown_in_target(opening) and ids(opening) != within:
            yield [OPENING, *ids(opening)]


def _plain(text: str) -> str:
    return " ".join(tidy_source(text).split())
