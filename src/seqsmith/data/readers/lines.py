"""Bytes to lines of text: the one place that opens a user's text file."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

from seqsmith.charsets import NAMES, WESTERN, guess_charset
from seqsmith.findings import Finding, Notify, UserError, unreadable

STDIN = Path("-")
LONGEST_LINE, LARGEST_DOCUMENT = 1 << 20, 256 << 20
_LINES_TO_TRUST = 50
_HEAD_BYTES = 1 << 16
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NOT_TEXT = {
    b"PK\3\4": "a zip archive or a workbook",
    b"\xd0\xcf\x11\xe0": "an old Office or Hangul file",
    b"%PDF-": "a PDF",
}

NumberedLines = Iterator[tuple[int, str]]


# The archives that are unpacked just now, by their temporary folders.
UNPACKED: dict[Path, Path] = {}


def name_of(path: Path) -> str:
    """What the user calls it."""
    for folder in UNPACKED.keys() & {path, *path.parents}:
        return str(UNPACKED[folder] / path.relative_to(folder))
    return "standard input" if path == STDIN else str(path)


def read_lines(
    path: Path, encoding: str | None = None, notify: Notify | None = None, *, longest: int = LONGEST_LINE
) -> Iterator[str]:
    """The lines of a file, gzipped or not, without their endings.

    Text that is not UTF-8 is taken to be in `encoding`, or else guessed, if there is a `notify` to tell.
    """
    name = name_of(path)
    try:
        with ExitStack() as stack:
            lines = _raw_lines(_open_text(path, encoding, stack), name, longest)
            # Until a line goes beyond ASCII, every encoding reads the same.
            for number, line in lines:
                if not line.isascii():
                    yield from _decoded(chain([(number, line)], lines), name, encoding, notify)
                    return
                yield line
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise UserError("unreadable-file", f"{name} is a damaged gzip file.", "Copy it again.") from None
    except UnicodeError:
        raise UserError("bad-encoding", f"{name} is damaged UTF-16 or UTF-32.", "Save it as UTF-8.") from None
    except (OSError, ValueError) as error:
        raise unreadable(name, error.strerror if isinstance(error, OSError) else error) from None


def whole_text(lines: NumberedLines, name: str) -> str:
    text = io.StringIO()
    for _, line in lines:
        if text.tell() + len(line) > LARGEST_DOCUMENT:
            message = f"{name} is over {LARGEST_DOCUMENT >> 20} MB, and such a document is read whole."
            raise UserError("file-too-large", message, "Save it as JSON Lines, or as a folder of smaller files.")
        text.write(f"{line}\n")
    return text.getvalue()


def mostly_have_tabs(lines: Sequence[str]) -> bool:
    return sum("\t" in line for line in lines) > len(lines) / 2


def is_text(text: str) -> bool:
    """False for the lone surrogates that stand for undecodable bytes, or that a JSON escape can make."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _open_text(path: Path, encoding: str | None, stack: ExitStack) -> io.TextIOWrapper:
    raw = io.FileIO(sys.stdin.fileno(), closefd=False) if path == STDIN else io.FileIO(path)
    stream: Any = stack.enter_context(io.BufferedReader(raw, _HEAD_BYTES))
    if stream.peek(2).startswith(b"\x1f\x8b"):
        stream = stack.enter_context(io.BufferedReader(gzip.GzipFile(fileobj=stream), _HEAD_BYTES))
    head = stream.peek(_HEAD_BYTES)
    for kind in (kind for mark, kind in _NOT_TEXT.items() if head.startswith(mark)):
        fix = "Save it as .xlsx or CSV. An archive's name must end in .zip."
        raise UserError("not-text", f"{name_of(path)} is {kind}, not text.", fix)
    wide = _wide_encoding(head, encoding)
    start = head.decode(wide or "latin-1", "ignore")
    # A stray carriage return inside a line must not end it, or aligned files drift apart.
    newline = "\r" if start.count("\r") > 2 * start.count("\n") else "\n"
    errors = "strict" if wide else "surrogateescape"
    return stack.enter_context(io.TextIOWrapper(stream, wide or "utf-8-sig", errors=errors, newline=newline))


def _wide_encoding(head: bytes, given: str | None) -> str | None:
    if marked := next((name for mark, name in _MARKS.items() if head.startswith(mark)), None):
        return marked
    if b"\0" not in head:
        return None
    if given and codecs.lookup(given).name.startswith(("utf-16", "utf-32")):
        return given
    # With no mark, UTF-16 shows by the zero beside each of its line ends and tabs.
    units = [head[at : at + 2] for at in range(0, len(head), 2)]
    little, big = (sum(map(units.count, ends)) for ends in ((b"\n\0", b"\r\0", b"\t\0"), (b"\0\n", b"\0\r", b"\0\t")))
    return "utf-16-le" if little > 2 * big + 1 else "utf-16-be" if big > 2 * little + 1 else None


def _raw_lines(text: io.TextIOWrapper, name: str, longest: int) -> NumberedLines:
    for number, line in enumerate(iter(lambda: text.readline(longest + 2), ""), 1):
        # Joined files bring byte-order marks along, and DOS ended a file with Ctrl-Z.
        line = line.strip("\r\n").lstrip("\ufeff").removesuffix("\x1a")
        if len(line) > longest or (4 * len(line) > longest and len(line.encode(errors="surrogateescape")) > longest):
            message = f"{name}, line {number} is over {longest >> 20} MB long."
            raise UserError("line-too-long", message, "Put one example on each line.")
        if "\0" in line:
            raise UserError(
                "bad-encoding", f"{name}, line {number} is not text: it holds a zero byte.", "Save it as UTF-8."
            )
        yield number, line


def _decoded(lines: NumberedLines, name: str, encoding: str | None, notify: Notify | None) -> Iterator[str]:
    ahead, size, in_a_row = [], 0, 0
    for number, line in lines:
        ahead.append((number, line))
        in_a_row = in_a_row + (not line.isascii()) if is_text(line) else 0
        if (size := size + len(line) + 1) > 4 * _HEAD_BYTES or in_a_row == _LINES_TO_TRUST:
            break
    beyond = [line for _, line in ahead if not line.isascii()]
    # Mostly UTF-8 is UTF-8 with damage, which no other encoding would mend.
    is_utf8 = sum(map(is_text, beyond)) >= len(beyond) / 2 or not (encoding or notify)
    if not is_utf8 and not encoding and notify:
        sample = "\n".join(beyond).encode(errors="surrogateescape")
        end = sample.find(b"\n", _HEAD_BYTES)
        encoding = guess_charset(sample if end < 0 else sample[:end], f"{name}, line {ahead[0][0]}")
        message = (
            f"{name} is read as {NAMES[encoding]}: line {ahead[0][0]} is {_redecoded(beyond[0], encoding)[:60]!r}."
        )
        notify(Finding("encoding-guessed", "repaired", message, "If that looks wrong, give --encoding."))
    for number, line in chain(ahead, lines):
        try:
            text = line if is_utf8 or line.isascii() else _redecoded(line, encoding or "")
            text.encode()
            if encoding == WESTERN and text != line and is_text(line):
                raise UnicodeError  # a line of UTF-8 among the others, which would only be garbled
        except UnicodeError:
            kind = "UTF-8" if is_utf8 else encoding
            fix = 'Correct that line, or save the file as UTF-8 (in Excel: "CSV UTF-8").'
            raise UserError("bad-encoding", f"{name}, line {number} is not {kind} text.", fix) from None
        yield text


def _redecoded(line: str, encoding: str) -> str:
    return line.encode(errors="surrogateescape").decode(encoding)
