"""The tables that some data consists of: one file, those of a folder or an archive, two aligned files, or rows."""

import os
from collections.abc import Iterator
from pathlib import Path

from seqsmith.data.pairs import Data, as_files
from seqsmith.data.readers.aligned import aligned_table, in_asked_order
from seqsmith.data.readers.archives import Unpacker
from seqsmith.data.readers.folders import sides_in, tables_in
from seqsmith.data.readers.known import KnownColumns
from seqsmith.data.readers.lines import name_of
from seqsmith.data.readers.tables import Table, open_table, python_table
from seqsmith.findings import Notify
from seqsmith.settings.schema import Columns


class Collection:
    def __init__(self, data: Data, given: Columns, notify: Notify, *, of_pairs: bool = True) -> None:
        self._data, self._given, self._notify, self._unpack = data, given, notify, Unpacker()
        named = as_files(data) or []
        self.files = [self._unpack(file) for file in named]
        self.name, self.is_aligned = " and ".join(map(name_of, named)), len(named) == 2
        if len(named) == 1 and os.path.isdir(folder := self.files[0]):  # noqa: PTH112 (pathlib raises on odd names)
            sides = sides_in(folder, given, notify) if of_pairs else []
            self.files, self.is_aligned = sides or tables_in(folder, given, notify, or_lines=not of_pairs), bool(sides)
        if self.is_aligned:
            self.files = in_asked_order(self.files, given)

    def tables(self, like: KnownColumns | None, expect: str = "table") -> Iterator[Table]:
        """Each is opened when it is reached. `expect` and `like` are as for `open_table`."""
        if not self.files:
            yield python_table(self._data, self._notify)
        elif self.is_aligned:
            yield aligned_table(self.files, self._given, self._notify)
        else:
            for file in self.files:
                yield open_table(file, self._given, self._notify, expect=expect, like=like)

    def apart(self) -> list[list[Path]]:
        """Its files, as the data of each table alone. They last as long as this does."""
        return [self.files] if self.is_aligned else [[file] for file in self.files]
