"""Find what went wrong in anyone's training log."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from seqsmith.explaining.catalogue import Entry, codes, errors
from seqsmith.findings import UserError

_LONGEST_LINE, _MOST_REMEMBERED, _MOST_UNKNOWN = 2000, 200_000, 3
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_RANK = re.compile(r"^(\[(?:rank|default)\d+\]:|\d+:) ?")
_FRAME = re.compile(r'\s*File ".*", line \d+')
_NOTEBOOK_SOURCE = re.compile(r"\s*(-+>\s*)?\d+ {4,}|-+> *\d+ |│")
_EXCEPTION = re.compile(
    r"(?:\w+\.)*(?:\w*(?:Error|Exception)|KeyboardInterrupt|StopIteration)(?::(?! [\d.]+$)|$)|[\w.-]+: error: "
)
_OUR_FINDING = re.compile(r"(error|warning|repaired): .* \[([a-z-]+)\]$")


@dataclass
class Sighting:
    line: int  # the first
    text: str
    entry: Entry | None = None
    count: int = 0
    last: int = 0


@dataclass
class Diagnosis:
    faults: list[Sighting] = field(default_factory=list)  # the likeliest root first
    unknown: list[Sighting] = field(default_factory=list)  # errors that the catalogue lacks, the last first
    harmless: list[Sighting] = field(default_factory=list)

    @property
    def knows_the_root(self) -> bool:
        """A known warning is not what ended a run that raised something unknown."""
        known = [each for each in self.faults if each.entry and each.entry.kind == "fault"]
        return any(_EXCEPTION.search(each.text) or not self.unknown for each in known)


def log_lines(file: Path | None) -> Iterator[str]:
    """Of a file, or of standard input. A log is read whatever is wrong with it."""
    try:
        with open(sys.stdin.fileno() if file is None else file, "rb", closefd=file is not None) as raw:
            stream: Any = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
            # PowerShell redirects into UTF-16.
            encoding = "utf-16" if stream.peek(2).startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8"
            text = io.TextIOWrapper(stream, encoding, errors="replace", newline="\n")
            yield from iter(lambda: text.readline(1 << 20), "")
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(
            "unreadable-file", f"Cannot read {file or 'standard input'}: {getattr(error, 'strerror', None) or error}."
        ) from None


def diagnose(lines: Iterable[str]) -> Diagnosis:
    patterns = [(entry, re.compile(entry.pattern)) for entry in errors().values()]
    hints = {
        cause.likelier_if: re.compile(cause.likelier_if)
        for entry in errors().values()
        for cause in entry.causes
        if cause.likelier_if
    }
    sightings: dict[str, Sighting] = {}
    # Most lines differ from an earlier one only in their numbers.
    judged: dict[str, Entry | None] = {}
    for number, text, is_source in _cleaned(lines):
        shape = re.sub(r"\d+", lambda digits: "0" if digits[0] == "0" else "1", text)
        if shape not in judged:
            hints = {name: pattern for name, pattern in hints.items() if not pattern.search(text)}
            found = _ours(text) or next((entry for entry, pattern in patterns if pattern.search(text)), None)
            judged = judged if len(judged) < _MOST_REMEMBERED else {}
            judged[shape] = found
        entry = judged[shape]
        if not is_source and (entry or _EXCEPTION.match(text)):
            sighting = sightings.setdefault(entry.id if entry else shape, Sighting(number, text, entry))
            sighting.count, sighting.last = sighting.count + 1, number
    for sighting in sightings.values():
        if sighting.entry:
            causes = sorted(
                sighting.entry.causes, key=lambda cause: cause.likelier_if is None or cause.likelier_if in hints
            )
            sighting.entry = replace(sighting.entry, causes=tuple(causes))
    return _sorted_out(list(sightings.values()))


def _cleaned(lines: Iterable[str]) -> Iterator[tuple[int, str, bool]]:
    """Each line's number and text, and whether it is source code that a traceback quotes."""
    in_frame = False
    for number, line in enumerate(lines, 1):
        # A progress bar redraws itself within one line, and an error may follow it there.
        for part in filter(str.strip, _COLOURS.sub("", line).split("\r")):
            text = _RANK.sub("", part.rstrip(), count=1)[:_LONGEST_LINE]
            is_source = (in_frame and text.startswith("    ")) or bool(_NOTEBOOK_SOURCE.match(text))
            in_frame = is_source or bool(_FRAME.match(text))
            yield number, text.strip(), in_frame


def _ours(text: str) -> Entry | None:
    if (match := _OUR_FINDING.match(text)) and match[2] in codes():
        return replace(codes()[match[2]], kind="fault" if match[1] == "error" else "harmless")
    return None


def _sorted_out(sightings: list[Sighting]) -> Diagnosis:
    def of(*kinds: str | None) -> list[Sighting]:
        return [each for each in sightings if (each.entry and each.entry.kind) in kinds]

    # What ended the run is an exception, and the first such is the root of those after it.
    faults = sorted(of("fault"), key=lambda each: not _EXCEPTION.search(each.text)) + of("echo")
    return Diagnosis(faults, sorted(of(None), key=lambda each: -each.last)[:_MOST_UNKNOWN], of("harmless"))
