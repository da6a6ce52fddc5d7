"""Evaluate a model, and write the files that were asked for."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from seqsmith.data.pairs import Data, Pair, as_files
from seqsmith.data.readers.reader import PairReader, Row
from seqsmith.display.html import render
from seqsmith.display.text import settings_line
from seqsmith.findings import UserError
from seqsmith.inference.aids import files_of_aids
from seqsmith.inference.evaluation import Evaluation, ModelScores
from seqsmith.inference.loaded import LoadedModel
from seqsmith.metrics.errors import analyse
from seqsmith.metrics.own import left_out, with_own_metrics
from seqsmith.outputs.cells import beside
from seqsmith.outputs.files import File, OutputFile
from seqsmith.outputs.tables import TableFile
from seqsmith.settings.parsing import parse_groups
from seqsmith.settings.schema import Columns, Decoding, Scoring
from seqsmith.spilled import Spilled

_BLOCK_ROWS = 100_000


def evaluate_with_files(
    model: LoadedModel,
    data: Data,
    given: dict[str, Any],
    per_example: File | None,
    report: File | None,
    by: Sequence[str],
) -> ModelScores:
    inputs = [*(as_files(data) or ()), *files_of_aids(given)]
    examples = TableFile(OutputFile(per_example, inputs), otherwise=".jsonl") if per_example else None
    page = OutputFile(report, inputs, [examples.output] if examples else []) if report else None
    if by and not page:
        message = "--by breaks the scores down in a report, and none is written."
        raise UserError("bad-setting", message, "Add --report errors.html.")
    if page and page.path.suffix.lower() not in (".html", ".htm"):
        raise UserError("bad-setting", f"--report {report}: a report is a web page.", "End its name in .html.")
    columns, decoding, scoring = parse_groups(with_own_metrics(given), Columns, Decoding, Scoring)
    for finding in left_out(() if scoring.get("metric") else model.settings.metric):
        model.notify(finding)
    reader = PairReader(data, Columns(**columns), model.known, scoring=True, also_named=by)
    rows = reader.read_rows(model.notify) if examples or page else []  # only these need a row's other cells
    pairs = Spilled(row.pair for row in rows or reader.rows_then_findings(model.notify))
    groups = {name: [row.text_of(name, "--by") for row in rows] for name in by}
    result = model.evaluate_pairs(pairs, model.scoring(pairs, scoring), decoding, decode=bool(examples or page))
    if examples or result.scores.calibration:
        model.mention_smoothing()
    if examples:
        examples.write(list(_examples(model, rows, result, as_records=examples.suffix == ".jsonl")), model.notify)
    if page:
        page.write(report_page(model, reader.name, result, decoding, groups))
    return result.scores


def report_page(
    model: LoadedModel, data: str, result: Evaluation, decoding: dict[str, Any], groups: dict[str, list[str]]
) -> str:
    pairs, outputs = result.pairs, [each.text for each in result.predictions]
    sources, references = [pair.source for pair in pairs], [pair.references for pair in pairs]
    found = analyse(sources, outputs, references, result.measures, _seen_or_unseen(model, pairs) | groups)
    used = settings_line(model.decoding(decoding).model_dump(include={"beam", *decoding}))
    facts = {"model": model.name, "data": data, "decoding": used, "scores": result.scores}
    return render("report.html", report=found, pairs=pairs, **facts)


def _examples(
    model: LoadedModel, rows: Sequence[Row], result: Evaluation, *, as_records: bool
) -> Iterator[dict[str, Any]]:
    """The user's columns, and what came of each row. Records name the pair's parts alike, whatever the columns."""
    others = [row.pair._replace(references=(text,)) for row in rows for text in row.pair.references[1:]]
    of_others = (sum(each.log_probabilities) for each in model.predictor.score_targets(model.folded(others)))
    for row, found in zip(rows, result.results(), strict=True):
        if len(row.pair.references) > 1:
            later = islice(of_others, len(row.pair.references) - 1)
            found["reference_log_probabilities"] = [found["log_probability"], *later]
        if as_records or row.reader.selection.is_chat:
            yield beside(row.other_cells, row.pair.as_record() | found)
        else:
            yield beside(row.cells, found)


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
