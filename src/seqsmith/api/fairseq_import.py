"""Make a run of a real fairseq checkpoint."""

from pathlib import Path

import numpy as np

from seqsmith.data.batches.batch import Batch
from seqsmith.data.fairseq.folder import DataFolder
from seqsmith.data.fairseq.text import read_sentencepiece
from seqsmith.data.fairseq.tokenizer import DictionaryTokenizer
from seqsmith.data.stored import store_pairs, stored_pairs
from seqsmith.display.reporter import Reporter
from seqsmith.interop.fairseq.checkpoint import FairseqCheckpoint
from seqsmith.interop.fairseq.models import origin_at
from seqsmith.jobs.derived import finish_derived, free_place
from seqsmith.planning.metrics import choose_metrics
from seqsmith.preparation.fairseq_data import store_as_text
from seqsmith.preparation.prepare import scratch_folder
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.record import NetworkFacts, RowCounts, TrainingRecord
from seqsmith.settings.lengths import LengthCap, RowLimits
from seqsmith.settings.parsing import parse
from seqsmith.settings.schema import TrainSettings

_VALID_ROWS = 500
_WITHOUT_DATA = LengthCap(ratio=2.0, extra=200, longest=500)


def import_checkpoint(
    file: Path,
    data: str,
    languages: tuple[str | None, str | None],
    subwords: str | None,
    out: str | None,
    memo: str | None,
) -> Path:
    """Only the dictionaries are needed. Any splits beside them set the length cap, and give a validation score."""
    checkpoint = FairseqCheckpoint.read(file)
    source = DataFolder(data, *(languages if any(languages) else checkpoint.languages))
    tokenizer = DictionaryTokenizer(
        *source.dictionaries, read_sentencepiece(subwords, source.dictionaries[0]) if subwords else None
    )
    network, place = checkpoint.network(tokenizer), free_place(out, file.stem)
    splits = {name: source.split(name) for name in ("train", "valid") if source.has(name)}
    with Reporter() as reporter, scratch_folder() as scratch:
        folder, valid = RunFolder(scratch / "run"), splits.get("valid")
        folder.data.mkdir(parents=True)
        tokenizer.save(folder.tokenizer)
        store_pairs(folder.valid_file, [])
        if valid:
            rows = np.arange(min(len(valid), _VALID_ROWS))
            store_as_text(folder, Batch(valid.sources.rows(rows), valid.targets.rows(rows)), tokenizer)
        pairs, train = stored_pairs(folder.valid_file), splits.get("train")
        record = TrainingRecord(
            made_by="fairseq import",
            step=checkpoint.step,
            parent=origin_at(str(file)),
            data={"data": None, "valid": valid.digest if valid else None, "test": None},
            rows=RowCounts(0, len(pairs)),
            columns={},
            network=NetworkFacts(
                checkpoint.family.name, full_precision=checkpoint.family.full_precision, weights=network.count_weights()
            ),
            row_limits=RowLimits(1024),
            length_cap=LengthCap.fit(train.sources.lengths, train.targets.lengths) if train else _WITHOUT_DATA,
        )
        folder.write_record(record)
        metrics = choose_metrics(pairs) if pairs else []
        folder.write_config(parse(TrainSettings, checkpoint.settings | {"beam": 5, "metric": metrics}), [])
        folder.write_memo(memo or f"Imported from {file.name}")
        return finish_derived(folder, place, network.weights(), 0, reporter)
