"""Score any system's output file against reference files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from seqsmith.data.readers.lines import mostly_have_tabs, name_of, read_lines
from seqsmith.findings import Notify, UserError, counted, warning
from seqsmith.metrics.own import with_own_metrics
from seqsmith.metrics.scoring import Scores, score, suitable_metrics
from seqsmith.settings.parsing import parse
from seqsmith.settings.schema import Scoring
from seqsmith.spilled import Spilled


def score_files(
    output: Path, references: Sequence[Path], sources: Path | None, given: dict[str, Any], notify: Notify
) -> Scores:
    scoring = parse(Scoring, with_own_metrics(given))
    if not references:
        raise UserError("no-data", "No references were given.", "Type `seqsmith score OUTPUTS REFERENCES`.")
    if "loss" in scoring.metric:
        raise UserError("bad-setting", "The loss needs a model.", "Use `seqsmith evaluate RUN DATA`.")
    files = [output, *references, *filter(None, [sources])]
    outputs, *columns = (Spilled(read_lines(file, notify=notify)) for file in files)
    for file, lines in zip(files, (outputs, *columns), strict=True):
        if not lines:
            raise UserError("empty-file", f"{name_of(file)} is empty.", "Check the path.")
        if len(lines) != len(outputs):
            sizes = f"{name_of(output)} has {counted(len(outputs), 'line')} but {name_of(file)} has {len(lines):,}."
            raise UserError("unequal-lines", sizes, "Each output needs its reference on the same line.")
        if mostly_have_tabs(lines):
            message = f"{name_of(file)} looks like a table, but whole lines are scored."
            notify(warning("table-scored", message, "Keep only the column to score, as with `cut -f2`."))
    if sum("@@ " in line or "▁" in line for line in outputs) > len(outputs) / 10:
        message = f"{name_of(output)} seems to hold subword marks (@@ or ▁), which distort the scores."
        notify(warning("subword-marks", message, "Join the pieces into words first."))
    inputs = columns.pop() if sources else None
    # A blank line in one of several files means that this example has fewer references.
    rows = Spilled([text for text in row if text.strip()] for row in zip(*columns, strict=True))
    return score(outputs, rows, scoring.metric or suitable_metrics(rows), scoring.rouge_units, inputs)
