"""Which columns of a table hold the source, the targets and the features."""

from dataclasses import dataclass

from seqsmith.data.readers.header import ID_NAMES, USUAL_PAIRS, plain_name
from seqsmith.data.readers.layout import KnownColumns, Layout
from seqsmith.findings import UserError, counted
from seqsmith.settings.schema import Columns


@dataclass(frozen=True)
class Selection:
    source: int
    targets: list[int]
    features: int | None


def select(layout: Layout, columns: Columns) -> Selection:
    """Find the columns that were asked for, and work out those that were not."""
    features = layout.require(columns.features, "--features") if columns.features else None
    source = layout.require(columns.source, "--source") if columns.source else None
    targets = [index for column in columns.target for index in _references(layout, column)]
    if source is None or not targets:
        source, targets = _complete(layout, source, targets, features)
    if source in targets or features in (source, *targets):
        message = f"One column of {layout.table} was given two roles."
        raise UserError("missing-column", message, "Give --source, --target and --features different columns.")
    return Selection(source, targets, features)


def _references(layout: Layout, column: str) -> list[int]:
    several = layout.find_references(column) if layout.find(column) is None else []
    return several or [layout.require(column, "--target")]


def _complete(layout: Layout, source: int | None, targets: list[int], features: int | None) -> tuple[int, list[int]]:
    taken = {source, features, *targets, *layout.idle}
    free = [index for index, name in enumerate(layout.names) if name and index not in taken]
    for names in USUAL_PAIRS if layout.named else ():
        first, seconds = layout.find(names[0]), layout.find_references(names[1])
        if first is None or not seconds or features in (first, *seconds):
            continue
        if source in (None, first) and first not in targets and (not targets or seconds[0] in targets):
            return layout.require(names[0], "--source"), targets or _references(layout, names[1])
    needed = (source is None) + (not targets)
    if len(free) < needed:
        message = f"{layout.table} has {counted(len(layout.names), 'column')}, too few for a pair."
        fix = "Separate source and target with a tab, name the --delimiter, or give two line-aligned files."
        if layout.table.endswith((".yaml", ".yml")):
            fix = f"If it holds settings, give it as --config {layout.table}."
        raise UserError("missing-column", message, fix)
    if layout.named and len(free) > needed:
        free = [index for index in free if plain_name(layout.names[index]) not in ID_NAMES]
    if layout.named and len(free) != needed:
        message = f"Cannot tell which columns of {layout.table} to use: {layout.listing}."
        raise UserError("missing-column", message, "Name them with --source and --target.")
    return free[0] if source is None else source, targets or [free[needed - 1]]


def select_like(layout: Layout, columns: Columns, known: KnownColumns) -> Selection:
    """Like `select`, but what was not asked for follows the training table."""
    if not known.source or len(layout.names) == 1:
        return select(layout, columns)
    source = columns.source or _counterpart(layout, known, known.source, "source")
    targets = columns.target or [_counterpart(layout, known, name, "target") for name in known.target]
    present = [name for name in dict.fromkeys(targets) if layout.find_references(name)]
    features = columns.features or (known.features and _counterpart(layout, known, known.features, "features"))
    if known.features and not columns.features and layout.find(features or "") is None:
        raise no_features(layout.table)
    if layout.named and not (columns.source or columns.target) and not present and layout.find(source) is None:
        usual = any(None not in map(layout.find, names) for names in USUAL_PAIRS)
        if usual:
            return select(layout, Columns(features=features))
    return select(layout, Columns(source=source, target=columns.target or present or targets, features=features))


def select_inputs(layout: Layout, columns: Columns, known: KnownColumns, id_index: int | None) -> Selection:
    """The source and features of a table like the training table, in which the targets may be left out."""
    others = [index for index in range(len(layout.names)) if index != id_index]
    if id_index is not None and len(others) == 1 and not (columns.source or columns.features or known.features):
        return Selection(others[0], [], None)
    without_targets = [name for name in known.names if name not in known.target]
    inputs = [name for name in known.names if name in (known.source, known.features)]
    for names in (without_targets, inputs) if not layout.named else ():
        if len(layout.names) == len(names):
            known = known.model_copy(update={"names": names, "target": []})
            break
    if len(layout.names) == 1 or not known.source:
        source = columns.source or ("source" if "source" in layout.names else "1")
    else:
        source = columns.source or _counterpart(layout, known, known.source, "source")
    features = columns.features or (known.features and _counterpart(layout, known, known.features, "features"))
    if known.features and not columns.features and (len(layout.names) == 1 or layout.find(features or "") is None):
        raise no_features(layout.table)
    return Selection(
        layout.require(source, "--source"), [], layout.require(features, "--features") if features else None
    )


def _counterpart(layout: Layout, known: KnownColumns, column: str, role: str) -> str:
    """The name or number, in `layout`, of a column of the training table."""
    if layout.named and not column.isdecimal() and layout.find(column) is not None:
        return column
    if layout.named and layout.find(role) is not None:
        return role
    if layout.named and not column.isdecimal():
        return column  # missing, and said so by name
    used = [name for name in known.names if name in (known.source, known.features, *known.target)]
    names = used if len(layout.names) == len(used) else known.names
    return str(names.index(column) + 1)


def no_features(
    name: str, fix: str = "Follow each source with a tab and its tags, such as V;PST; --features only names a column."
) -> UserError:
    return UserError("missing-features", f"This run was trained with features, but {name} has none.", fix)
