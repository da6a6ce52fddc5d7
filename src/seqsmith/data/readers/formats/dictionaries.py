"""Pronunciation dictionaries in the layouts of CMUdict, Kaldi, HTK and Montreal Forced Aligner."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from statistics import fmean
from typing import Any

from seqsmith.data.readers.cells import Alternatives
from seqsmith.data.readers.header import could_be_header
from seqsmith.data.readers.lines import NumberedLines
from seqsmith.phones import alternatives, are_phones

# CMUdict has words such as #HASH-MARK and ;SEMI-COLON, and some alphabets have # as a phone.
_COMMENT_LINE = re.compile(r";;;|#(\s|$)|##|;\s*+$|; .*[a-z]{4}")
_COMMENT_MARK, _PROSE = re.compile(r"\s#\s"), re.compile("[a-z]{3}")
_VARIANT = re.compile(r"(.+)\(\d+\)")
_PROBABILITY = re.compile(r"\d*\.\d+(e[-+]?\d+)?|\d+e-\d+")
_SAMPLE_LINES = 200
# Sorting can put other words between two variants: A, A'S, A(1).
_WORDS_HELD_BACK = 2000


def is_dictionary(lines: Sequence[str]) -> bool:
    """Lines of a word and its phones. With tabs they are a plain table, unless they have variants or probabilities."""
    entries = [fields for line in lines if (fields := _fields(line))]
    if not entries:
        return all(line.startswith(";;;") for line in lines)
    words, sounds = [fields[0] for fields in entries], [" ".join(_phones(fields, False)) for fields in entries]
    if sum(map(bool, sounds)) < 0.9 * len(entries) or not are_phones(list(filter(None, sounds))):
        return False
    if sum("\t" in line for line in lines) <= len(entries) / 2:
        # Letters that are spaced out have no word before them, or only a tag.
        has_words = fmean(len(word.encode()) for word in words) >= 3 or _are_numbered(entries)
        return has_words and len(set(words)) > len(words) / 3
    rows = [line.rstrip().split("\t") for line in lines if _fields(line)]
    return _is_more_than_a_table(rows) and not (len(rows[0][-1].split()) == 1 and could_be_header(rows[0]))


def _is_more_than_a_table(rows: list[list[str]]) -> bool:
    """One odd row, such as f(1) or 0.5 x, shows nothing."""
    if len(set(map(len, rows))) > 2 and not any(" " in cell for row in rows for cell in row[1:]):
        return True  # a phone in each cell
    if not all(_is_number(cell) for row in rows for cell in row[1:-1]):
        return False
    words = {row[0] for row in rows}
    return (
        any(variant and variant[1] in words for variant in map(_VARIANT.fullmatch, words))
        or any(_PROBABILITY.fullmatch(cell) for row in rows for cell in row[1:-1])
        or sum(bool(_PROBABILITY.fullmatch(row[-1].partition(" ")[0])) for row in rows) > len(rows) / 2
    )


def _are_numbered(entries: Sequence[list[str]]) -> bool:
    """A whole number is a phone in some alphabets, unless every entry starts with a number."""
    return all(len(fields) > 2 and _is_number(fields[1]) for fields in entries)


def dictionary_entries(lines: NumberedLines, _name: str) -> Iterator[tuple[int, Any]]:
    """A record for each word, at the line of its first pronunciation."""
    entries = ((number, fields) for number, line in lines if (fields := _fields(line)))
    head = list(islice(entries, _SAMPLE_LINES))
    numbered = _are_numbered([fields for _, fields in head])
    waiting: dict[str, tuple[int, list[str]]] = {}
    for number, fields in chain(head, entries):
        word = variant[1] if (variant := _VARIANT.fullmatch(fields[0])) else fields[0]
        waiting.setdefault(word, (number, []))[1].extend(alternatives(" ".join(_phones(fields, numbered)), word))
        if len(waiting) > 2 * _WORDS_HELD_BACK:
            yield from _records((word, waiting.pop(word)) for word in list(waiting)[:_WORDS_HELD_BACK])
    yield from _records(waiting.items())


def _records(words: Iterable[tuple[str, tuple[int, list[str]]]]) -> Iterator[tuple[int, Any]]:
    return ((number, word_record(word, sounds)) for word, (number, sounds) in words)


def word_record(word: str, sounds: Sequence[str]) -> dict[str, Any]:
    sounds = Alternatives(dict.fromkeys(sounds or [""]))
    return {"word": word, "pronunciation": sounds if len(sounds) > 1 else sounds[0]}


def _fields(line: str) -> list[str]:
    """The word, which may hold spaces if a tab follows it, and then the numbers and the phones."""
    if _COMMENT_LINE.match(line):
        return []
    mark = _COMMENT_MARK.search(line)
    line = (line[: mark.start()] if mark and _PROSE.search(line, mark.end()) else line).strip()
    word, tab, rest = line.partition("\t")
    if not tab:
        return line.split()
    *middle, last = rest.split("\t")
    return [word.strip(), *(f"{cell}.0" if cell.isdecimal() else cell for cell in middle), *last.split()]


def _phones(fields: list[str], numbered: bool) -> list[str]:
    at = 2 if numbered and len(fields) > 1 and _is_number(fields[1]) else 1
    if len(fields) > 2 and fields[1] in ("[]", f"[{fields[0].partition('(')[0]}]"):
        at += 1  # HTK says how the word is to be printed
    while at < len(fields) and (not fields[at] or _PROBABILITY.fullmatch(fields[at])):
        at += 1
    return fields[at:]


def _is_number(text: str) -> bool:
    return text.isdecimal() or bool(_PROBABILITY.fullmatch(text))
