"""Rows from Parquet files, pandas frames, Hugging Face datasets and plain Python."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from seqsmith.data.readers.lines import name_of
from seqsmith.findings import Notify, UserError, counted, warning
from seqsmith.libraries import require_extra
from seqsmith.settings.schema import Columns


def parquet_rows(path: Path, _given: Columns, _like: Columns) -> Iterator[tuple[int, Any]]:
    require_extra("parquet", "pyarrow", f"The Parquet file {path}")
    import pyarrow.parquet

    try:
        with path.open("rb") as file:
            batches = pyarrow.parquet.ParquetFile(file).iter_batches(1024)
            yield from enumerate((row for batch in batches for row in batch.to_pylist()), 1)
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise UserError("unreadable-file", f"{name_of(path)} is a damaged Parquet file.", "Copy it again.") from error


def is_frame(data: object) -> bool:
    return hasattr(data, "columns") or hasattr(data, "column_names")


def rows_of(data: Any, notify: Notify) -> Iterable[Any]:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.DataFrame):
        return _frame_rows(data, notify)
    if hasattr(data, "to_dicts") or hasattr(data, "to_pylist"):  # polars and Arrow
        return data.to_dicts() if hasattr(data, "to_dicts") else data.to_pylist()
    if isinstance(data, Mapping):
        if (rows := rows_of_columns(data)) is not None:
            return rows
        message = f"Cannot read pairs from a {type(data).__name__} of {', '.join(map(repr, list(data)[:5]))}."
        fix = 'Give one split, as in dataset["train"]; or a list of pairs or of records, even if there is only one.'
        raise UserError("not-a-table", message, fix)
    if not isinstance(data, Iterable) or isinstance(data, bytes):
        fix = "Give a file's path, a list of (source, target) pairs, a DataFrame or a Dataset."
        raise UserError("not-a-table", f"Cannot read pairs from a {type(data).__name__}.", fix)
    if isinstance(data, list | tuple) and any(map(is_frame, data[:2])):
        fix = "Give one of them as the data, and the other as valid= or in mix=[...]; or join them first."
        raise UserError("not-a-table", "The data is a list of several tables.", fix)
    if hasattr(data, "with_format"):
        data = data.with_format(None)
    return map(_plain, data)


def rows_of_columns(table: Mapping[Any, Any]) -> list[dict[Any, Any]] | None:
    """For a table that is stored by column: lists of texts, or as pandas has it, mappings from each row's number."""
    columns = [
        list(each.values()) if isinstance(each, dict) and all(str(key).isdecimal() for key in each) else each
        for each in table.values()
    ]
    if len(columns) < 2 or not all(
        isinstance(each, list | tuple) and len(each) == len(columns[0]) > 0 for each in columns
    ):
        return None
    if any(isinstance(each[0], dict | list | tuple) for each in columns):
        return None
    return [dict(zip(table, row, strict=True)) for row in zip(*columns, strict=True)]


def _frame_rows(frame: Any, notify: Notify) -> Iterator[Any]:
    missing = frame.isna()
    if count := int(missing.any(axis=1).sum()):
        rows = counted(count, "row")
        message = f"The DataFrame has missing cells in {rows}, as pandas makes of words like null and nan."
        fix = "Read it with keep_default_na=False and dtype=str, or give the file itself."
        notify(warning("missing-cells", message, fix))
    names = None if all(isinstance(name, int) for name in frame.columns) else list(map(str, frame.columns))
    for row in frame.astype(object).mask(missing, None).itertuples(index=False, name=None):
        cells = list(map(_plain, row))
        yield dict(zip(names, cells, strict=True)) if names else cells


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value
