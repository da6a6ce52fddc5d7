"""Make a run of a real fairseq checkpoint."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from seqsmith.data.batch import Batch
from seqsmith.data.fairseq.folder import DataFolder
from seqsmith.data.fairseq.text import read_sentencepiece
from seqsmith.data.fairseq.tokenizer import DictionaryTokenizer
from seqsmith.data.length_cap import LengthCap
from seqsmith.data.row_limits import RowLimits
from seqsmith.data.stored import store_pairs, stored_pairs
from seqsmith.display.reporter import Reporter
from seqsmith.interop.fairseq.checkpoint import FairseqCheckpoint
from seqsmith.models.builder import OURS
from seqsmith.planning.metrics import choose_metrics
from seqsmith.runs.folder import TRAINING, RunFolder, new_record
from seqsmith.settings.parsing import parse
from seqsmith.settings.schema import TrainSettings
from seqsmith.workflows.checking import scratch_folder
from seqsmith.workflows.derived import finish_derived, free_place
from seqsmith.workflows.fairseq.models import identity_at
from seqsmith.workflows.run import Run
from seqsmith.workflows.starts.fairseq import store_as_text

_VALID_ROWS = 500
_WITHOUT_DATA = LengthCap(ratio=2.0, extra=200, longest=500)


def import_checkpoint(
    file: Path,
    data: str,
    languages: tuple[str | None, str | None],
    subwords: str | None,
    out: str | None,
    memo: str | None,
) -> Run:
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
        store_pairs(folder.data / "valid.jsonl", [])
        if valid:
            rows = np.arange(min(len(valid), _VALID_ROWS))
            store_as_text(folder, Batch(valid.sources.rows(rows), valid.targets.rows(rows)), tokenizer)
        pairs, train = stored_pairs(folder.data / "valid.jsonl"), splits.get("train")
        folder.update_record(
            **new_record(TRAINING),
            parent=identity_at(str(file)),
            data={"data": None, "valid": valid and valid.digest, "test": None},
            rows={"train": 0, "valid": len(pairs), "test": 0, "dropped": {}},
            columns={},
            network={"kind": OURS, "weights": network.count_weights()},
            row_limits=asdict(RowLimits(1024)),
            length_cap=asdict(LengthCap.fit(train.sources.lengths, train.targets.lengths) if train else _WITHOUT_DATA),
        )
        metrics = choose_metrics(pairs) if pairs else []
        folder.write_config(parse(TrainSettings, checkpoint.settings | {"beam": 5, "metric": metrics}), [])
        folder.write_memo(memo or f"Imported from {file.name}")
        return finish_derived(folder, place, network.weights(), "fairseq import", checkpoint.step, 0, reporter)
