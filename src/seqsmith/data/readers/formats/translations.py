"""What translators' tools write: TMX, XLIFF 1 and 2, and gettext."""

import re
from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from seqsmith.data.readers.cells import NoPair
from seqsmith.data.readers.lines import NumberedLines, whole_text
from seqsmith.findings import UserError

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
# These hold the original file's own markup, which is no part of the sentence.
_NATIVE_CODES = ("bpt", "ept", "it", "ut")
# Such a code may be a line break, which must not join two words.
_STAND_ALONE, _BETWEEN_WORDS = ("ph", "x"), re.compile(r"(?<=[\w.,;:!?])\0++(?=\w)")
_UNFINISHED = ("new", "needs-translation")
_CHUNK = 1 << 14


def has_root(tag: str, lines: Sequence[str]) -> bool:
    start = "\n".join(line[:2000] for line in lines[:20]).lstrip()
    return bool(re.match(rf"(?s)(?>\s|<!--.*?-->|<![^>\[]*\[.*?\]\s*>|<[?!].*?>)*+<(\w+:)?{tag}[\s>]", start[:2000]))


def tmx_units(lines: NumberedLines, name: str) -> Iterator[tuple[int, Any]]:
    """A column for each language, with the one that the header calls the source first."""
    first = ""
    for number, element in _elements(lines, name, ("header", "tu")):
        if _tag(element) == "header":
            first = element.get("srclang", "").lower()
            continue
        texts = {
            (each.get(_LANGUAGE) or each.get("lang") or "?").lower(): _text(each.find("{*}seg"))
            for each in element.iterfind("{*}tuv")
        }
        yield number, dict(sorted(texts.items(), key=lambda each: each[0].split("-")[0] != first.split("-")[0]))


def xliff_units(lines: NumberedLines, name: str) -> Iterator[tuple[int, Any]]:
    for number, unit in _elements(lines, name, ("trans-unit", "unit")):
        if unit.get("translate") == "no":
            yield number, NoPair("it is marked as not to be translated")
            continue
        for source, target in _segments(unit):
            yield number, {"id": unit.get("id", ""), "source": _text(source), "target": _text(target)}


def _segments(unit: Element) -> Iterator[tuple[Element | None, Element | None]]:
    """XLIFF 2 has an element for each sentence, and XLIFF 1 may mark them on both sides."""
    for segment in unit.findall("{*}segment") or [unit]:
        target = segment.find("{*}target")
        # Tools fill a target that awaits translation with a copy of its source.
        target = None if target is None or target.get("state") in _UNFINISHED else target
        sources, targets = _marked(segment.find("{*}seg-source")), _marked(target)
        if sources and targets:
            yield from ((source, targets.get(mark)) for mark, source in sources.items())
        else:
            yield segment.find("{*}source"), target


def _marked(side: Element | None) -> dict[str | None, Element]:
    return {} if side is None else {each.get("mid"): each for each in side.iterfind(".//{*}mrk[@mtype='seg']")}


class _Feed:
    """Gives the parser one line at a time, so that the line of each element is known."""

    def __init__(self, lines: NumberedLines) -> None:
        self.number = 0
        self._pieces = (
            (number, text[at : at + _CHUNK])
            for number, line in lines
            for text in [f"{line}\n"]
            for at in range(0, len(text), _CHUNK)
        )

    def read(self, _size: int = -1) -> str:
        self.number, text = next(self._pieces, (self.number, ""))
        return text


def _elements(lines: NumberedLines, name: str, tags: tuple[str, ...]) -> Iterator[tuple[int, Element]]:
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import iterparse

    feed, opened = _Feed(lines), list[tuple[int, Element]]()
    try:
        for event, element in iterparse(feed, ("start", "end")):
            if event == "start":
                opened.append((feed.number, element))
            elif (start := opened.pop()) and _tag(element) in tags and opened:
                yield start
                opened[-1][1].clear()  # or the whole file would gather in memory
    except ParseError as error:
        raise UserError(
            "bad-xml", f"{name} is not valid XML: {error}.", "Correct it there, or export it again."
        ) from None
    except DefusedXmlException:
        message = f"{name}, line {feed.number} declares an entity, and seqsmith neither expands nor fetches any."
        raise UserError("bad-xml", message, "Write its text out in place, and delete the declaration.") from None


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _text(element: Element | None) -> str:
    if element is None:
        return ""
    for each in element.iter():
        if _tag(each) in (*_NATIVE_CODES, *_STAND_ALONE):
            each.text, each[:] = "\0" * (_tag(each) in _STAND_ALONE), []  # XML itself cannot hold a zero
    return _BETWEEN_WORDS.sub(" ", "".join(element.itertext())).replace("\0", "")


def is_gettext(lines: Sequence[str]) -> bool:
    first = next((line for line in lines if not line.startswith("#")), "")
    return first.startswith(('msgid "', 'msgctxt "'))


def gettext_messages(lines: NumberedLines, name: str) -> Iterator[tuple[int, Any]]:
    import polib

    try:
        messages = polib.pofile(whole_text(lines, name), encoding="utf-8")
    except (OSError, ValueError, LookupError) as error:
        place = f", line {found[1]}" if (found := re.search(r"line (\d+)", str(error))) else ""
        raise UserError("bad-row", f"{name}{place} is not valid gettext.", "Correct it there.") from None
    for message in messages:
        number, forms = max(1, message.linenum or 1), [text for _, text in sorted(message.msgstr_plural.items())]
        if message.obsolete or message.fuzzy:
            yield number, NoPair("it is marked as fuzzy or obsolete")
            continue
        # Of several plurals, the second is the first that is surely one; a language may also have none.
        pairs = (
            [(message.msgid, forms[0]), (message.msgid_plural, forms[:2][-1])]
            if forms
            else [(message.msgid, message.msgstr)]
        )
        for source, target in pairs:
            yield number, {"context": message.msgctxt or "", "source": source, "target": target}
