"""Predict for a file, a folder or a terminal, and write the answers in the form that was asked for."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seqsmith.answering.answerer import Answerer
from seqsmith.answering.delivery import to_file, to_stream
from seqsmith.answering.forms import Form
from seqsmith.answering.windows import Window
from seqsmith.data.pairs import Data, as_files
from seqsmith.data.readers.archives import archive_of
from seqsmith.data.readers.inputs import Input, typed_input
from seqsmith.data.readers.lines import STDIN
from seqsmith.display.reporter import Reporter
from seqsmith.findings import Finding, UserError, warning
from seqsmith.inference.aids import files_of_aids
from seqsmith.inference.loaded import LoadedModel
from seqsmith.outputs.files import File, OutputFile
from seqsmith.outputs.tables import TABLE_SUFFIXES, TableFile, is_table_name
from seqsmith.runs.hints import end_of_input, given_input, quoted
from seqsmith.settings.parsing import parse_groups
from seqsmith.settings.schema import Answering, Columns, Decoding, Machine

_BINARY_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".parquet", ".pq", ".gz", ".zip")
_CANDIDATES_FOR_A_MASS = 10


@dataclass(frozen=True)
class Answers:
    """The flags that say where the predictions go, and what stands beside them."""

    out: Path | None = None
    id: str | None = None  # the input's id column
    id_name: str | None = None
    column: str | None = None
    keep_columns: bool = False
    verbatim: bool = False
    format: str | None = None


def predict_file(run: str, file: Path, answers: Answers, settings: dict[str, Any]) -> None:
    """All that can be checked without the model is checked before it loads."""
    if file != STDIN and not os.path.lexists(file) and not archive_of(file):
        fix = "To give the text itself: " + given_input(f"seqsmith predict {quoted(run)}", [str(file)])
        raise UserError("unreadable-file", f"There is no file {file}.", fix)
    *groups, machine = parse_groups(settings, Columns, Decoding, Answering, Machine)
    columns, decoding, wanted = _settled(*groups)
    form = _form(answers, decoding, wanted)
    output = OutputFile(answers.out, [file, run, *_other_inputs(decoding, wanted)]) if answers.out else None
    with Reporter() as reporter:
        table, model = _table_for(output, answers, form, reporter), LoadedModel(run, Machine(**machine))
        form.fit(model.predictor.tokenizer)
        if form.format == "json" or form.keep_columns or form.several or (table and not form.is_submission):
            model.mention_smoothing()
        answerer = Answerer(model, columns, decoding, wanted, reporter)
        if file == STDIN and sys.stdin.isatty() and not output and not (wanted.cells or wanted.least_sure_first):
            _answer_typed(answerer, model, columns, form, reporter)
            return
        if file != STDIN and (file.is_file() or file.is_dir()):
            # It is read once beforehand, so that a fault in its last line shows at once.
            answerer.total = sum(1 for _ in form.wanted(answerer.inputs(file, lambda _: None, answers.id)))
        if not output and sys.stdout.isatty():
            answerer.reporter = Reporter(quiet=True)  # the lines are their own sign of progress
        inputs = form.wanted(answerer.inputs(file, reporter.notice, answers.id))
        has_chosen_ids = table and form.is_submission and not answers.id
        parts = answerer.parts(_telling_of_ids(inputs, reporter) if has_chosen_ids else inputs)
        if output and (table or not output.is_stream):
            to_file(output, table, answerer, parts, form, reporter)
        else:
            to_stream(output, answerer, parts, form)
        for finding in (*answerer.findings(), *form.findings()):
            reporter.notice(finding)


def predict_table(model: LoadedModel, data: Data, out: File | None, settings: dict[str, Any]) -> list[dict[str, Any]]:
    if (format := settings.pop("format", None)) is not None and not (format == "mfa" and out):
        raise UserError("bad-setting", f"format= cannot be {format!r} here.", 'Give format="mfa", and --out.')
    columns, decoding, wanted = _settled(*parse_groups(settings, Columns, Decoding, Answering))
    form, written = (_form(each, decoding, wanted) for each in (Answers(keep_columns=True), Answers(format=format)))
    written.fit(model.predictor.tokenizer)
    output = OutputFile(out, [*(as_files(data) or ()), *_other_inputs(decoding, wanted)]) if out else None
    table = TableFile(output) if output and not format else None
    with Reporter() as reporter:
        model.mention_smoothing()
        answerer = Answerer(model, columns, decoding, wanted, reporter)
        parts = answerer.parts(written.wanted(answerer.inputs(data, reporter.notice)))
        answers = [each for part in parts for each in answerer.answer(part)]
        rows = list(form.rows(answers))
        if table:
            table.write(rows, reporter.notice)
        elif output:
            output.write("".join(f"{line}\n" for line in written.lines(answers)))
        for finding in (*answerer.findings(), *written.findings()):
            reporter.notice(finding)
    return rows


def _settled(
    columns: dict[str, Any], decoding: dict[str, Any], wanted: dict[str, Any]
) -> tuple[Columns, dict[str, Any], Answering]:
    if wanted.get("mass"):
        decoding.setdefault("nbest", _CANDIDATES_FOR_A_MASS)
    return Columns(**columns), decoding, Answering(**wanted)


def _other_inputs(decoding: dict[str, Any], wanted: Answering) -> list[File]:
    return [*files_of_aids(decoding), *filter(None, (wanted.lexicon, wanted.cells))]


def _form(answers: Answers, decoding: dict[str, Any], wanted: Answering) -> Form:
    several = decoding.get("nbest", 1) > 1
    if wanted.wide and (several or wanted.least_sure_first or not wanted.cells):
        message = "--wide gives a row for each lemma, with one form in each of its --cells."
        raise UserError("bad-setting", message, "Give --cells, and leave out --nbest, --mass and --least-sure-first.")
    if answers.format == "mfa" and (answers.keep_columns or wanted.cells):
        message = "An aligner's dictionary has only words and their pronunciations."
        raise UserError("bad-setting", message, "Leave out --keep-columns and --cells.")
    # Without their inputs, answers in another order or number could not be told apart.
    keep_columns = answers.keep_columns or wanted.least_sure_first or bool(wanted.cells)
    column = answers.column or "prediction"
    return Form(keep_columns, several, bool(wanted.lexicon), wanted.wide, answers.format, column, answers.id_name)


def _table_for(output: OutputFile | None, answers: Answers, form: Form, reporter: Reporter) -> TableFile | None:
    if output and is_table_name(output) and not form.format:
        if answers.id_name and not form.is_submission:
            message = "--id-name has no effect here: this table keeps all the input's columns."
            raise UserError("bad-setting", message, "Leave it out.")
        return TableFile(output, for_programs=form.is_submission, verbatim=answers.verbatim)
    if answers.id or answers.id_name or (answers.column and (form.format or not form.keep_columns)):
        message = "--id, --id-name and --column describe a table, and none is written."
        raise UserError("bad-setting", message, f"Give --out a file that ends in {', '.join(TABLE_SUFFIXES)}.")
    if output and output.path.suffix.lower() in _BINARY_SUFFIXES:
        message = f"{output.path} will hold plain text, so it will not open as a {output.path.suffix} file."
        fix = f"For a table, leave out --json and --format, and end the name in {', '.join(TABLE_SUFFIXES)}."
        reporter.notice(warning("written-as-text", message, fix))
    return None


def _answer_typed(answerer: Answerer, model: LoadedModel, columns: Columns, form: Form, reporter: Reporter) -> None:
    """Each line is answered before the next is read, and a faulty one does not end the conversation."""
    answerer.reporter = Reporter(quiet=True)  # a progress bar would get in the way of typing
    tags = ", a tab, and its tags" if model.known.features or (model.known.tags and not columns.features) else ""
    reporter.say(f"Type an input{tags} on each line. {end_of_input()} ends.")
    for number, line in enumerate(sys.stdin, 1):
        try:
            window: Window = [(number, typed_input(line.rstrip("\n"), columns, model.known))]
        except UserError as error:
            reporter.notice(warning(error.code, str(error)))
            continue
        to_stream(None, answerer, [window], form)
        for finding in answerer.new_oddities():
            reporter.notice(finding)


def _telling_of_ids(inputs: Iterator[Input], reporter: Reporter) -> Iterator[Input]:
    for number, given in enumerate(inputs):
        if not number:
            ids = f"The ids are those of column {given.id[0]}" if given.id else "The rows are numbered from 1"
            fix = "--id names a column of ids, and --keep-columns keeps them all."
            reporter.notice(Finding("ids-chosen", "repaired", f"{ids}, and the inputs are left out.", fix))
        yield given
