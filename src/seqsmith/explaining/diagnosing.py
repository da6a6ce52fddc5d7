"""Find what went wrong in a log. A message that many programs raise counts only where its traceback bears it out."""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache

from seqsmith.explaining.catalogue import Cause, Entry, codes, errors
from seqsmith.explaining.logs import Line, parsed

_MOST_REMEMBERED, _MOST_UNKNOWN, _LONGEST_TRACEBACK = 200_000, 3, 300
_OUR_FINDING = re.compile(r"(error|warning|note|repaired): .* \[([a-z-]+)\]$")

_pattern = cache(re.compile)


@dataclass
class Sighting:
    line: int  # the first
    text: str
    entry: Entry | None = None
    count: int = 0
    last: int = 0
    was_raised: bool = False  # as an exception, and not just printed
    shown: list[Cause] = field(default_factory=list)  # those of its causes that the log points to

    @property
    def is_guess(self) -> bool:
        return bool(self.entry and len(self.entry.causes) > 1 and not self.shown)


@dataclass
class Diagnosis:
    faults: list[Sighting] = field(default_factory=list)  # the likeliest root first
    unknown: list[Sighting] = field(default_factory=list)  # errors that the catalogue lacks, the last first
    harmless: list[Sighting] = field(default_factory=list)

    @property
    def knows_the_root(self) -> bool:
        """A known warning is not what ended a run that raised something unknown."""
        known = [each for each in self.faults if each.entry and each.entry.kind != "echo"]
        return any(each.was_raised or not self.unknown for each in known)


def diagnose(lines: Iterable[str]) -> Diagnosis:
    reader = _Reader()
    for line in parsed(lines):
        reader.read(line)
    sightings = reader.finish()

    def of(*kinds: str | None) -> list[Sighting]:
        return [each for each in sightings if (each.entry and each.entry.kind) in kinds]

    # What ended the run is an exception, and the first such is the root of those after it.
    faults = sorted(of("fault") + of("broad"), key=lambda each: not each.was_raised) + of("echo")
    return Diagnosis(faults, sorted(of(None), key=lambda each: -each.last)[:_MOST_UNKNOWN], of("harmless"))


class _Reader:
    def __init__(self) -> None:
        self._sightings: dict[str, Sighting] = {}
        self._candidates: dict[str, list[Entry]] = {}
        self._episode = deque[Line](maxlen=_LONGEST_TRACEBACK)
        self._found: list[tuple[Line, Entry | None]] = []  # in this episode

    def read(self, line: Line) -> None:
        if self._episode and self._episode[-1].episode != line.episode:
            self._end_episode()
        self._episode.append(line)
        # Most lines differ from an earlier one only in their numbers.
        if (shape := line.text if line.is_exception else _shape(line.text)) not in self._candidates:
            self._candidates = self._candidates if len(self._candidates) < _MOST_REMEMBERED else {}
            self._candidates[shape] = _candidates(line.text)
        if not line.is_source:
            entry = next((each for each in self._candidates[shape] if self._bears_out(each, line.text)), None)
            if entry or line.is_exception:
                self._found.append((line, entry))

    def finish(self) -> list[Sighting]:
        self._end_episode()
        for sighting in self._sightings.values():
            if entry := sighting.entry:
                sighting.entry = replace(entry, causes=tuple(dict.fromkeys([*sighting.shown, *entry.causes])))
        return list(self._sightings.values())

    def _bears_out(self, entry: Entry, text: str) -> bool:
        if not entry.vague or (entry.pattern and _pattern(entry.pattern).search(text)):
            return True
        return self._is_near(entry.support)

    def _is_near(self, sign: str) -> bool:
        return bool(_pattern(sign).search("\n".join(each.text for each in self._episode).replace("\\", "/")))

    def _end_episode(self) -> None:
        """Its most exact entries speak for all of it, so no link of a known chain of errors is told as unknown."""
        kinds = {entry.kind for _, entry in self._found if entry}
        outdone = {None, "broad"} if "fault" in kinds else {None} if "broad" in kinds else set()
        was_raised = any(line.is_exception for line, _ in self._found)
        is_near = cache(self._is_near)
        for line, entry in self._found:
            if (entry and entry.kind) not in outdone:
                key = entry.id if entry else _shape(line.text)
                sighting = self._sightings.setdefault(key, Sighting(line.number, line.text, entry))
                sighting.count, sighting.last = sighting.count + 1, line.number
                unshown = [each for each in entry.causes if each not in sighting.shown] if entry else []
                sighting.shown += [each for each in unshown if each.likelier_if and is_near(each.likelier_if)]
                sighting.was_raised |= was_raised
        self._episode.clear()
        self._found = []


def _shape(text: str) -> str:
    return re.sub(r"\d+", lambda digits: "0" if digits[0] == "0" else "1", text)


def _candidates(text: str) -> list[Entry]:
    if (ours := _OUR_FINDING.match(text)) and ours[2] in codes():
        return [replace(codes()[ours[2]], kind="fault" if ours[1] == "error" else "harmless")]
    return [
        entry
        for entry in errors().values()
        if any(_pattern(each).search(text) for each in (entry.pattern, entry.vague) if each)
    ]
