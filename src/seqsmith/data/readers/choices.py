"""Tell the user which columns were chosen without a flag, and which were left."""

from collections.abc import Iterator

from seqsmith.data.readers.columns import Selection
from seqsmith.data.readers.contents import Kind
from seqsmith.data.readers.header import FEATURE_NAMES, plain_name
from seqsmith.data.readers.layout import Layout
from seqsmith.findings import Finding, warning
from seqsmith.settings.schema import Columns

_MOST_NAMED = 10


def choice_notices(layout: Layout, chosen: Selection, given: Columns) -> Iterator[Finding]:
    unused = [at for at, kind in enumerate(layout.kinds) if at not in chosen.used and kind != Kind.NOTHING]
    has_source = bool(given.source or given.template)
    tags = _tags_to_offer(layout, chosen, unused) if not given.target or layout.named else None
    # A format's own pair is no choice of ours.
    tags = None if layout.usual_pairs and not has_source else tags
    left_something = chosen.by_contents or any(not layout.is_named_id(at) for at in unused)
    is_inferred = (
        chosen.is_chat
        or (chosen.template and not given.template)
        or (chosen.features is not None and not given.features)
    )
    if is_inferred or (left_something and set(unused) - {tags} and not (has_source and given.target)):
        source = layout.described(list(chosen.fields.values()) or [chosen.source])
        features = "" if chosen.features is None else f", the features are {layout.described([chosen.features])}"
        target = "each answer in it" if chosen.is_chat else layout.described(chosen.targets)
        left = f" Not used: {layout.described(unused[:_MOST_NAMED])}." if unused else ""
        message = f"In {layout.table}, the source is column {source}{features}, and the target is {target}.{left}"
        yield Finding("columns-chosen", "repaired", message, "--source and --target choose other columns.")
    if tags is not None:
        message = f"Column {layout.names[tags]} of {layout.table} holds tags, and is not used."
        yield warning("unused-column", message, f"If the target depends on them, add --features {layout.typed(tags)}.")


def _tags_to_offer(layout: Layout, chosen: Selection, unused: list[int]) -> int | None:
    """Tags after the target are not taken unasked, since released scripts predict without them."""
    if chosen.features is not None or chosen.is_chat:
        return None
    named = [at for at in unused if plain_name(layout.names[at]) in FEATURE_NAMES]
    named = [at for at in named if layout.kinds[at] not in (Kind.IDS, Kind.NUMBERS)]
    return next(iter(named + [at for at in unused if layout.kinds[at] == Kind.TAGS]), None)
