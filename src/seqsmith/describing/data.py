"""Which rows a run learned from, and which it was validated on."""

import re
from collections.abc import Iterator
from pathlib import PureWindowsPath

from seqsmith.describing.wording import Runs, listed, span
from seqsmith.findings import counted
from seqsmith.models.family import StoredRun
from seqsmith.settings.values import joined_files


def data_sentences(runs: Runs, *, folded: bool = False) -> Iterator[str]:
    """If `folded`, each of the runs held out other rows."""
    run = runs[0]
    record = run.training
    sizes = {
        use: span((getattr(each.training.rows, split) for each in runs), "row")
        for split, use in (("train", "training"), ("valid", "validation"), ("test", "testing"))
    }
    splits = listed(f"{size} for {use}" for use, size in sizes.items() if size)
    yield f"The data came from {_origins(run)}."
    yield f"{'Each model had' if len(runs) > 1 else 'There were'} {splits}."
    for reason, count in record.rows.dropped.items():
        yield f"{counted(count, 'row')} {'were left out, each' if count > 1 else 'was left out'} because {reason}."
    if record.rows.valid:
        yield _validation_rows(run, folded=folded)
    if record.data["test"] and record.data["test"] == record.data["valid"]:
        yield "The test rows were the same as the validation rows."
    yield from _shaping(run)


def _origins(run: StoredRun) -> str:
    # A Windows path splits at either slash, and the run may come from either system.
    given = (*run.settings.data, *run.settings.mix)
    names = [PureWindowsPath(file).name for each in given for file in joined_files(each)]
    # Rows from Python leave no name in the settings, but their set gets a number.
    sets = {*run.record.sets, *run.known.tags}
    numbered = {name for name in sets if re.fullmatch(r"set-\d+", name)} - {name.partition(".")[0] for name in names}
    return listed([*names, "data passed from Python" * bool(numbered or not names)])


def _validation_rows(run: StoredRun, *, folded: bool) -> str:
    settings = run.settings
    if run.record.data["valid"]:
        rest = ", and held out from any data set that had none" * settings.tag_by_file
        return f"The validation rows were given separately{rest}."
    group = "conversation" if run.known.speakers else "source"
    if settings.group_by:
        group = f"value in the column {settings.group_by}"
    how = "differently for each model" if folded else "independently of the seed"
    return f"The validation rows were held out by a hash, {how}, and rows with the same {group} stayed together."


def _shaping(run: StoredRun) -> Iterator[str]:
    settings, columns = run.settings, run.known
    if columns.features:
        yield f"Each source came with its features, from the column {columns.features}."
    if columns.tags:
        yield f"Each source was tagged with the name of its data set ({listed(columns.tags, 'or')})."
    if settings.weights:
        yield f"The data sets were sampled in the ratio {':'.join(f'{each:g}' for each in settings.weights)}."
    if settings.both_directions:
        yield "Each pair was also used from target to source, with a tag, and the numbers of rows count both ways."
    if settings.template:
        yield f"Each source was put together by the template {settings.template!r}."
    if settings.prefix:
        yield f"The prefix {settings.prefix!r} stood before each source."
    if settings.truncate:
        yield f"Any source that was too long lost its {'start' if settings.truncate == 'left' else 'end'}."
