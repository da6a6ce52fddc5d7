"""The tables in a folder, which are read as one set."""

import re
from pathlib import Path

from seqsmith.data.readers.aligned import in_asked_order, side_name
from seqsmith.data.readers.formats.registry import declared_format
from seqsmith.data.readers.lines import name_of
from seqsmith.data.readers.tables import open_table
from seqsmith.findings import Finding, Notify, UserError, warning
from seqsmith.settings.schema import Columns

_SPLITS = {
    "train": "train(ing)?|학습|훈련",
    "valid": "(news)?dev|val|valid|validation|eval|검증",
    "test": "(news|dev)?test|testing|tst|평가|테스트",
}
_NOT_DATA = re.compile(
    r"(?i)[.~].*|__macosx|(readme|licen[cs]e)(\.(md|txt|rst))?|(dataset_info|state)\.json|thumbs\.db|desktop\.ini"
    r"|.*\.\w+-\w+\.(ids|xml)"  # what OPUS puts beside a corpus
)
_SIDE = re.compile(r"(?!txt|xml|log|bin|idx|pdf|md|py|sh)[a-z]{2,3}([-_][A-Za-z]+)?|source|target|input|output")


def sides_in(folder: Path, columns: Columns, notify: Notify) -> list[Path]:
    """The two line-aligned files of a folder that holds no table, such as corpus.de and corpus.en."""
    files = _data_files(folder)
    sides = [file for file in files if _SIDE.fullmatch(side_name(file))]
    stems = {file: file.with_name(file.name.removesuffix(".gz")).with_suffix("") for file in sides}
    if len(set(stems.values())) == len(sides) or any(is_table(file, columns) for file in files):
        return []
    _refuse_mixed_splits(folder, sides, apart=False)
    if len(sides) > 2:
        message = f"{name_of(folder)} holds {len(sides)} files of lines, and no table."
        first = [name_of(file) for file in sides if list(stems.values()).count(stems[file]) > 1][:2]
        raise UserError("two-tables", message, f"Name the two sides, as in: {' '.join(first)}")
    sides = in_asked_order(sides, columns)
    if not (columns.source or columns.target):
        message = f"{name_of(sides[0])} is taken as the sources, and {name_of(sides[1])} as the targets."
        notify(
            Finding("columns-chosen", "repaired", message, f"For the other way, give --source {side_name(sides[1])}.")
        )
    return sides


def tables_in(folder: Path, columns: Columns, notify: Notify, *, or_lines: bool = False) -> list[Path]:
    """With `or_lines`, a folder that holds no table gives its .txt files."""
    files = _data_files(folder)
    tables = [file for file in files if is_table(file, columns)] or (files if len(files) == 1 else [])
    tables = tables or [file for file in files if or_lines and side_name(file) == "txt"]
    if not tables:
        fix = "Name one table, or two line-aligned files. For fairseq's binary data, use `seqsmith fairseq train`."
        raise UserError("no-data", f"The folder {name_of(folder)} holds no table.", fix)
    _refuse_mixed_splits(folder, tables, apart=True)
    if others := sorted(file.name for file in set(files) - set(tables)):
        message = f"Not read, for being no table: {', '.join(others[:5])}{' and more' * (len(others) > 5)}."
        notify(warning("files-skipped", message))
    return tables


def _data_files(folder: Path) -> list[Path]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return [path for path in paths if not any(map(_NOT_DATA.fullmatch, path.relative_to(folder).parts))]


def _refuse_mixed_splits(folder: Path, files: list[Path], *, apart: bool) -> None:
    """Tables stand `apart`; files of lines come two at a time."""
    splits: dict[str | None, list[Path]] = {}
    for file in files:
        splits.setdefault(_split_of(file.relative_to(folder)), []).append(file)
    if len(splits) > 1 and splits.keys() - {None, "train"}:
        named = {split: " ".join(map(name_of, each[: 1 if apart else 2])) for split, each in splits.items()}
        firsts = ", ".join(str(each[0].relative_to(folder)) for each in splits.values())
        message = f"{name_of(folder)} mixes splits: {firsts}."
        flags = "".join(f" --{split} {named[split]}" for split in ("valid", "test") if split in named)
        raise UserError(
            "two-tables", message, f"Name them apart, as in: {named.get('train') or named.get(None, 'TRAIN')}{flags}"
        )


def is_table(file: Path, columns: Columns) -> bool:
    try:
        return bool(declared_format(file)) or open_table(file, columns, lambda _: None).format != "lines"
    except UserError:
        return False


def _split_of(path: Path) -> str | None:
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", path.as_posix()).lower()
    for split, words in reversed(_SPLITS.items()):
        if re.search(rf"(?<![a-z])({words})(set|data)?(?![a-z])", text):
            return split
    return None
