"""Attention over a list of words, as the rows of one long table."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from seqsmith.analyses.segments import OTHER, Parts
from seqsmith.analyses.snapshots import Snapshot, Stage
from seqsmith.data.readers.inputs import Input
from seqsmith.display.attention import AttentionMap, chosen_weights, readable, require_present
from seqsmith.findings import Notify, UserError, counted, warning
from seqsmith.inference.attention import attention_of
from seqsmith.outputs.cells import beside
from seqsmith.settings.schema import Picture


@dataclass(frozen=True)
class Look:
    """One model's attention for one word."""

    given: Input
    columns: dict[str, object]
    stage: Stage
    labelled: AttentionMap
    rows: list[int]  # those of the map that were picked


@dataclass
class AttentionTable:
    """It makes its rows anew each time that it is gone through, since there may be millions."""

    picture: Picture
    parts: Parts | None
    at: str | None  # a position or a symbol, which picks one row of each output
    at_column: str | None
    looks: list[Look] = field(default_factory=list)
    _lacking: list[str] = field(default_factory=list)

    def add(self, snapshot: Snapshot, words: Sequence[Input], forced: str | None, search: dict[str, Any]) -> None:
        """`forced` is a column of outputs. Where there is none, or a cell is empty, the model writes its own."""
        model, targets = snapshot.model, [each.others[forced].strip() if forced else "" for each in words]
        own = zip(words, targets, strict=True)
        pairs = model.folded([each.pair._replace(references=(text,) if text else ()) for each, text in own])
        model.tell_of_targets(pairs, [])
        for given, pair in zip(words, pairs, strict=True):
            if not pair.source.strip():
                continue
            attention = attention_of(model.predictor, model.name, pair, model.decoding(search))
            require_present(attention, self.picture)
            labelled = getattr(attention, self.picture.kind)
            if rows := _picked(labelled.rows, given.others[self.at_column] if self.at_column else self.at):
                self.looks.append(Look(given, snapshot.columns, snapshot.stage, labelled, rows))
            else:
                self._lacking.append(pair.source)

    def tell_of_gaps(self, notify: Notify) -> None:
        if not self.looks and not self._lacking:
            raise UserError("empty-file", "The table holds no input.", "Check --data and --source.")
        if not self.looks:
            message = "No word's output has the row that was asked for."
            raise UserError("empty-file", message, "Give --at a position from 1, or a symbol that the outputs hold.")
        if self.parts and all(part == OTHER for look in self.looks for part in self.parts(look.labelled.columns)):
            fix = "Put the segments in its first column, with spaces between them, and their class in the second."
            raise UserError("bad-setting", "The words hold none of the segments in the table of --sum.", fix)
        if self._lacking:
            outputs, first = counted(len(self._lacking), "output"), self._lacking[0]
            message = f"Left out {outputs} without the row that was asked for (the first is for {first!r})."
            notify(warning("rows-dropped", message, "--target COLUMN makes every model write the same outputs."))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (
            beside(look.given.cells, look.columns | found) for look in self.looks for found in self.weights_of(look)
        )

    def weights_of(self, look: Look) -> Iterator[dict[str, Any]]:
        for layer, head, weights in chosen_weights(look.labelled, self.picture):
            for row in look.rows:
                found = {"kind": self.picture.kind, "layer": layer, "head": head}
                found |= {"output_position": row + 1, "output_symbol": look.labelled.rows[row]}
                for where, weight in self._along(look, weights[row].tolist()):
                    yield found | where | {"weight": round(weight, 6)}

    def _along(self, look: Look, weights: list[float]) -> Iterator[tuple[dict[str, Any], float]]:
        symbols = look.labelled.columns
        if not self.parts:
            for at, (symbol, weight) in enumerate(zip(symbols, weights, strict=True), 1):
                yield {"input_position": at, "input_symbol": symbol}, weight
            return
        # The features come before the word, and its end after it; a decoder reads its start instead.
        tags = len(look.given.pair.features)
        before, after = (["start"], []) if self.picture.kind == "decoder" else (["features"] * tags, ["end"])
        names = [*before, *self.parts(symbols[len(before) : len(symbols) - len(after)]), *after]
        sums = defaultdict[int | str, float](float)
        for name, weight in zip(names, weights, strict=True):
            sums[name] += weight
        yield from (({"input_part": name}, weight) for name, weight in sums.items())


def _picked(rows: list[str], at: str | None) -> list[int]:
    """All the rows; a position from 1, or from -1 at the last symbol; or the first row of a symbol."""
    if at is None:
        return list(range(len(rows)))
    symbols, at = rows[:-1], unicodedata.normalize("NFC", at.strip())
    if re.fullmatch(r"-?[0-9]{1,9}", at):
        row = int(at) - 1 if int(at) >= 0 else len(symbols) + int(at)
        return [row] if 0 <= row < len(symbols) else []
    return [row for row, symbol in enumerate(symbols) if at in (symbol, readable(symbol))][:1]
