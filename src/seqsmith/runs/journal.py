"""`metrics.jsonl`: one event a line."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from seqsmith.runs.files import json_text, replace_text
from seqsmith.runs.held_files import read_replaceable

Event = dict[str, Any]

_TAIL_BYTES = 1 << 14
_NOT_DRAWN = ("step", "epoch", "seconds", "examples")


def append_event(file: Path, event: Event) -> None:
    with file.open("a", encoding="utf-8", newline="\n") as journal:
        journal.write(json_text(event) + "\n")


def read_events(file: Path) -> list[Event]:
    return _parse(read_replaceable(file)) if file.exists() else []


def keep_first_events(file: Path, count: int) -> None:
    replace_text(file, "".join(json_text(event) + "\n" for event in read_events(file)[:count]))


def last_event(file: Path) -> Event:
    """Empty if there is none."""
    with suppress(OSError), file.open("rb") as journal:
        journal.seek(max(0, file.stat().st_size - _TAIL_BYTES))
        return (_parse(journal.read()) or [{}])[-1]
    return {}


class EventTail:
    """Follows a journal as it grows. When a resume rewrites it, its events come again from the first."""

    def __init__(self, file: Path) -> None:
        self._file, self._offset, self._last_line = file, 0, b""
        self.rewound = False  # whether the last events given were from the first again

    def new_events(self) -> list[Event]:
        with suppress(OSError), self._file.open("rb") as journal:
            journal.seek(self._offset - len(self._last_line))
            self.rewound = journal.read(len(self._last_line)) != self._last_line
            if self.rewound:
                self._offset, self._last_line = journal.seek(0), b""
            content = journal.read()
            whole_lines = content[: content.rfind(b"\n") + 1]
            self._offset += len(whole_lines)
            self._last_line = whole_lines[-200:] or self._last_line
            return _parse(whole_lines)
        return []


def numbers_in(event: Event) -> dict[str, float]:
    """What there is to draw of an event, named as in `valid/accuracy`."""
    if event["event"] == "plateau":
        return {}
    kind = "" if event["event"] == "report" else f"{event['event']}{'_averaged' * bool(event.get('averaged'))}/"
    return {
        kind + name: value for name, value in event.items() if type(value) in (int, float) and name not in _NOT_DRAWN
    }


def _parse(content: bytes) -> list[Event]:
    events = []
    for line in content.split(b"\n"):
        with suppress(ValueError):  # cut short by a crash
            events.append(json.loads(line))
    return [event for event in events if isinstance(event, dict) and "event" in event and "step" in event]
