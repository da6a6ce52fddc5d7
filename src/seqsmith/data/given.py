"""Sort the data that a command was given, by name or as rows, into data sets."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from seqsmith.data.pairs import Data, as_files
from seqsmith.data.readers.archives import archive_of
from seqsmith.data.readers.folders import is_table
from seqsmith.findings import UserError
from seqsmith.settings.schema import Columns, Files, PairSettings
from seqsmith.settings.values import joined_files

# Those of data, mix, valid and test that hold rows, where the settings can only hold names.
InMemory = dict[str, Any]


def names_and_rows(given: Mapping[str, Any]) -> tuple[dict[str, list[str]], InMemory]:
    """From Python's arguments. Each item of `mix` is a set; so is each of `valid` and `test`, if those are names."""
    names, rows = dict[str, list[str]](), InMemory()
    for split, data in given.items():
        if data is None:
            continue
        is_list = isinstance(data, list | tuple)
        if split == "mix":
            data = list(data) if is_list else [data]
            files = [",".join(map(str, as_files(each) or [])) for each in data]
        elif split != "data" and is_list and all(isinstance(each, str | os.PathLike) for each in data):
            files = [str(file) for each in data for file in as_files(each) or []]
        else:
            files = list(map(str, as_files(data) or ())) or [""]
        names[split] = files if all(files) else []
        if not all(files) or (not files and split != "mix"):
            rows[split] = data
    return names, rows


def training_sets(files: Files, in_memory: InMemory) -> list[Data]:
    first = [in_memory["data"]] if "data" in in_memory else [files.data] if files.data else []
    others = [joined_files(each) if isinstance(each, str) else each for each in in_memory.get("mix", files.mix)]
    if not first and not others:
        fix = "Give a table or two line-aligned files, as in `seqsmith train pairs.tsv`."
        if taken := [name for name in ("valid", "test") if len(getattr(files, name)) == 2]:
            fix = f"--{taken[0]} took both names after it: put the training data first."
        raise UserError("no-data", "No training data was given.", fix)
    return first + others


def held_out_sets(split: str, settings: PairSettings, in_memory: InMemory, *, several: bool) -> list[Data]:
    """Two names are two aligned files, unless the run has `several` sets and each name could be one."""
    if split in in_memory:
        return [in_memory[split]]
    names: list[str] = getattr(settings, split)
    sets: list[Data] = list(map(joined_files, names))
    if len(names) < 2 or (several and (len(names) > 2 or all(_is_a_set(name, settings) for name in names))):
        return sets
    return [names]


def _is_a_set(name: str, columns: Columns) -> bool:
    is_folder = os.path.isdir(name) or archive_of(Path(name)) == Path(name)  # noqa: PTH112 (pathlib raises on odd names)
    return is_folder or len(joined_files(name)) > 1 or (os.path.isfile(name) and is_table(Path(name), columns))  # noqa: PTH113
