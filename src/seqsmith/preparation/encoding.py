"""Encode the training pairs, and account for every row that does not fit."""

from array import array
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from seqsmith.data.batches.corpus import Corpus, write_corpus, write_weights
from seqsmith.data.pairs import Pair, Tally
from seqsmith.data.readers.known import KnownColumns
from seqsmith.data.spool import Spool
from seqsmith.data.stored import store_pairs
from seqsmith.data.tokenizers.capitals import case_folds
from seqsmith.data.tokenizers.cutting import shortened
from seqsmith.data.tokenizers.tokenizer import Tokenizer
from seqsmith.findings import Finding, Notify, UserError, counted, warning
from seqsmith.inference.notices import unspellable_notice
from seqsmith.models.registry import choose_start
from seqsmith.models.start import Start
from seqsmith.planning.data_checks import check_data, suggest_tokens
from seqsmith.planning.inventory import check_inventory, inventory_of
from seqsmith.planning.metrics import choose_metrics
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.record import Digests, RowCounts
from seqsmith.settings.lengths import RowLimits
from seqsmith.settings.schema import TrainSettings
from seqsmith.spilled import in_blocks

_MOST_TOO_LONG = 0.05
_SAMPLE_ROWS, _MOST_LISTED = 200_000, 300


@dataclass(frozen=True)
class Encoded:
    start: Start
    tokenizer: Tokenizer
    limits: RowLimits
    rows: RowCounts
    columns: KnownColumns = field(default_factory=KnownColumns)
    inventory: list[str] = field(default_factory=list)
    commonest_target: str | None = None


class Splits(Protocol):
    digests: Digests

    def encode(self, folder: RunFolder, settings: TrainSettings, flops: float | None, notify: Notify) -> Encoded:
        """Fill the run's data folder."""


@dataclass
class TextSplits:
    train: Spool
    valid: list[Pair]
    test: list[Pair]
    digests: Digests

    def encode(self, folder: RunFolder, settings: TrainSettings, flops: float | None, notify: Notify) -> Encoded:
        start, train, sample = choose_start(settings, notify), self.train, self.train.sample(_SAMPLE_ROWS)
        given = {"validation": self.valid if self.digests["valid"] else [], "test": self.test}
        targets = [text for pair in sample for text in pair.references]
        added = [*settings.add_tokens, *settings.roles.values()]
        held_out = [] if self.digests["valid"] else [text for pair in self.valid for text in pair.references]
        slips = check_inventory(targets + held_out, partial(_place_of_symbol, train))
        for finding in (*check_data(train, given), *suggest_tokens(sample, added), *slips):
            notify(finding)

        # The end of a conversation is what must be answered.
        truncate = settings.truncate or ("left" if train.has_turns and train.sets.edition > 1 else None)
        tokenizer = start.make_tokenizer(train, sample, flops)
        limits = replace(start.limits(), truncate=truncate or "right")
        cuts_meant = bool(truncate) or ("max_row_tokens" in settings.model_fields_set and not limits.by_model)
        cut_sources = start.cuts_sources or bool(truncate)
        rows = encode_rows(train, tokenizer, limits, notify, cut_sources=cut_sources, cuts_meant=cuts_meant)
        _write_rows(folder.data, rows, train.sets.shares)
        store_pairs(folder.valid_file, self.valid)
        store_pairs(folder.test_file, self.test)
        splits = {"validation": self.valid, "test": self.test}
        for finding in check_held_out(splits, tokenizer, limits, copies=start.copies_unknown):
            notify(finding)

        # A model that has learned elsewhere may know the other case.
        saw_all = not (start.parent or start.cuts_sources) and len(train) <= _SAMPLE_ROWS
        folds = case_folds(sample, writes_phones=tokenizer.units[1] == "word") if saw_all else {}
        columns = train.sets.columns.model_copy(update={"case_folds": folds})
        shown = {"template" if columns.template else "source", "target", "features", "header"}
        start.choices |= columns.model_dump(include=shown) | {"truncate": truncate}
        start.choices["metric"] = settings.metric or choose_metrics(sample)
        dropped = {reason: count for reason, (count, _) in train.sets.tally.dropped.items()}
        counts = RowCounts(len(Corpus(folder.data)), len(self.valid), len(self.test), dropped)
        inventory = sorted(inventory_of(targets))[:_MOST_LISTED]
        return Encoded(start, tokenizer, limits, counts, columns, inventory, Counter(targets).most_common(1)[0][0])


def _place_of_symbol(train: Spool, symbol: str) -> str:
    found = (number for number, pair in train.with_held_out() if symbol in " ".join(pair.references).split(" "))
    return next(map(train.sets.place, found), "the validation data")


def encode_rows(
    train: Spool, tokenizer: Tokenizer, limits: RowLimits, notify: Notify, *, cut_sources: bool, cuts_meant: bool
) -> Iterator[tuple[str, list[int], list[int]]]:
    """A training row for each reference, after its set's name. A target is never cut, so it keeps its end token."""
    tally, cuts, too_long = train.sets.tally, Tally(), "it is too long"
    rows = unspelled = 0
    with tokenizer.growing():
        for number, pair in _announced(train, tokenizer):
            try:
                source = tokenizer.encode_source(pair)
            except UserError as error:  # a chat template refuses it
                raise UserError(error.code, f"{train.sets.place(number)}: {error.message}", error.fix) from None
            for target in map(tokenizer.encode_target, pair.references):
                rows += 1
                unspelled += tokenizer.unknown_id in target[:-1]
                room = limits.source_room(len(target))
                if len(target) > min(limits.longest, limits.target_room(len(source))) or (
                    len(source) > room and not cut_sources
                ):
                    tally.drop(too_long, train.sets.place(number))
                    continue
                if len(source) > room:
                    cuts.drop(too_long, train.sets.place(number))
                    yield pair.data_set, shortened(tokenizer, pair, source, room, limits.truncate), target
                else:
                    yield pair.data_set, source, target
    if unspelled:
        message = f"The vocabulary cannot spell {counted(unspelled, 'training target')} of {rows:,}."
        notify(warning("unknown-target-symbols", message, "The model can never write those."))

    limit = f"the model's {limits.positions:,} positions" if limits.by_model else f"{limits.longest:,} tokens"
    fix = "Split the rows" if limits.by_model else "Raise --max-row-tokens, or split the rows"
    dropped, first = tally.dropped.get(too_long, (0, ""))
    if dropped == rows:
        raise UserError("rows-too-long", f"Every row is over {limit} (the first is {first}).", f"{fix}.")
    if dropped:
        message = f"Left out {dropped:,} of {counted(rows, 'row')} for being over {limit} (the first is {first})."
        notify(_too_long(message, fix, stop=dropped > _MOST_TOO_LONG * rows))
    if cuts.dropped:
        count, first = cuts.dropped[too_long]
        message = f"Cut {count:,} of {counted(rows, 'source')} to fit {limit} (the first is {first})."
        message += " They lose their start, or their oldest turns." if limits.truncate == "left" else ""
        fix += "; or say which end may go, with --truncate"
        notify(_too_long(message, fix, stop=count > _MOST_TOO_LONG * rows and not cuts_meant))


def _announced(train: Spool, tokenizer: Tokenizer) -> Iterator[tuple[int, Pair]]:
    for block in in_blocks(train.numbered()):
        tokenizer.expect([pair for _, pair in block])
        yield from block


def _write_rows(folder: Path, rows: Iterator[tuple[str, list[int], list[int]]], shares: Mapping[str, float]) -> None:
    """Each set's share is divided among the rows that it has left."""
    numbers, sets = {name: number for number, name in enumerate(shares)}, array("H")

    def ids() -> Iterator[tuple[list[int], list[int]]]:
        for name, source, target in rows:
            sets.append(numbers.get(name, 0))
            yield source, target

    write_corpus(folder, ids())
    if shares:
        write_weights(folder, np.array(list(shares.values()))[sets] / np.bincount(sets)[sets])


def check_held_out(
    splits: Mapping[str, Sequence[Pair]], tokenizer: Tokenizer, limits: RowLimits, *, copies: bool
) -> Iterator[Finding]:
    """No such row is dropped, but some cannot be got right."""
    for name, pairs in splits.items():
        unknown = [(tokenizer.covering(pair) if copies else tokenizer).unknown_in_target(pair.target) for pair in pairs]
        if sum(map(bool, unknown)) > max(1, len(unknown) / 50):
            yield from unspellable_notice(unknown, f"{name} targets")
        if cut := sum(len(tokenizer.encode_source(pair)) > limits.source_room(1) for pair in pairs):
            message = (
                f"{cut:,} of {counted(len(pairs), f'{name} source')} will be cut to {limits.source_room(1):,} tokens."
            )
            yield warning("source-cut", message)


def _too_long(message: str, fix: str, *, stop: bool) -> Finding:
    if stop:
        return Finding(
            "rows-too-long", "error", f"{message} That is over 5%.", f"{fix}. --allow rows-too-long goes on anyway."
        )
    return Finding("rows-too-long", "repaired", message)
