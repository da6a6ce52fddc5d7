"""A leaderboard's folder: one fixed test set, and a file for each submission."""

import itertools
import json
import re
import shutil
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from seqsmith.findings import UserError, suggestion
from seqsmith.runs.drives import reporting_disk_faults
from seqsmith.runs.files import PARTIAL_SUFFIX, json_text, replace_text
from seqsmith.runs.held_files import move
from seqsmith.runs.home import home

FORMAT = 1
_RECORD, _TEST, _ENTRY, _PREDICTIONS = "board.json", "test.jsonl", "entry.json", "predictions.jsonl"


def board_names() -> list[str]:
    return sorted(
        file.parent.name for file in home().glob(f"boards/*/{_RECORD}") if file.parent.suffix != PARTIAL_SUFFIX
    )


class BoardFolder:
    def __init__(self, name: str) -> None:
        if not re.fullmatch(r"\w[\w .+-]{0,80}", name) or name.endswith(PARTIAL_SUFFIX):
            raise UserError("bad-setting", f"A board cannot be named {name!r}.", "Use letters, digits, - and _.")
        self.name, self.path = name, (home() / "boards" / name).absolute()
        self.test_file = self.path / _TEST

    def create(self, record: dict[str, Any], test_lines: str) -> None:
        """The same board may be created again; another of the same name may not."""
        record = {"format": FORMAT} | record
        if not self.path.exists():
            aside = self.path.with_name(f"{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
            with reporting_disk_faults(self.path, starting=True):
                aside.mkdir(parents=True)
                try:
                    replace_text(aside / _TEST, test_lines)
                    replace_text(aside / _RECORD, json_text(record, indent=2) + "\n")
                    move(aside, self.path)
                finally:
                    shutil.rmtree(aside, ignore_errors=True)
        if any(self.record()[name] != record[name] for name in ("digest", "metric", "rouge_units")):
            message = f"The board {self.name} already has another test set or metric, and those never change."
            raise UserError("board-exists", message, f"Choose another name, or delete {self.path}.")

    def record(self) -> dict[str, Any]:
        if not self.path.exists():
            fix = suggestion(self.name, board_names()) + f"`seqsmith board create {self.name} DATA` makes it."
            raise UserError("no-such-board", f"There is no board {self.name!r} under {home()}.", fix)
        record = _read(self.path / _RECORD, ("format", "digest", "metric", "rouge_units", "examples"))
        if record["format"] > FORMAT:
            raise UserError("newer-format", f"The board {self.name} is from a newer seqsmith.", "Upgrade seqsmith.")
        return record

    def add(self, entry: dict[str, Any], predictions: list[str]) -> int:
        """Gives the submission's number. Making its folder claims that, so several may submit at once."""
        with reporting_disk_faults(self.path, starting=True):
            for number in itertools.count(1 + max((int(each.name) for each in self._folders()), default=0)):
                with suppress(FileExistsError):
                    (folder := self.path / "submissions" / f"{number:04d}").mkdir(parents=True)
                    break
            replace_text(folder / _PREDICTIONS, "".join(json_text({"prediction": each}) + "\n" for each in predictions))
            replace_text(folder / _ENTRY, json_text(entry, indent=2) + "\n")
        return number

    def entries(self) -> list[dict[str, Any]]:
        """In the order of submission. One that was cut short before its entry does not count."""
        return [
            {
                "number": int(folder.name),
                **_read(folder / _ENTRY, ("metrics", "models", "decoding", "memo", "submitted")),
                "predictions": str(folder / _PREDICTIONS),
            }
            for folder in self._folders()
            if (folder / _ENTRY).exists()
        ]

    def _folders(self) -> list[Path]:
        numbered = (path for path in self.path.glob("submissions/*") if path.name.isdecimal())
        return sorted(numbered, key=lambda path: int(path.name))


def _read(file: Path, needed: tuple[str, ...]) -> dict[str, Any]:
    try:
        content = json.loads(file.read_bytes())
        if all(content[name] is not None for name in needed):
            return content
    except (OSError, ValueError, KeyError, TypeError):
        pass
    raise UserError("damaged-board", f"{file} is damaged or missing.", "Restore it, or delete its folder.")
