"""Which rows each member of a study trains on, and which it is scored on."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from seqsmith.data.holding_out import group_key
from seqsmith.data.pairs import Pair
from seqsmith.data.stored import store_pairs, stored_pairs
from seqsmith.experiments.folds import fold_numbers
from seqsmith.findings import UserError, damaged
from seqsmith.preparation.encoding import TextSplits
from seqsmith.preparation.splits import FEWEST_PAIRS
from seqsmith.runs.files import replace_text
from seqsmith.runs.folder import RunFolder

_USUAL_FOLDS = 5


@dataclass(frozen=True)
class Design:
    folds: int | None
    sizes: list[int]

    @classmethod
    def parse(cls, seeds: object, folds: int | str | None, sizes: str | int | Iterable[int] | None) -> "Design | None":
        """None if no study was asked for."""
        if folds is None and sizes is None:
            return None
        if seeds is not None:
            raise UserError("bad-setting", "--seeds cannot be used with --folds or --sizes.", "Give one --seed.")
        texts = re.split(r"[\s,]+", str(sizes).strip()) if isinstance(sizes, str | int) else list(map(str, sizes or ()))
        if not all(text.isdecimal() and int(text) >= FEWEST_PAIRS for text in texts):
            fix = f"Give numbers of pairs from {FEWEST_PAIRS} up, as in 25,50,100."
            raise UserError("bad-setting", f"--sizes cannot be {sizes!r}.", fix)
        if folds is not None and not (str(folds).isdecimal() and int(folds) > 1):
            raise UserError("bad-setting", f"--folds cannot be {folds!r}.", "Give a number from 2 up, such as 5.")
        return cls(None if folds is None else int(folds), sorted(set(map(int, texts))))


@dataclass(frozen=True)
class Part:
    """Of one member."""

    size: int | None
    fold: int | None
    scored: list[int]  # among the study's rows

    @property
    def name(self) -> str:
        return "-".join(f"{name}-{number}" for name, number in (("size", self.size), ("fold", self.fold)) if number)


@dataclass(frozen=True)
class Study:
    """It is stored with the group, which therefore needs no other file to go on."""

    parts: list[Part]
    cells: list[dict[str, Any]]  # of each row that is scored
    keys: list[int]  # which rows belong together

    def store(self, leader: RunFolder, pairs: Sequence[Pair]) -> None:
        leader.data.mkdir(exist_ok=True)
        store_pairs(leader.test_file, pairs)
        replace_text(
            leader.data / "study.json", json.dumps({**vars(self), "parts": list(map(vars, self.parts))}, default=str)
        )

    @classmethod
    def stored(cls, leader: RunFolder) -> tuple["Study", list[Pair]]:
        try:
            study = msgspec.convert(json.loads((file := leader.data / "study.json").read_bytes()), cls)
        except (OSError, ValueError, msgspec.ValidationError):
            raise damaged(file) from None
        if len(pairs := stored_pairs(leader.test_file)) != len(study.keys):
            raise damaged(leader.test_file)
        return study, pairs


def plan_study(design: Design, splits: TextSplits) -> tuple[Study, list[Pair], list[np.ndarray]]:
    """Also gives the rows that are scored, and for each part a mark on the rows that it trains on."""
    spool, given = splits.train, splits.test or splits.valid
    if design.folds and splits.test:
        message = "--folds scores every row of the data, in place of a --test set."
        raise UserError("bad-setting", message, "Give only one.")
    # For each fold, the rows that its members may train on, and those that they are scored on.
    pools: dict[int | None, tuple[np.ndarray, list[int]]]
    if given and not design.folds:
        pairs, keys = given, np.array([group_key(pair) for pair in given], np.uint64)
        cells = [pair.as_rows()[0] for pair in given]
        pools = {None: (np.ones(len(spool), dtype=bool), list(range(len(given))))}
    else:
        folds = fold_numbers(spool.keys, count := design.folds or _USUAL_FOLDS)
        pairs, keys = list(spool), spool.keys
        cells = [row.cells for row in spool.rows]
        pools = {at + 1: (folds != at, np.flatnonzero(folds == at).tolist()) for at in range(count)}
    parts, marks = [], []
    for size in list[int | None](design.sizes) or [None]:
        for fold, (pool, scored) in pools.items():
            parts.append(Part(size, fold, scored))
            marks.append(_first_rows(spool.keys, pool, size or int(pool.sum()), fold or 0))
    return Study(parts, cells, np.unique(keys, return_inverse=True)[1].tolist()), pairs, marks


def _first_rows(keys: np.ndarray, pool: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Group by group, in an order that is the same for every size, so that a larger sample holds the smaller."""
    rows = np.flatnonzero(pool)
    if not FEWEST_PAIRS <= size <= len(rows):
        message = (
            f"A member would train on {size:,} pairs, and there are {len(rows):,} beside those that it is scored on."
        )
        raise UserError("too-few-pairs", message, f"Give --sizes from {FEWEST_PAIRS} up to that, or more --folds.")
    group_of = np.unique(keys[rows], return_inverse=True)[1]
    turns = np.random.default_rng(seed).permutation(group_of.max() + 1)[group_of]
    return np.isin(np.arange(len(pool)), rows[np.argsort(turns, kind="stable")[:size]])
