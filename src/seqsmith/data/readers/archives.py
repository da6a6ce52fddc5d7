"""A zip or tar archive, as the folder that it holds."""

import lzma
import re
import shutil
import tarfile
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from seqsmith.data.readers.lines import STDIN, UNPACKED, name_of
from seqsmith.findings import UserError

_TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
# Real text shrinks to a tenth, or a fiftieth if it is all markup.
_MOST_GROWTH, _ALWAYS_ALLOWED = 200, 16 << 20
_NAMES_ARE_UTF8 = 0x800
_FAULTS = OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError


def most_unpacked_bytes(archive: Path) -> int:
    """More is no one's data, and would take time out of all proportion to the file."""
    return max(_ALWAYS_ALLOWED, _MOST_GROWTH * archive.stat().st_size)


def archive_of(path: Path) -> Path | None:
    """The archive that `path` is, or that it leads into, as data.zip/train.tsv does."""
    for each in () if path == STDIN else (path, *path.parents):
        with suppress(OSError, ValueError):
            if each.name.lower().endswith((".zip", *_TAR_SUFFIXES)) and each.is_file():
                return each
    return None


class Unpacker:
    """What it unpacks stays for as long as it does."""

    def __init__(self) -> None:
        self._folders: dict[Path, Path] = {}

    def __call__(self, path: Path) -> Path:
        if not (archive := archive_of(path)):
            return path
        if archive not in self._folders:
            self._folders[archive] = folder = Path(tempfile.mkdtemp(prefix="seqsmith-"))
            UNPACKED[folder] = archive
            weakref.finalize(self, _forget, folder)
            _unpack(archive, folder)
        return self._folders[archive] / path.relative_to(archive)


def _forget(folder: Path) -> None:
    del UNPACKED[folder]
    shutil.rmtree(folder, ignore_errors=True)


def _unpack(archive: Path, folder: Path) -> None:
    room = most_unpacked_bytes(archive)
    try:
        for name, size, content in _zip_files(archive) if archive.suffix.lower() == ".zip" else _tar_files(archive):
            if (room := room - size) < 0:
                message = f"{archive} unpacks to over {_MOST_GROWTH} times its size."
                raise UserError("file-too-large", message, "If that is right, unpack it yourself and name the folder.")
            # Neither a link nor a name can lead out of the folder.
            parts = [part for part in re.split(r"[/\\:]", name) if part.strip(". ")]
            if content and parts:
                folder.joinpath(*parts[:-1]).mkdir(parents=True, exist_ok=True)
                with content, folder.joinpath(*parts).open("wb") as file:
                    shutil.copyfileobj(content, file)
    except _FAULTS as error:
        cause = getattr(error, "strerror", None) or "it is damaged, or has a password"
        fix = "Unpack it yourself and name the folder, or copy it again."
        raise UserError("unreadable-file", f"Cannot unpack {name_of(archive)}: {cause}.", fix) from None


def _zip_files(archive: Path) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    # Korean Windows writes names in its own encoding, and they say which split a file is.
    with zipfile.ZipFile(archive) as opened:
        for member in opened.infolist():
            name = member.filename
            for encoding in () if member.flag_bits & _NAMES_ARE_UTF8 else ("cp949", "utf-8"):
                with suppress(UnicodeError):
                    name = member.filename.encode("cp437").decode(encoding)
            yield name, member.file_size, None if member.is_dir() else opened.open(member)


def _tar_files(archive: Path) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    with tarfile.open(archive, "r|*") as opened:
        for member in opened:
            yield member.name, tarfile.BLOCKSIZE + member.size, opened.extractfile(member) if member.isfile() else None
