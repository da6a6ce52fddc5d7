"""An .xlsx sheet as rows of cells, each as Excel shows it."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from decimal import MAX_PREC, ROUND_HALF_UP, Context, Decimal
from itertools import islice
from pathlib import Path
from typing import Any

from seqsmith.data.readers.archives import most_unpacked_bytes
from seqsmith.data.readers.lines import name_of
from seqsmith.findings import UserError
from seqsmith.settings.schema import Columns

# All of a workbook's strings are held in memory.
_MOST_BYTES = 1 << 30
_MOST_COLUMNS, _LAST_ROW = 256, 1 << 20


def is_workbook(path: Path, start: bytes) -> bool:
    if start != b"PK\3\4":
        return False
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return True  # if it is damaged, reading it says so
    try:
        with zipfile.ZipFile(path) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return False


def sheet_rows(path: Path, given: Columns, like: Columns) -> Iterator[tuple[int, list[Any]]]:
    import openpyxl

    name = name_of(path)
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > min(_MOST_BYTES, most_unpacked_bytes(path)):
            limit = "over 1 GB" if size > _MOST_BYTES else "hundreds of times its size"
            raise UserError("file-too-large", f"{name} unpacks to {limit}.", "Save it as CSV.")
        with path.open("rb") as file:
            with warnings.catch_warnings(action="ignore"):
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            for number, row in enumerate(_rows(_choose(book, given.sheet, like.sheet, name)), 1):
                if number > _LAST_ROW:
                    raise UserError(
                        "file-too-large", f"{name} has a row beyond Excel's last.", "Save it again, or as CSV."
                    )
                yield number, list(map(_shown, row))
    except UserError:
        raise
    except Exception as error:  # openpyxl passes on whatever a damaged part raises
        raise UserError("unreadable-file", f"{name} is a damaged workbook.", "Save it again, or as CSV.") from error


def _choose(book: Any, name: str | None, usual: str | None, file: str) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if (name or usual) in sheets:
        return sheets[name or usual]
    shown = (sheet for sheet in sheets.values() if sheet.sheet_state == "visible")
    filled = [
        sheet for sheet in shown if any(cell.value is not None for row in islice(_rows(sheet), 200) for cell in row)
    ]
    if name is not None or len(filled) > 1:
        problem = f"no sheet {name!r}, but" if name else "several sheets:"
        message = f"{file} has {problem} {', '.join(each.title for each in filled)}."
        raise UserError("ambiguous-table", message, "Name one with --sheet.")
    return (filled or book.worksheets)[0]


def _rows(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # the stored size is often wrong
    return (row[:_MOST_COLUMNS] for row in sheet.iter_rows())


def _shown(cell: Any) -> Any:
    from openpyxl.utils.escape import unescape

    value = cell.value
    if cell.data_type == "e":
        return ValueError(value)  # such as #NAME?, which Excel makes of -ing: no text
    if value is None or isinstance(value, str):
        return unescape(value or "").replace("\r\n", "\n")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    shown = re.sub(r'["\\]|_.|\[.*?\]', "", (cell.number_format or "").split(";")[0])
    if isinstance(value, time) and "s" not in shown:
        return f"{value.hour:0{1 + ('hh' in shown)}}:{value.minute:02}"
    return _number(value, shown) if isinstance(value, int | float) else str(value)


def _number(value: float, shown: str) -> str:
    """In a format such as 000, 0.0%, #,##0원 or 000-0000-0000; in any other, plainly."""
    if plain := re.fullmatch(r"([^\d#?@]*)(#,##)?(0+)(?:\.(0+))?([^\d#?@]*)", shown):
        before, grouped, whole, fraction, after = plain.groups("")
        number = _rounded(value * 100 ** ("%" in after), len(fraction))
        width = len(whole) + len(fraction) + bool(fraction)
        return f"{'-' * (number < 0)}{before}{number.copy_abs():0{width}{',' * bool(grouped)}f}{after}"
    places = shown.count("0")
    if re.fullmatch(r"0+([- ]0+)+", shown) and len(digits := f"{_rounded(value, 0):0{places}f}") == places:
        return shown.replace("0", "{}").format(*digits)
    return _plainly(value)


def _rounded(value: float, places: int) -> Decimal:
    """Excel rounds a half away from zero, and Python to the even digit."""
    return Decimal(_plainly(value)).quantize(Decimal(10) ** -places, context=Context(MAX_PREC, ROUND_HALF_UP))


def _plainly(value: float) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)
