"""Pairs as a run or a board keeps them: JSON Lines."""

import json
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from seqsmith.data.pairs import Pair
from seqsmith.findings import UserError


def pairs_text(pairs: Iterable[Pair]) -> str:
    records = (pair.as_record() | ({"turns": pair.turns} if pair.turns else {}) for pair in pairs)
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def store_pairs(file: Path, pairs: Iterable[Pair]) -> None:
    file.write_bytes(pairs_text(pairs).encode())


def stored_pairs(file: Path, most: int | None = None) -> list[Pair]:
    try:
        with file.open("rb") as lines:
            return [Pair.from_record(json.loads(line)) for line in islice(lines, most)]
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise UserError("damaged-run", f"{file} is damaged or missing.", "Copy its whole folder again.") from None
