"""Search for better settings than the automatic ones."""

import os
from typing import Any

from seqsmith.api.arguments import sort_arguments
from seqsmith.api.run import Run
from seqsmith.data.pairs import Data
from seqsmith.experiments.search.searching import run_search
from seqsmith.experiments.search.space import parse_space, space_texts
from seqsmith.jobs.call import Call, refuse_torchrun
from seqsmith.settings.parsing import parse
from seqsmith.settings.schema import Searching
from seqsmith.training.callbacks import Callbacks


def search(
    data: Data | None = None,
    *,
    valid: Data | None = None,
    test: Data | None = None,
    config: str | os.PathLike[str] | None = None,
    detach: bool = False,
    quiet: bool = False,
    **settings: Any,
) -> Run:
    """Takes what `train` takes, and `trials`, `space`, `storage`, `study` and `prune`. The run loads as the winner."""
    refuse_torchrun("A search")
    Callbacks(settings.pop("on_step", None), settings.pop("on_validation", None)).refuse("a search")
    options = {name: settings.pop(name) for name in Searching.model_fields if name in settings}
    searching = parse(Searching, options | {"space": space_texts(options.get("space") or ())})
    splits = {"data": data, "valid": valid, "test": test}
    base, in_memory = sort_arguments(splits, config, settings, for_another_process=detach, replan=True)
    parse_space(searching.space, base)
    return Run(run_search(Call(quiet=quiet, detach=detach), base, in_memory, searching))
