"""Predict for a file, a folder or a terminal, and write the answers in the form that was asked for."""

import os
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from seqsmith.data.pairs import Data, as_files
from seqsmith.data.readers.archives import archive_of
from seqsmith.data.readers.inputs import Input, read_inputs
from seqsmith.data.readers.lines import STDIN
from seqsmith.display.reporter import Reporter
from seqsmith.display.text import harmless
from seqsmith.findings import Finding, UserError, counted, warning
from seqsmith.inference.answers import Form, on_one_line
from seqsmith.inference.loaded import LoadedModel
from seqsmith.inference.postprocess import checksum_of, file_of
from seqsmith.inference.streaming import Stream, Window, windows
from seqsmith.outputs.files import File, OutputFile
from seqsmith.outputs.progress import progress_of
from seqsmith.outputs.tables import TABLE_SUFFIXES, TableFile, is_table_name
from seqsmith.runs.hints import end_of_input, given_input, quoted
from seqsmith.settings.parsing import parse_groups
from seqsmith.settings.schema import Columns, Decoding, Machine

_BINARY_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".parquet", ".pq", ".gz", ".zip")


@dataclass(frozen=True)
class Answers:
    """The flags that say where the predictions go, and what stands beside them."""

    out: Path | None = None
    id: str | None = None  # the input's id column
    id_name: str | None = None
    column: str | None = None
    keep_columns: bool = False
    verbatim: bool = False
    json: bool = False


def predict_file(run: str, file: Path, answers: Answers, settings: dict[str, Any]) -> None:
    """All that can be checked without the model is checked before it loads."""
    if file != STDIN and not os.path.lexists(file) and not archive_of(file):
        fix = "To give the text itself: " + given_input(f"seqsmith predict {quoted(run)}", [str(file)])
        raise UserError("unreadable-file", f"There is no file {file}.", fix)
    columns, decoding, machine = parse_groups(settings, Columns, Decoding, Machine)
    several = decoding.get("nbest", 1) > 1
    form = Form(answers.keep_columns, several, answers.json, answers.column or "prediction", answers.id_name)
    output = OutputFile(answers.out, [file, run, *file_of(decoding.get("postprocess"))]) if answers.out else None
    with Reporter() as reporter:
        table = _table_for(output, answers, form, reporter)
        model = LoadedModel(run, Machine(**machine))
        if file == STDIN and sys.stdin.isatty() and not output:
            _answer_typed(model, Columns(**columns), decoding, form, reporter)
            return
        read = partial(read_inputs, file, Columns(**columns), model.known, id_column=answers.id)
        # A file is read once beforehand, so that a fault in its last line shows at once.
        total = sum(1 for _ in read(lambda _: None)) if file != STDIN and (file.is_file() or file.is_dir()) else None
        inputs = (
            _telling_of_ids(read(reporter.notice), reporter) if table and form.is_submission else read(reporter.notice)
        )
        # Lines on a terminal are their own sign of progress.
        shown = Reporter(quiet=True) if not output and sys.stdout.isatty() else reporter
        stream = Stream(model, decoding, shown, total)
        if output and (table or not output.is_stream):
            _write_file(table or output, stream, windows(inputs), form, _fingerprint(model, decoding, form), reporter)
        else:
            _write_lines(output, stream, windows(inputs), form)
        for finding in stream.oddities.findings():
            reporter.notice(finding)


def predict_table(model: LoadedModel, data: Data, out: File | None, settings: dict[str, Any]) -> list[dict[str, Any]]:
    columns, decoding = parse_groups(settings, Columns, Decoding)
    table = TableFile(OutputFile(out, as_files(data) or ())) if out else None
    with Reporter() as reporter:
        stream, form = Stream(model, decoding, reporter, None), Form(keep_columns=True)
        parts = windows(read_inputs(data, Columns(**columns), model.known, reporter.notice))
        rows = [row for part in parts for each in stream.predict(part) for row in form.rows(*each)]
        for finding in stream.oddities.findings():
            reporter.notice(finding)
        if table:
            table.write(rows, reporter.notice)
    return rows


def _table_for(output: OutputFile | None, answers: Answers, form: Form, reporter: Reporter) -> TableFile | None:
    if output and is_table_name(output) and not answers.json:
        if answers.id_name and not form.is_submission:
            message = "--id-name has no effect here: this table keeps all the input's columns."
            raise UserError("bad-setting", message, "Leave it out.")
        return TableFile(output, for_programs=form.is_submission, verbatim=answers.verbatim)
    if answers.id or answers.id_name or (answers.column and not (answers.keep_columns and not answers.json)):
        message = "--id, --id-name and --column describe a table, and none is written."
        raise UserError("bad-setting", message, f"Give --out a file that ends in {', '.join(TABLE_SUFFIXES)}.")
    if output and output.path.suffix.lower() in _BINARY_SUFFIXES:
        message = f"{output.path} will hold plain text, so it will not open as a {output.path.suffix} file."
        fix = f"For a table, leave --json out, and end the name in {', '.join(TABLE_SUFFIXES)}."
        reporter.notice(warning("written-as-text", message, fix))
    return None


def _answer_typed(
    model: LoadedModel, columns: Columns, decoding: dict[str, Any], form: Form, reporter: Reporter
) -> None:
    tags = ", a tab, and its tags" if model.known.features or (model.known.tags and not columns.features) else ""
    reporter.say(f"Type an input{tags} on each line. {end_of_input()} ends.")
    for number, (pair, prediction) in enumerate(model.predict_typed(sys.stdin, decoding, columns), 1):
        print(*map(harmless, form.lines(number, Input(pair, {"source": pair.source}), prediction)), sep="\n")


def _telling_of_ids(inputs: Iterator[Input], reporter: Reporter) -> Iterator[Input]:
    for number, given in enumerate(inputs):
        if not number:
            ids = f"The ids are those of column {given.id[0]}" if given.id else "The rows are numbered from 1"
            fix = "--id names a column of ids, and --keep-columns keeps them all."
            reporter.notice(Finding("ids-chosen", "repaired", f"{ids}, and the inputs are left out.", fix))
        yield given


def _fingerprint(model: LoadedModel, given: dict[str, Any], form: Form) -> object:
    """All that decides the results, beside the inputs. Seeded draws depend on earlier ones, and so start anew."""
    decoding = model.decoding(given)
    seeded = uuid.uuid4().hex if decoding.sample and decoding.seed is not None else None
    weights = [each.sha256 for each in model.origins]
    return [weights, model.name, decoding.model_dump(), checksum_of(decoding.postprocess), asdict(form), seeded]


def _write_lines(output: OutputFile | None, stream: Stream, parts: Iterable[Window], form: Form) -> None:
    texts = ("".join(f"{line}\n" for each in stream.predict(part) for line in form.lines(*each)) for part in parts)
    if output:
        with output.opened() as file:
            file.writelines(map(str.encode, texts))
        return
    stdout = sys.stdout  # a progress bar would take it over
    for text in texts:
        print(harmless(text), end="", file=stdout, flush=True)


def _write_file(
    to: TableFile | OutputFile,
    stream: Stream,
    parts: Iterable[Window],
    form: Form,
    fingerprint: object,
    reporter: Reporter,
) -> None:
    output = to.output if isinstance(to, TableFile) else to
    render: Callable[..., Iterator[Any]] = form.rows if isinstance(to, TableFile) else form.lines
    escapes = isinstance(to, TableFile) and to.suffix == ".tsv" and form.is_submission

    def results(part: Window) -> list[Any]:
        rendered = [result for each in stream.predict(part) for result in render(*each)]
        return list(map(on_one_line, rendered)) if escapes else rendered

    done = reused = 0
    with progress_of(output) as progress:
        try:
            for part in parts:
                question = fingerprint, [(given.pair, given.cells, given.id) for _, given in part]
                reused += 0 if progress.add(question, partial(results, part)) else len(part)
                done += len(part)
        except KeyboardInterrupt:
            reporter.say(f"Stopped after {counted(done, 'input')}. The same command goes on from there.", "bold")
            raise
        reporter.end_progress()
        if isinstance(to, TableFile):
            to.write(progress, reporter.notice, columns=[form.id_name or "id", form.column])
        else:
            with output.opened() as file:
                file.writelines(f"{line}\n".encode() for line in progress)
    earlier = f", of which {reused:,} were made before a stop" if reused else ""
    reporter.say(f"Wrote {counted(done, 'prediction')} to {output.path}{earlier}.")
