"""Choose the columns of a later table, such as a test set, by those that the run was trained on."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from seqsmith.data.readers.columns import Selection, select, select_source
from seqsmith.data.readers.contents import LANGUAGE, Kind
from seqsmith.data.readers.header import USUAL_PAIRS
from seqsmith.data.readers.known import KnownColumns, no_features
from seqsmith.data.readers.layout import Layout
from seqsmith.data.readers.templates import Template
from seqsmith.findings import UserError
from seqsmith.settings.schema import Columns


def select_like(layout: Layout, columns: Columns, known: KnownColumns) -> Selection:
    """Like `select`, but what was not asked for follows the training table."""
    if not known.source or len(layout.names) == 1:
        return select(layout, columns)
    source, features = _source(layout, columns, known), _features(layout, columns, known)
    targets = columns.target or [_counterpart(layout, known, name, "target") for name in known.target]
    if features and not columns.target and layout.find(features) in set(map(layout.find, targets)) - {None}:
        if len(layout.names) < 3:
            message = f"{layout.table} has inputs and tags, but no answers."
            raise UserError("missing-column", message, "Add a column of answers, or give it to `seqsmith predict`.")
        return select(layout, Columns(**source, features=features))  # the tags and the answers have changed places
    present = [name for name in dict.fromkeys(targets) if layout.find_references(name)]
    wanted = Columns(**source, target=columns.target or present or targets, features=features)
    if columns.source or columns.template or columns.target:
        return select(layout, wanted)
    is_elsewhere = layout.named and not present and layout.find(wanted.source or "") is None
    is_usual = any(None not in map(layout.find, names) for names in USUAL_PAIRS) or Kind.CHATS in layout.kinds
    if is_elsewhere and (is_usual or known.speakers or known.format == "dictionary"):
        return select(layout, Columns(features=features))
    chosen = select(layout, wanted)
    return _select_anew(layout, known, features) if _is_by_chance(layout, known, chosen) else chosen


def with_source_first(known: KnownColumns) -> KnownColumns:
    """For bare pairs in Python, whatever the order of the training table's named columns."""
    if not known.source or known.source.isdecimal() or known.features:
        return known
    return known.model_copy(
        update={"names": [known.source, *known.target[:1]], "target": known.target[:1], "kinds": []}
    )


def select_inputs(
    layout: Layout, columns: Columns, known: KnownColumns, id_index: int | None, taken: Collection[int]
) -> Selection:
    """The source and features of a table like the training table, in which the targets may be left out.

    The columns that are `taken` have another use.
    """
    others = [index for index in range(len(layout.names)) if index != id_index]
    is_asked = columns.source or columns.template
    if id_index is not None and len(others) == 1 and not (is_asked or columns.features or known.features):
        return Selection(others[0], [], is_chat=bool(known.speakers))
    without_targets = [name for name in known.names if name not in known.target]
    inputs = [name for name in known.names if name in (known.source, known.features)]
    for names in (without_targets, inputs) if not layout.named else ():
        if len(layout.names) == len(names):
            kinds = [kind for name, kind in zip(known.names, known.kinds, strict=False) if name in names]
            known = known.model_copy(update={"names": names, "kinds": kinds, "target": []})
            break
    if (len(layout.names) == 1 or not known.source) and not is_asked:
        source: dict[str, Any] = {"source": "source" if "source" in layout.names else "1"}
    else:
        source = _source(layout, columns, known)
    features = _features(layout, columns, known)
    chosen = select_source(layout, Columns(**source))
    chosen = replace(chosen, features=layout.require(features, "--features") if features else None)
    if not is_asked and (chosen.source in taken or _is_by_chance(layout, known, chosen)):
        chosen = replace(chosen, source=_likely_source(layout, {chosen.features, *taken}), by_contents=True)
    elif not is_asked and not chosen.template and layout.names[chosen.source] != known.source:
        is_a_guess = not known.source and len(set(others) - set(taken)) > 1 and layout.names[chosen.source] != "source"
        chosen = replace(chosen, by_contents=is_a_guess)
        # A column that only stands in the right place, such as a gloss, yields to one named word.
        usual = _usual_sources(layout) - {chosen.features, *taken}
        if len(usual) == 1 and chosen.source not in usual:
            chosen = replace(chosen, source=usual.pop(), by_contents=True)
    return replace(chosen, is_chat=bool(known.speakers))


def _source(layout: Layout, columns: Columns, known: KnownColumns) -> dict[str, Any]:
    if columns.source or columns.template:
        return {"source": columns.source, "template": columns.template}
    if known.template and layout.find(Template(known.template).columns[0]) is not None:
        return {"template": known.template}
    chats = [index for index, kind in enumerate(layout.kinds) if kind in (Kind.CHATS, Kind.TURNS)]
    if known.speakers and chats and layout.find(known.source or "") is None:
        return {"source": str(chats[0] + 1)}
    return {"source": _counterpart(layout, known, known.source or "", "source")}


def _features(layout: Layout, columns: Columns, known: KnownColumns) -> str | None:
    if columns.features and known.tags and layout.find(columns.features) is None:
        message = f"{columns.features!r} is neither a column of {layout.table} nor a tag of this run."
        raise UserError("missing-features", message, f"Its tags are {', '.join(known.tags)}.")
    if columns.features or not known.features:
        return columns.features
    column = _counterpart(layout, known, known.features, "features")
    tags = [index for index, kind in enumerate(layout.kinds) if kind == Kind.TAGS]
    if len(tags) == 1 and column.isdecimal() and _kind_in_training(known, known.features) == Kind.TAGS:
        return str(tags[0] + 1)
    if len(layout.names) == 1 or layout.find(column) is None:
        raise no_features(layout.table)
    return column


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


def _kind_in_training(known: KnownColumns, column: str | None) -> str | None:
    """Runs of the first release did not note it."""
    return dict(zip(known.names, known.kinds, strict=False)).get(column or "")


def _is_by_chance(layout: Layout, known: KnownColumns, chosen: Selection) -> bool:
    """Whether columns were matched only by their place, in a table that is plainly laid out otherwise."""
    names = {layout.names[chosen.source], *(layout.names[index] for index in chosen.targets)}
    by_name = layout.named and (known.source in names or "source" in names)
    if by_name or chosen.template or len(layout.names) <= len(chosen.used - {None}):
        return False
    roles = zip((chosen.source, *chosen.targets), (known.source, *known.target), strict=False)
    odd = (Kind.IDS, Kind.NUMBERS, Kind.TAGS)
    if any(layout.kinds[at] in odd and _kind_in_training(known, name) not in odd for at, name in roles):
        return bool(known.kinds) or (layout.named and len(layout.names) != len(known.names))
    return layout.is_named_id(chosen.source) or bool(
        layout.named and chosen.targets and len(layout.names) != len(known.names)
    )


def _select_anew(layout: Layout, known: KnownColumns, features: str | None) -> Selection:
    chosen = select(layout, Columns(features=features))
    found, trained = layout.kinds[chosen.targets[0]], _kind_in_training(known, known.target[0])
    if (chosen.by_contents or found not in LANGUAGE) and found != trained:
        raise _unlike(layout, "Name the inputs with --source, and their answers with --target.")
    return replace(chosen, by_contents=True)


def _usual_sources(layout: Layout) -> set[int]:
    found = (layout.find(name) for name, _ in USUAL_PAIRS)
    return {at for at in found if at is not None and layout.kinds[at] == Kind.TEXT}


def _likely_source(layout: Layout, taken: Collection[int | None]) -> int:
    texts = [at for at, kind in enumerate(layout.kinds) if kind == Kind.TEXT and at not in taken]
    texts = [at for at in texts if not layout.is_named_id(at)]
    usual = sorted(_usual_sources(layout).intersection(texts))
    if len(usual) == 1 or len(texts) == 1:
        return (usual or texts)[0]
    raise _unlike(layout, "Name the inputs with --source.")


def _unlike(layout: Layout, fix: str) -> UserError:
    return UserError("missing-column", f"{layout.table} is not laid out like the training table. {layout.listing}", fix)
