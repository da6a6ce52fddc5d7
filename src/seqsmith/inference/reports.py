"""Evaluate a model, and write the files that were asked for."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from seqsmith.data.pairs import Data, Pair, as_files
from seqsmith.data.readers.reader import PairReader
from seqsmith.display.html import render
from seqsmith.display.outputs import OutputFile
from seqsmith.display.text import settings_line
from seqsmith.findings import UserError
from seqsmith.inference.evaluation import ModelScores
from seqsmith.inference.loaded import LoadedModel
from seqsmith.metrics.errors import analyse
from seqsmith.runs.files import json_text
from seqsmith.settings.parsing import parse_groups
from seqsmith.settings.schema import Columns, Decoding, Scoring

File = str | os.PathLike[str] | None
_BLOCK_ROWS = 100_000


def evaluate_with_files(
    model: LoadedModel, data: Data, given: dict[str, Any], per_example: File, report: File, by: Sequence[str]
) -> ModelScores:
    if by and not report:
        raise UserError(
            "bad-setting", "--by breaks the scores down in a report, and none is written.", "Add --report errors.html."
        )
    if report and not os.fspath(report).lower().endswith((".html", ".htm")):
        raise UserError("bad-setting", f"--report {report}: a report is a web page.", "End its name in .html.")
    examples, page = (OutputFile(file, as_files(data) or ()) if file else None for file in (per_example, report))
    columns, decoding, scoring = parse_groups(given, Columns, Decoding, Scoring)
    reader = PairReader(data, Columns(**columns), model.known, scoring=True, also=by)
    pairs = reader.read_all(model.notify)
    result = model.evaluate_pairs(pairs, model.scoring(pairs, scoring), decoding, decode=bool(examples or page))
    if examples:
        examples.write("".join(json_text(example) + "\n" for example in result.examples()))
    if page:
        sources, outputs = [pair.source for pair in pairs], [each.text for each in result.predictions]
        labels = _seen_or_unseen(model, pairs) | reader.other_cells
        found = analyse(sources, outputs, [pair.references for pair in pairs], result.measures, labels)
        used = settings_line(model.decoding(decoding).model_dump(include={"beam", *decoding}))
        facts = {"model": model.name, "data": reader.name, "decoding": used, "signatures": result.scores.signatures}
        page.write(render("report.html", report=found, **facts))
    return result.scores


def _seen_or_unseen(model: LoadedModel, pairs: Sequence[Pair]) -> dict[str, list[str]]:
    """Nothing for an export or an import, which has no training data."""
    if not (model.folder.data / "train.ids").exists():
        return {}
    corpus = model.run.corpus()
    sources = [tuple(model.predictor.encode(pair)[0]) for pair in pairs]
    unseen, candidates = set(sources), np.flatnonzero(np.isin(corpus.source_lengths, list(map(len, sources))))
    for start in range(0, len(candidates), _BLOCK_ROWS):
        unseen.difference_update(map(tuple, corpus.batch(candidates[start : start + _BLOCK_ROWS]).sources.lists()))
    return {"whether training had the input": ["unseen" if source in unseen else "seen" for source in sources]}
