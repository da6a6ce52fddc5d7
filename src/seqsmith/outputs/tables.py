"""The one writer of tables: CSV, TSV, xlsx, JSON Lines and Parquet. It holds one row in memory at a time."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, BinaryIO

from seqsmith.findings import Notify, UserError, counted, warning
from seqsmith.libraries import require_extra
from seqsmith.outputs.cells import Cell, flat_cells, is_formula
from seqsmith.outputs.files import OutputFile
from seqsmith.runs.files import json_text
from seqsmith.spilled import in_blocks

Rows = Iterable[Mapping[str, Any]]  # it is gone through twice

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")
_MOST_SHEET_ROWS, _LONGEST_SHEET_CELL = (1 << 20) - 1, 32_767
_ROWS_IN_A_GROUP = 8192
# What XML cannot hold, and the underscore of a text that only looks like such an escape.
_NOT_FOR_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


@dataclass
class _Survey:
    """What must be known of all the rows before the first is written."""

    columns: dict[str, set[type]] = field(default_factory=dict)
    rows: int = 0
    formulas: int = 0
    longest: int = 0
    is_ascii: bool = True
    has_breaks: bool = False

    def add(self, row: Mapping[str, Any]) -> None:
        self.rows += 1
        for name, cell in flat_cells(row):
            if name not in self.columns:
                self.columns[name] = set()
                self._add_text(name)
            if cell is not None:
                self.columns[name].add(type(cell))
            if isinstance(cell, str):
                self._add_text(cell)

    def _add_text(self, text: str) -> None:
        self.formulas += is_formula(text)
        self.longest = max(self.longest, len(text))
        self.is_ascii &= text.isascii()
        self.has_breaks |= "\t" in text or "\n" in text or "\r" in text


def is_table_name(output: OutputFile) -> bool:
    return output.path.suffix.lower() in TABLE_SUFFIXES


class TableFile:
    """The name's suffix chooses the format; `otherwise` is the suffix to assume for any other name.

    Text is written so that Excel and R open it rightly. `for_programs` leaves out the byte-order mark, and the
    quotes of a TSV wherever it can. `verbatim` also leaves formulas as they are.
    """

    def __init__(
        self, output: OutputFile, *, otherwise: str | None = None, for_programs: bool = False, verbatim: bool = False
    ) -> None:
        self.output, self._for_programs, self._verbatim = output, for_programs or verbatim, verbatim
        self.suffix = output.path.suffix.lower() if is_table_name(output) else otherwise
        if not self.suffix:
            fix = f"End its name in {', '.join(TABLE_SUFFIXES[:-1])} or {TABLE_SUFFIXES[-1]}."
            raise UserError("bad-setting", f"Cannot tell what kind of table {output.path} should be.", fix)
        if self.suffix == ".parquet":
            require_extra("parquet", "pyarrow", f"The Parquet file {output.path}")

    def write(self, rows: Rows, notify: Notify, *, columns: Iterable[str] = (), header: bool = True) -> None:
        """`columns` are those of a table that may have no rows."""
        if self.suffix == ".jsonl":
            with self.output.opened() as file:
                file.writelines(f"{json_text(row)}\n".encode(errors="backslashreplace") for row in rows)
            return
        survey = _Survey()
        for row in rows:
            survey.add(row)
        survey.columns = survey.columns or {name: set() for name in columns}
        if self.suffix == ".xlsx" and (survey.rows > _MOST_SHEET_ROWS or survey.longest > _LONGEST_SHEET_CELL):
            limits = f"{_MOST_SHEET_ROWS:,} rows, and {_LONGEST_SHEET_CELL:,} characters in a cell"
            raise UserError(
                "unwritable", f"{self.output.path} cannot hold it all: Excel takes {limits}.", "Write a .csv."
            )
        lines: Iterator[list[Cell]] = (list(map(dict(flat_cells(row)).get, survey.columns)) for row in rows)
        if header and self.suffix != ".parquet":
            lines = chain([list(survey.columns)], lines)
        with self.output.opened() as file:
            if self.suffix == ".xlsx":
                _write_sheet(file, lines)
            elif self.suffix == ".parquet":
                _write_parquet(file, lines, survey)
            else:
                self._write_text(file, lines, survey)
        if survey.formulas and self.suffix in (".csv", ".tsv") and not self._verbatim:
            cells = counted(survey.formulas, "cell")
            message = f"A spreadsheet would run {cells} as a formula, so each got an apostrophe first."
            notify(warning("formula-escaped", message, "An .xlsx or .jsonl needs none; nor does predict --verbatim."))

    def _write_text(self, file: BinaryIO, lines: Iterator[list[Cell]], survey: _Survey) -> None:
        # Without the mark, Excel reads the system's old encoding.
        text = io.TextIOWrapper(file, "utf-8" if self._for_programs or survey.is_ascii else "utf-8-sig", newline="")
        if survey.formulas and not self._verbatim:
            lines = ([f"'{cell}" if is_formula(cell) else cell for cell in line] for line in lines)
        if self.suffix == ".csv":
            csv.writer(text).writerows(lines)
        elif self._for_programs and not survey.has_breaks:
            text.writelines("\t".join("" if cell is None else str(cell) for cell in line) + "\n" for line in lines)
        else:
            csv.writer(text, delimiter="\t", lineterminator="\r\n" if survey.has_breaks else "\n").writerows(lines)
        text.detach()


def _write_sheet(file: BinaryIO, lines: Iterator[list[Cell]]) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    def as_text(text: str) -> Any:
        cell = WriteOnlyCell(sheet, _NOT_FOR_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text))
        cell.data_type, cell.number_format = "s", "@"
        return cell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for line in lines:
        sheet.append([as_text(cell) if isinstance(cell, str) else cell for cell in line])
    book.save(file)


def _write_parquet(file: BinaryIO, lines: Iterator[list[Cell]], survey: _Survey) -> None:
    import pyarrow.parquet

    def text(cell: Cell) -> str | None:
        return cell if cell is None or isinstance(cell, str) else json.dumps(cell)

    kinds = {(bool,): "bool", (int,): "int64", (float,): "double", (float, int): "double"}
    types = {name: kinds.get(tuple(sorted(found, key=str)), "string") for name, found in survey.columns.items()}
    schema = pyarrow.schema(types.items())
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        for group in in_blocks(lines, _ROWS_IN_A_GROUP):
            columns = zip(types.values(), zip(*group, strict=True), strict=True)
            arrays = [list(map(text, cells) if kind == "string" else cells) for kind, cells in columns]
            writer.write_table(pyarrow.table(arrays, schema=schema))
