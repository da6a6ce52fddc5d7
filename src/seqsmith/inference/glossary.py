"""Find a glossary's terms in an input, and spell their translations as a model would write them."""

import json
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import regex

from seqsmith.data.pairs import Pair
from seqsmith.data.readers.reader import PairReader
from seqsmith.data.spool import digest_of
from seqsmith.data.tokenizers.tokenizer import Tokenizer, tidy_source
from seqsmith.findings import Finding, Notify, UserError, counted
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
_COLUMNS = (("term", "translation"), ("용어", "번역"))
_LAYOUT = "Give the terms and then their translations, in two columns; or head those columns term and translation."

Translations = tuple[str, ...]  # of one term; any of them will do


class Glossary:
    def __init__(self, file: str, notify: Notify) -> None:
        pairs = _read(file, notify)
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


def _read(file: str, notify: Notify) -> list[Pair]:
    """A command's --source and --header are for its own data, so no cure here may name a flag."""

    def cure(fix: str) -> str:
        return _LAYOUT if "--" in fix else fix

    try:
        reader = PairReader(_items_of_map(file) or file, Columns(), usual_pairs=_COLUMNS)
        pairs = reader.read_all(lambda finding: notify(replace(finding, fix=cure(finding.fix))))
    except UserError as error:
        raise UserError(error.code, error.message, cure(error.fix)) from None
    first = f"{pairs[0].source!r:.40} → {pairs[0].target!r:.40}"
    notify(
        Finding("glossary-read", "repaired", f"The glossary has {counted(len(pairs), 'row')}; the first is {first}.")
    )
    return pairs


def _items_of_map(file: str) -> list[tuple[str, str]]:
    """As data, a JSON object with few keys would be one record. The general reader says what else is wrong."""
    with suppress(OSError, ValueError, RecursionError):
        document = json.loads(Path(file).expanduser().read_bytes()) if file.lower().endswith(".json") else None
        if isinstance(document, dict) and all(isinstance(each, str) for each in document.values()):
            return list(document.items())
    return []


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
