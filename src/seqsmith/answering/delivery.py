"""Bring answers to where they are wanted: a stream as they come, or a file once they are all there."""

import re
import sys
from collections.abc import Iterable
from functools import partial
from typing import Any

from seqsmith.answering.answerer import Answerer
from seqsmith.answering.forms import Form
from seqsmith.answering.windows import Window
from seqsmith.display.reporter import Reporter
from seqsmith.display.text import harmless, visible
from seqsmith.findings import counted
from seqsmith.outputs.files import OutputFile
from seqsmith.outputs.progress import progress_of
from seqsmith.outputs.tables import TableFile


def to_stream(output: OutputFile | None, answerer: Answerer, parts: Iterable[Window], form: Form) -> None:
    """Without an `output`, to standard output."""
    texts = ("".join(f"{line}\n" for line in form.lines(answerer.answer(part))) for part in parts)
    if output:
        with output.opened() as file:
            file.writelines(map(str.encode, texts))
        return
    stdout = sys.stdout  # a progress bar would take it over
    for text in texts:
        print(harmless(text), end="", file=stdout, flush=True)


def to_file(
    output: OutputFile,
    table: TableFile | None,
    answerer: Answerer,
    parts: Iterable[Window],
    form: Form,
    reporter: Reporter,
) -> None:
    def results(part: Window) -> list[Any]:
        if not table:
            return list(form.lines(answerer.answer(part)))
        rows = form.rows(answerer.answer(part))
        return list(map(_on_one_line, rows) if table.suffix == ".tsv" and form.is_submission else rows)

    fingerprint, done, reused = (answerer.fingerprint, repr(form)), 0, 0
    with progress_of(output) as progress:
        try:
            for part in parts:
                question = fingerprint, [vars(given) for _, given in part]
                reused += 0 if progress.add(question, partial(results, part)) else len(part)
                done += len(part)
        except KeyboardInterrupt:
            reporter.say(f"Stopped after {counted(done, 'input')}. The same command goes on from there.", "bold")
            raise
        reporter.end_progress()
        if table:
            table.write(progress, reporter.notice, columns=[form.id_name or "id", form.column])
        else:
            with output.opened() as file:
                file.writelines(f"{line}\n".encode() for line in progress)
    earlier = f", of which {reused:,} were made before a stop" if reused else ""
    reporter.say(f"Wrote {counted(done, 'prediction')} to {output.path}{earlier}.")


def _on_one_line(row: dict[str, str]) -> dict[str, str]:
    """Programs that score a TSV split it at every tab and line break."""
    return {name: re.sub("[\t\n\r]", lambda found: visible(found[0]), cell) for name, cell in row.items()}
