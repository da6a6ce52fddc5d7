"""`metrics.jsonl`: one event a line."""

import json
from pathlib import Path
from typing import Any

from seqsmith.runs.files import json_text, replace_text

Event = dict[str, Any]


def append_event(file: Path, event: Event) -> None:
    with file.open("a", encoding="utf-8", newline="\n") as journal:
        journal.write(json_text(event) + "\n")


def read_events(file: Path) -> list[Event]:
    events = []
    for line in file.read_bytes().split(b"\n") if file.exists() else []:
        try:
            events.append(json.loads(line))
        except ValueError:
            continue  # cut short by a crash
    return events


def keep_first_events(file: Path, count: int) -> None:
    replace_text(file, "".join(json_text(event) + "\n" for event in read_events(file)[:count]))
