"""Data that fairseq's `preprocess` has encoded already, with new weights or another model's."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, cast

import numpy as np

from seqsmith.data.batches.batch import Batch
from seqsmith.data.batches.corpus import Corpus, write_batches
from seqsmith.data.fairseq.folder import BinarySplit, DataFolder
from seqsmith.data.fairseq.tokenizer import DictionaryTokenizer
from seqsmith.data.stored import store_pairs
from seqsmith.findings import Finding, Notify, UserError, counted
from seqsmith.interop.fairseq.checkpoint import FAMILIES
from seqsmith.interop.fairseq.models import network_at, origin_at
from seqsmith.models.start import Start
from seqsmith.planning.workload import Workload
from seqsmith.preparation.encoding import Encoded
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.record import Profile, RowCounts
from seqsmith.settings.lengths import RowLimits
from seqsmith.settings.parsing import differences
from seqsmith.settings.schema import TrainSettings

_BLOCK_ROWS, _STAND_IN_ROWS = 100_000, 100


def store_as_text(folder: RunFolder, batch: Batch, tokenizer: DictionaryTokenizer) -> None:
    store_pairs(folder.valid_file, map(tokenizer.as_pair, batch.sources.lists(), batch.targets.lists()))


class BinarySplits:
    def __init__(self, settings: TrainSettings) -> None:
        assert settings.fairseq is not None
        ways = self._ways = settings.fairseq
        self._folder = DataFolder(settings.data[0], ways.source_lang, ways.target_lang)
        self._valid = self._folder.split(ways.valid_subset) if ways.valid_subset else None
        self._train = self._folder.training_split(ways.train_subset)
        symbols = [dictionary.symbols for dictionary in self._folder.dictionaries]
        data = hashlib.sha256(json.dumps([self._train.digest, symbols]).encode()).hexdigest()
        self.digests = {"data": data, "valid": self._valid.digest if self._valid else None, "test": None}

    def encode(self, folder: RunFolder, settings: TrainSettings, flops: float | None, notify: Notify) -> Encoded:
        ways, tokenizer = self._ways, DictionaryTokenizer(*self._folder.dictionaries)
        if settings.tie == "all" and not tokenizer.is_joint:
            message = "--share-all-embeddings needs one dictionary for both languages."
            raise UserError("bad-setting", message, "Preprocess with --joined-dictionary.")
        train = self._fitting(self._train, settings.batch_tokens, notify, may_drop=True)
        write_batches(folder.data, "train", _blocks(self._train, train))
        if self._valid:
            valid = self._fitting(self._valid, ways.valid_tokens, notify, may_drop=ways.skip_long_valid_rows)
            write_batches(folder.data, "valid", _blocks(self._valid, valid))
        else:
            # The rehearsal, and an export's check, still need some rows.
            write_batches(folder.data, "valid", _blocks(self._train, train[:_STAND_IN_ROWS]))
        held_out = Corpus(folder.data, "valid")
        store_as_text(folder, held_out.batch(np.arange(len(held_out))), tokenizer)
        store_pairs(folder.test_file, [])
        start = _FromDictionaries(settings, notify, ways.family, tokenizer)
        start.choices = settings.model_dump(include={"patience", "batch_tokens"}) | {"valid_rows": len(held_out)}
        dropped = {"it is too long": len(self._train) - len(train)} if len(train) < len(self._train) else {}
        rows = RowCounts(len(train), len(held_out) if self._valid else 0, 0, dropped)
        return Encoded(start, tokenizer, RowLimits(ways.max_source_positions), rows)

    def _fitting(self, split: BinarySplit, batch_tokens: int | None, notify: Notify, *, may_drop: bool) -> np.ndarray:
        ways = self._ways
        limits = [min(most, batch_tokens or most) for most in (ways.max_source_positions, ways.max_target_positions)]
        fits = (split.sources.lengths <= limits[0]) & (split.targets.lengths <= limits[1])
        if not fits.all():
            count, first = counted(int((~fits).sum()), "row"), int(fits.argmin()) + 1
            message = (
                f"{count} of the {split.name} split are over {min(limits):,} tokens (the first is line {first:,})."
            )
            if not may_drop or not fits.any():
                raise UserError(
                    "rows-too-long", message, "Raise the limits, or add --skip-invalid-size-inputs-valid-test."
                )
            notify(Finding("rows-too-long", "repaired", f"{message} They are left out."))
        return np.flatnonzero(fits)


class _FromDictionaries(Start):
    def __init__(self, settings: TrainSettings, notify: Notify, family: str, tokenizer: DictionaryTokenizer) -> None:
        super().__init__(settings, notify, family)
        self._family, self._tokenizer = FAMILIES[family], tokenizer

    def make_network(self, folder: RunFolder, workload: Workload) -> Profile:
        profile = self._family.profile(self.settings, len(self._tokenizer))
        if name := self.settings.model:
            network = self.network = network_at(name, self._tokenizer)
            before = asdict(cast(Any, network).shape)
            now = self.settings.model_dump(include={*self._family.shape_settings})
            changed = differences(before, now) if before.keys() == now.keys() else [f"it is no {self._family.name}"]
            if changed:
                message = f"{name} has another architecture than the flags give: {'; '.join(changed)}."
                raise UserError("not-alike", message, "Give the flags that it was trained with.")
            self.parent, self.facts.pretrained = origin_at(name), True
        return profile


def _blocks(split: BinarySplit, rows: np.ndarray) -> Iterator[Batch]:
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = rows[start : start + _BLOCK_ROWS]
        yield Batch(split.sources.rows(block), split.targets.rows(block))
