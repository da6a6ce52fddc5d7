"""The tables in a folder, which are read as one set."""

import re
from pathlib import Path

from seqsmith.data.readers.formats import declared_format
from seqsmith.data.readers.tables import open_table
from seqsmith.findings import Notify, UserError, warning
from seqsmith.settings.schema import Columns

_SPLITS = {
    "train": "train(ing)?|학습|훈련",
    "valid": "(news)?dev|val|valid|validation|eval|검증",
    "test": "(news|dev)?test|testing|tst|평가|테스트",
}
_NOT_DATA = re.compile(
    r"(?i)[.~].*|__macosx|(readme|licen[cs]e)(\.(md|txt|rst))?|(dataset_info|state)\.json|thumbs\.db|desktop\.ini"
)


def tables_in(folder: Path, columns: Columns, notify: Notify) -> list[Path]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    files = [path for path in paths if not any(map(_NOT_DATA.fullmatch, path.relative_to(folder).parts))]
    tables = [file for file in files if declared_format(file) or _looks_like_a_table(file, columns)]
    if not tables:
        fix = "Name one table, or two line-aligned files. For fairseq's binary data, use `seqsmith fairseq train`."
        raise UserError("no-data", f"The folder {folder} holds no table.", fix)
    splits = {_split_of(file.relative_to(folder)): file for file in reversed(tables)}
    if len(splits) > 1 and splits.keys() - {None, "train"}:
        message = (
            f"{folder} mixes splits: {', '.join(str(file.relative_to(folder)) for file in reversed(splits.values()))}."
        )
        flags = "".join(f" --{split} {splits[split]}" for split in ("valid", "test") if split in splits)
        raise UserError(
            "two-tables", message, f"Name them apart, as in: {splits.get('train') or splits.get(None, 'TRAIN')}{flags}"
        )
    if others := sorted(file.name for file in set(files) - set(tables)):
        notify(
            warning(
                "files-skipped",
                f"Not read, for being no table: {', '.join(others[:5])}{' and more' * (len(others) > 5)}.",
            )
        )
    return tables


def _looks_like_a_table(file: Path, columns: Columns) -> bool:
    try:
        return open_table(file, columns, lambda _: None).format != "lines"
    except UserError:
        return False


def _split_of(path: Path) -> str | None:
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", path.as_posix()).lower()
    return next(
        (
            split
            for split, words in reversed(_SPLITS.items())
            if re.search(rf"(?<![a-z])({words})(set|data)?(?![a-z])", text)
        ),
        None,
    )
