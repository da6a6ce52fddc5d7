"""The tags that seqsmith itself gave a run's data sets, and how a later input gets one."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from seqsmith.data.pairs import split_features
from seqsmith.data.readers.columns import Selection
from seqsmith.data.readers.known import KnownColumns
from seqsmith.data.readers.layout import Layout
from seqsmith.data.readers.tables import Table
from seqsmith.findings import Finding, Notify
from seqsmith.settings.schema import Columns


def split_own_tags(columns: Columns, known: KnownColumns | None) -> tuple[Columns, tuple[str, ...]]:
    """For a tagged run, --features may give a data set's tag, beside a column or in place of one."""
    given = split_features(columns.features or "")
    tags = tuple(tag for tag in given if known and tag in known.own_tags)
    column = " ".join(each for each in given if each not in tags) or None
    return (columns.model_copy(update={"features": column}), tags) if tags else (columns, ())


def with_own_tags(
    chosen: Selection, table: Table, layout: Layout, known: KnownColumns, given: tuple[str, ...], notify: Notify
) -> Selection:
    """For a tagged run: the tags that were `given`, those in a column, or else the one in the file's name."""
    if not known.own_tags:
        return chosen
    rows = [row for number, row in table.peek() if number > layout.header_at]

    def tags_in(index: int | None) -> set[str]:
        return set() if index is None else {tag for row in rows for tag in split_features(layout.text_at(row, index))}

    unused = (at for at in range(len(layout.names)) if at not in chosen.used)
    column = next((at for at in unused if (tags := tags_in(at)) and tags <= set(known.own_tags)), None)
    if set(known.tags).isdisjoint({*given, *tags_in(column), *tags_in(chosen.features)}):
        given += tag_in_name(table.name, known, notify)
    return replace(chosen, tags=given, tag_column=column)


def tag_in_name(name: str, known: KnownColumns, notify: Notify) -> tuple[str, ...]:
    if not (tag := closest_name(name, known.tags)):
        return ()
    notify(Finding("tag-guessed", "repaired", f"By its name, {name} gets the tag {tag}.", "--features gives another."))
    return (tag,)


def closest_name(file: str, names: Sequence[str]) -> str | None:
    """The one data set that shares most words with a file's name, as german-train does with german-dev."""

    def words(text: str) -> set[str]:
        return set(re.findall(r"[^\W_]+", text.lower()))

    own = words(" ".join(part for each in file.split(" and ") for part in PurePath(each).parts[-2:]))
    shared = {name: len(own & words(name) - {"train"}) for name in names}
    best = [name for name, count in shared.items() if count == max(shared.values()) > 0]
    return best[0] if len(best) == 1 else None
