"""Data that fairseq's `preprocess` has encoded already, with new weights or another model's."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from seqsmith.data.batch import Batch
from seqsmith.data.corpus import Corpus, write_batches
from seqsmith.data.fairseq.folder import BinarySplit
from seqsmith.data.fairseq.tokenizer import DictionaryTokenizer
from seqsmith.data.row_limits import RowLimits
from seqsmith.data.stored import store_pairs
from seqsmith.findings import Finding, UserError, counted
from seqsmith.models.builder import OURS
from seqsmith.planning.size import profile_of
from seqsmith.planning.workload import Workload
from seqsmith.runs.folder import RunFolder
from seqsmith.settings.parsing import differences
from seqsmith.settings.plan import Architecture, Profile
from seqsmith.workflows.fairseq.models import identity_at, network_at
from seqsmith.workflows.reading import BinarySplits
from seqsmith.workflows.starts.base import Encoded, Start

_BLOCK_ROWS, _STAND_IN_ROWS = 100_000, 100


def store_as_text(folder: RunFolder, batch: Batch, tokenizer: DictionaryTokenizer) -> None:
    store_pairs(folder.data / "valid.jsonl", map(tokenizer.as_pair, batch.sources.lists(), batch.targets.lists()))


class FromFairseqData(Start[BinarySplits]):
    def encode(self, folder: RunFolder, splits: BinarySplits, flops: float | None) -> Encoded:
        settings, ways = self.settings, self.settings.fairseq
        assert ways is not None
        tokenizer = self._tokenizer = DictionaryTokenizer(*splits.folder.dictionaries)
        if settings.tie == "all" and not tokenizer.is_joint:
            message = "--share-all-embeddings needs one dictionary for both languages."
            raise UserError("bad-setting", message, "Preprocess with --joined-dictionary.")
        train = self._fitting(splits.train, settings.batch_tokens, may_drop=True)
        write_batches(folder.data, "train", _blocks(splits.train, train))
        if splits.valid:
            valid = self._fitting(splits.valid, ways.valid_tokens, may_drop=ways.skip_long_valid_rows)
            write_batches(folder.data, "valid", _blocks(splits.valid, valid))
        else:
            # The rehearsal, and an export's check, still need some rows.
            write_batches(folder.data, "valid", _blocks(splits.train, train[:_STAND_IN_ROWS]))
        held_out = Corpus(folder.data, "valid")
        store_as_text(folder, held_out.batch(np.arange(len(held_out))), tokenizer)
        store_pairs(folder.data / "test.jsonl", [])
        self.choices = settings.model_dump(include={"patience", "batch_tokens"}) | {"valid_rows": len(held_out)}
        dropped = {"it is too long": len(splits.train) - len(train)} if len(train) < len(splits.train) else {}
        rows = {"valid": len(held_out) if splits.valid else 0, "test": 0, "dropped": dropped}
        return Encoded(tokenizer, RowLimits(ways.max_source_positions), rows)

    def make_network(self, folder: RunFolder, workload: Workload) -> Profile:
        shape, self.facts = Architecture.of(self.settings), {"kind": OURS}
        if shape.width % shape.heads:
            message = f"{shape.heads} attention heads do not divide the width, {shape.width}."
            raise UserError("bad-setting", message, "Change the heads or --encoder-embed-dim.")
        if name := self.settings.model:
            network = self.network = network_at(name, self._tokenizer)
            if changed := differences(asdict(network.shape), asdict(shape)):
                message = f"{name} has another architecture than the flags give: {'; '.join(changed)}."
                raise UserError("not-alike", message, "Give the flags that it was trained with.")
            self.parent, self.facts = identity_at(name), self.facts | {"pretrained": True}
        return profile_of(shape, len(self._tokenizer))

    def _fitting(self, split: BinarySplit, batch_tokens: int | None, *, may_drop: bool) -> np.ndarray:
        ways = self.settings.fairseq
        assert ways is not None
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
            self.notify(Finding("rows-too-long", "repaired", f"{message} They are left out."))
        return np.flatnonzero(fits)


def _blocks(split: BinarySplit, rows: np.ndarray) -> Iterator[Batch]:
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = rows[start : start + _BLOCK_ROWS]
        yield Batch(split.sources.rows(block), split.targets.rows(block))
