"""Bytes to lines of text: the one place that opens a user's data file."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from seqsmith.findings import UserError

STDIN = Path("-")
LONGEST_LINE = 1 << 20
_HEAD_BYTES = 1 << 16


def name_of(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


def read_lines(path: Path, *, longest: int | None = LONGEST_LINE, utf8_only: bool = False) -> Iterator[str]:
    """The lines of a file, gzipped or not, without their endings."""
    name = name_of(path)
    try:
        with ExitStack() as stack:
            text = _open_text(path, stack)
            for number, line in enumerate(iter(lambda: text.readline(longest + 2 if longest else -1), ""), 1):
                line = line.rstrip("\r\n")
                if longest and len(line) > longest:
                    message = f"{name}, line {number} is over 1 MB long."
                    raise UserError("line-too-long", message, "Put one example on each line.")
                if not line.isascii() or "\0" in line:
                    _require_text(line, f"{name}, line {number}")
                yield line
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise UserError("unreadable-file", f"{name} is a damaged gzip file.", "Copy it again.") from None
    except UnicodeError:
        raise UserError("bad-encoding", f"{name} is damaged UTF-16.", "Save it as UTF-8.") from None
    except OSError as error:
        raise UserError("unreadable-file", f"Cannot read {name}: {error.strerror}.", "Check the path.") from None


def _open_text(path: Path, stack: ExitStack) -> io.TextIOWrapper:
    raw = io.FileIO(sys.stdin.fileno(), closefd=False) if path == STDIN else io.FileIO(path)
    stream: Any = stack.enter_context(io.BufferedReader(raw, _HEAD_BYTES))
    if stream.peek(2).startswith(b"\x1f\x8b"):
        stream = stack.enter_context(io.BufferedReader(gzip.GzipFile(fileobj=stream), _HEAD_BYTES))
    head = stream.peek(_HEAD_BYTES)
    encoding = "utf-16" if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    # A stray carriage return inside a line must not end it, or aligned files drift apart.
    newline = "\r" if b"\r" in head and b"\n" not in head else "\n"
    return stack.enter_context(io.TextIOWrapper(stream, encoding, errors="surrogateescape", newline=newline))


def is_text(text: str) -> bool:
    """False for the lone surrogates that stand for undecodable bytes, or that a JSON escape can make."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _require_text(line: str, place: str) -> None:
    if "\0" in line or not is_text(line):
        fix = 'Save the file as UTF-8 text (in Excel: "CSV UTF-8").'
        raise UserError("bad-encoding", f"{place} is not UTF-8 text.", fix)
