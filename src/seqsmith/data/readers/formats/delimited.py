"""Lines of text as rows of cells: which separator they have, and whether quotes enclose cells or are text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from seqsmith.data.readers.header import has_usual_names
from seqsmith.data.readers.lines import LONGEST_LINE, mostly_have_tabs
from seqsmith.findings import UserError

SEPARATOR_NAMES = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}
BARS = "|||"  # as word aligners and Moses write pairs
_ENCLOSED = re.compile(r'"(?:[^"]|"")*"')
_ALL_ENCLOSED = re.compile(r'"(?:[^"\t]|(?<=\\)")*"(?:\t"(?:[^"\t]|(?<=\\)")*")+')
_ESCAPED_QUOTE = re.compile(r'\\"(?!"|\t|$)|\\"(?="(?:\t|$))')
_QUOTED_TIGHTLY = re.compile(r'"(?! )(?:[^"]|"")*+"')
_EXCEL_TEXT = re.compile(r'="([^"]*)"')


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool
    padded: bool = False  # a space follows every separator
    escapes: bool = False  # quotes are text, but for a cell that a program has plainly escaped
    backslashes: bool = False

    def rows(self, lines: Iterable[str], name: str, first: int = 1) -> Iterator[tuple[int, list[str]]]:
        rows = self._quoted_rows(lines, name, first) if self.quoted else self._plain_rows(lines, name, first)
        return ((number, [cell.strip(" ") for cell in row]) for number, row in rows) if self.padded else rows

    def _plain_rows(self, lines: Iterable[str], name: str, first: int) -> Iterator[tuple[int, list[str]]]:
        is_open = False
        for number, line in enumerate(lines, first):
            cells = line.split(self.separator)
            if is_open and len(cells) == 1 and line.endswith('"'):
                message = f"{name}, line {number - 1} seems to open a quoted cell that runs on into the next line."
                raise UserError("ambiguous-table", message, "Give --quotes or --no-quotes.")
            is_open = self.escapes and cells[-1].startswith('"') and cells[-1].count('"') % 2 == 1
            yield number, [_unescaped(cell) for cell in cells] if self.escapes and '""' in line else cells

    def _quoted_rows(self, lines: Iterable[str], name: str, first: int) -> Iterator[tuple[int, list[str]]]:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        lines = (_ESCAPED_QUOTE.sub('""', line) for line in lines) if self.backslashes else lines
        ended = (f"{line.rstrip(' ') if self.padded else line}\n" for line in lines)
        reader, start = csv.reader(ended, delimiter=self.separator, skipinitialspace=self.padded, strict=True), first
        try:
            for row in reader:
                yield start, [_excel_text(cell) if cell[:1] == "=" else cell for cell in row]
                start = reader.line_num + first
        except csv.Error as error:
            if "field limit" in str(error):
                last = reader.line_num + first - 1
                message = f"{name}, line {start} starts a cell over 1 MB long, which runs on to line {last:,} at least."
                raise UserError(
                    "line-too-long", message, "Shorten that cell, or close it where it should end."
                ) from None
            fix = 'Double the quotes within a quoted cell: "a ""b"" c". If quotes are plain text, give --no-quotes.'
            raise UserError(
                "bad-csv", f"{name}, line {start} is not valid CSV: {str(error).split(' - ')[0]}.", fix
            ) from None


def find_separator(lines: Sequence[str], name: str, declared: str | None) -> str | None:
    """The one that cuts the most rows into equally many cells. `declared` is the one that the file's name implies."""
    tables = {separator: _loosely(lines, separator) for separator in SEPARATOR_NAMES}
    # A tab is rarely part of a text, so it wins wherever most rows have one.
    if declared != "," and mostly_have_tabs(lines):
        return "\t"
    for separator, rows in tables.items():
        if any(has_usual_names(row, []) for row in rows[:20]) and _evenness(rows)[0] >= 0.5:
            return separator
    shares = {separator: _evenness(rows) for separator, rows in tables.items()}
    best = max(share for share, _ in shares.values())
    if best < (0.5 if declared == "," else 0.9) or (not declared and len(lines) < 3):
        return declared
    fitting = [separator for separator, (share, _) in shares.items() if share == best]
    # Punctuation has a space after it, and a separator has none.
    tight = [each for each in fitting if each == "\t" or sum(f"{each} " in line for line in lines) < len(lines) / 2]
    first, *others = sorted(
        tight or fitting, key=lambda each: (each != "\t", each != declared or not tight, -shares[each][1])
    )
    if others and first != "\t" and shares[others[0]][1] == shares[first][1]:
        message = f"{name} could be separated by {SEPARATOR_NAMES[first]} or by {SEPARATOR_NAMES[others[0]]}."
        raise UserError("ambiguous-table", message, f"Give --delimiter '{first}' or --delimiter '{others[0]}'.")
    return first if tight or declared else None


def find_dialect(lines: Sequence[str], separator: str, quotes: bool | None, *, may_be_padded: bool) -> Dialect:
    rows = [line for line in lines if separator in line]
    # A quoted cell says nothing of padding, unless it keeps a space of its own within the quotes.
    later = [cell for line in rows for cell in _QUOTED_TIGHTLY.sub("", line).split(separator)[1:] if cell]
    # After a tab, a space is meant: completions for GPT-2 start with one.
    after_separators = separator != "\t" and bool(later) and all(cell.startswith(" ") for cell in later)
    padded = may_be_padded and (
        separator == BARS or after_separators or (len(rows) > 2 and all(line.endswith(" ") for line in rows))
    )
    if len(separator) > 1 or quotes is False:
        return Dialect(separator, False, padded)
    # R puts a backslash before a quote within a cell.
    backslashes = bool(rows) and separator == "\t" and all(_ALL_ENCLOSED.fullmatch(line) for line in rows)
    if quotes or separator != "\t" or backslashes:
        return Dialect(separator, True, padded, backslashes=backslashes)
    return Dialect(separator, _has_enclosed_cells(lines), padded, escapes=True)


def _has_enclosed_cells(lines: Sequence[str]) -> bool:
    """In TSV a quote is text unless a program plainly put it there, or one that opens a line would swallow rows."""
    plain = [line.split("\t") for line in lines]
    cells = [cell for row in plain if len(row) > 1 for cell in row if cell]
    with_quote = [cell for cell in cells if '"' in cell]
    if not any('"' in line for line in lines):
        return False
    if _evenness(plain)[0] < 1 == _evenness(_loosely(lines, "\t")[: None if len(lines) < 100 else -1])[0]:
        # Cells that run over several lines, and hold no rows of their own.
        return not any("\t" in cell and "\n" in cell for row in _loosely(lines, "\t") for cell in row)
    if not with_quote or not all(map(_ENCLOSED.fullmatch, with_quote)):
        return False
    # R encloses all text. Excel encloses the cells with a comma or a quote, and only those.
    words = [cell for cell in cells if not cell.replace(".", "").isdecimal()]
    needing = [cell for cell in cells if "," in cell or '"' in cell.removeprefix('"').removesuffix('"')]
    return len(with_quote) >= len(words) or (with_quote == needing and len(needing) > 1)


def _unescaped(cell: str) -> str:
    is_escaped = _ENCLOSED.fullmatch(cell) and '""' in cell[1:-1] and cell.strip('"')
    return cell[1:-1].replace('""', '"') if is_escaped else cell


def _excel_text(cell: str) -> str:
    """Programs write ="007" so that Excel keeps the zeros."""
    return match[1] if (match := _EXCEL_TEXT.fullmatch(cell)) else cell


def _loosely(lines: Sequence[str], separator: str) -> list[list[str]]:
    try:
        return list(csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=separator != " "))
    except (csv.Error, TypeError):
        return [line.split(separator) for line in lines]


def _evenness(rows: list[list[str]]) -> tuple[float, int]:
    """The share of the rows that have the commonest width above one, and that width. Titles above do not count."""
    widths = [len(row) for row in rows]
    titles = next((at for at, width in enumerate(widths[: min(5, len(widths) // 2) + 1]) if width > 1), 0)
    width, count = (Counter(each for each in widths if each > 1).most_common(1) or [(0, 0)])[0]
    return count / max(1, len(widths) - titles), width
