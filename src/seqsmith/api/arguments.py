"""The arguments that `train`, `check` and `search` share."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from seqsmith.data.given import names_and_rows
from seqsmith.data.pairs import Data
from seqsmith.metrics.own import require_at_hand, with_own_metrics
from seqsmith.runs.trackers.tracking import require_trackers
from seqsmith.settings.config_file import with_config
from seqsmith.settings.schema import TrainSettings

Seeds = str | Iterable[int] | None
Sizes = str | int | Iterable[int] | None


class Repeats(NamedTuple):
    """What makes a group of one run."""

    seeds: Seeds = None
    folds: int | str | None = None
    sizes: Sizes = None


def sort_arguments(
    data: dict[str, Data | None],
    config: str | os.PathLike[str] | None,
    given: dict[str, Any],
    *,
    for_another_process: bool = False,
    replan: bool = False,
) -> tuple[TrainSettings, dict[str, Data]]:
    """The settings, which name the files among `data`, and those splits that were given as rows instead."""
    files, in_memory = names_and_rows(data | {"mix": given.get("mix")})
    settings = with_config(Path(config) if config else None, with_own_metrics(given) | files, replan=replan)
    require_at_hand(settings.metric, str(config or "The run"))
    require_trackers(settings.track)
    return settings, {name: _plain_rows(split) if for_another_process else split for name, split in in_memory.items()}


def _plain_rows(rows: Any) -> Data:
    """Neither a generator nor a user's own class of tuples can be sent to another process."""
    if not isinstance(rows, Iterator | list | tuple):
        return rows
    return [tuple(row) if isinstance(row, tuple) else row for row in rows]
