"""A reason to doubt a row, and the list that such reasons make."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Doubt:
    row: int  # its place among all the rows
    weight: float  # from 0 to 1: about how likely it is that the row does harm
    reason: str


def worst_first(doubts: Iterable[Doubt]) -> list[Doubt]:
    """One for each row, with all its reasons. Each further reason makes it likelier to be wrong."""
    merged: dict[int, Doubt] = {}
    for doubt in sorted(doubts, key=lambda each: -each.weight):
        if before := merged.get(doubt.row):
            doubt = Doubt(doubt.row, 1 - (1 - before.weight) * (1 - doubt.weight), f"{before.reason}; {doubt.reason}")
        merged[doubt.row] = doubt
    return sorted(merged.values(), key=lambda each: (-each.weight, each.row))
