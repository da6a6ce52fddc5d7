"""Which columns of a table hold the source, the targets and the features: by the flags, the names or the contents."""

from dataclasses import dataclass, field, replace

from seqsmith.data.readers.contents import LANGUAGE, Kind
from seqsmith.data.readers.header import USUAL_PAIRS, plain_name
from seqsmith.data.readers.layout import Layout
from seqsmith.data.readers.templates import Template
from seqsmith.findings import UserError, counted
from seqsmith.settings.schema import Columns

# Beside an instruction. Records often leave the key out where it would be empty.
OPTIONAL_INPUTS = ("input", "context")
_ANSWERS = ("output", "response", "answer", "completion", "target")
_BESIDE_A_CHAT = ("system", "prompt", "instruction", "tools", "source")


@dataclass(frozen=True)
class Selection:
    source: int
    targets: list[int]
    features: int | None = None
    is_chat: bool = False  # the source's own answers are the targets
    template: Template | None = None
    fields: dict[str, int] = field(default_factory=dict)  # the template's columns
    tags: tuple[str, ...] = ()  # further features, for every row
    tag_column: int | None = None
    by_contents: bool = False

    @property
    def used(self) -> set[int | None]:
        return {self.source, self.features, *self.targets, *self.fields.values()}


def select(layout: Layout, columns: Columns) -> Selection:
    """Find the columns that were asked for, and work out those that were not."""
    if not (columns.source or columns.template):
        columns = _with_instruction(layout, columns)
    features = layout.require(columns.features, "--features") if columns.features else None
    given = select_source(layout, columns)
    targets = [index for column in columns.target for index in _references(layout, column)]
    given = replace(given, targets=targets, features=features)
    chosen = given if given.source >= 0 and targets else _complete(layout, given)
    if chosen.source in chosen.targets or chosen.features in (chosen.source, *chosen.targets):
        message = f"One column of {layout.table} was given two roles."
        raise UserError("missing-column", message, "Give --source, --target and --features different columns.")
    return chosen


def select_source(layout: Layout, columns: Columns) -> Selection:
    """The source is -1 if none was asked for."""
    if not columns.template:
        return Selection(layout.require(columns.source, "--source") if columns.source else -1, [])
    if columns.source:
        raise UserError("bad-setting", "--source and --template both give the input.", "Give only one.")
    template = Template(columns.template)
    is_absent = {name for name in OPTIONAL_INPUTS if "instruction" in template.columns and layout.find(name) is None}
    fields = {name: layout.require(name, "--template") for name in template.columns if name not in is_absent}
    return Selection(next(iter(fields.values())), [], template=template, fields=fields)


def _with_instruction(layout: Layout, columns: Columns) -> Columns:
    def present(names: tuple[str, ...]) -> list[str]:
        return [name for name in names if layout.named and layout.find(name) is not None]

    targets = columns.target or present(_ANSWERS)[:1]
    taken = {layout.find(name) for name in (*targets, columns.features) if name}
    inputs = [name for name in present(OPTIONAL_INPUTS) if layout.find(name) not in taken]
    if not (present(("instruction",)) and targets) or layout.find("instruction") in taken:
        return columns
    if not inputs and (not layout.keyed or present(OPTIONAL_INPUTS) or (len(layout.names) > 2 and columns.target)):
        return columns.model_copy(update={"source": "instruction", "target": targets})
    template = f"{{instruction}}\\n{{{(inputs or OPTIONAL_INPUTS)[0]}}}"
    return columns.model_copy(update={"template": template, "target": targets})


def _references(layout: Layout, column: str) -> list[int]:
    several = layout.find_references(column) if layout.find(column) is None else []
    return several or [layout.require(column, "--target")]


def _complete(layout: Layout, given: Selection) -> Selection:
    if layout.named and (usual := _usual_pair(layout, given)):
        return usual
    free = [index for index, name in enumerate(layout.names) if name and index not in given.used]
    if not given.targets and not given.template and (chat := _chat(layout, given, free)):
        return chat
    needed = (given.source < 0) + (not given.targets)
    if len(free) < needed:
        message = f"{layout.table} has {counted(len(layout.names), 'column')}, too few for a pair."
        fix = "Separate source and target with a tab, name the --delimiter, or give two line-aligned files."
        if layout.table.endswith((".yaml", ".yml")):
            fix = f"If it holds settings, give it as --config {layout.table}."
        raise UserError("missing-column", message, fix)
    picked = (_pick_named if layout.named else _pick_unnamed)(layout, given, free, needed)
    source, targets = picked[0] if given.source < 0 else given.source, given.targets or [picked[-1]]
    # Tags before the target are read on the way to it. Those after it are only offered: see `choices.py`.
    tags = [index for index in free if layout.kinds[index] == Kind.TAGS and index not in picked and index < targets[0]]
    features = tags[0] if given.features is None and len(tags) == 1 and needed == 2 else given.features
    return replace(given, source=source, targets=targets, features=features, by_contents=len(free) > needed)


def _usual_pair(layout: Layout, given: Selection) -> Selection | None:
    for names in (*layout.usual_pairs, *USUAL_PAIRS):
        first, seconds = layout.find(names[0]), layout.find_references(names[1])
        if first is None or not seconds or given.features in (first, *seconds) or first in given.targets:
            continue
        if given.source in (-1, first) and (not given.targets or seconds[0] in given.targets):
            targets = given.targets or _references(layout, names[1])
            return replace(given, source=layout.require(names[0], "--source"), targets=targets)
    return None


def _chat(layout: Layout, given: Selection, free: list[int]) -> Selection | None:
    """A column of conversations holds its own targets, unless another column is plainly the target."""
    conversations = [index for index in (free if given.source < 0 else [given.source]) if index in layout.list_columns]
    texts = [index for index in free if index not in conversations and layout.kinds[index] in LANGUAGE]
    if len(conversations) > 1 and all(layout.kinds[index] == Kind.CHATS for index in conversations):
        raise _unclear(layout, f"Name the chats to learn from, as in --source {layout.typed(conversations[0])}.")
    if len(conversations) != 1:
        return None
    chat = replace(given, source=conversations[0], is_chat=True, by_contents=True)
    if layout.kinds[chat.source] != Kind.CHATS:
        others = [index for index in free if index != chat.source and not layout.is_named_id(index)]
        return None if texts or len(others) == 1 else chat
    names = {index: plain_name(layout.names[index]).rpartition(".")[2] for index in free}
    if any(name in {target for _, target in USUAL_PAIRS} for name in names.values()):
        return None
    if (others := [index for index in texts if names[index] not in _BESIDE_A_CHAT]) and given.source < 0:
        source, target = layout.typed(chat.source), layout.typed(others[0])
        fix = f"To learn its answers, give --source {source}. To learn {target} instead, also give --target {target}."
        raise _unclear(layout, fix)
    return chat


def _pick_named(layout: Layout, given: Selection, free: list[int], needed: int) -> list[int]:
    others = [index for index in free if not layout.is_named_id(index)]
    language = [index for index in others if layout.kinds[index] in LANGUAGE]
    # A column of text that is named id may be Indonesian.
    for chosen in (others, language, [index for index in free if layout.kinds[index] not in (Kind.IDS, Kind.NOTHING)]):
        if len(chosen) == needed:
            return chosen
    raise _unclear(layout, _example(layout, language, given))


def _pick_unnamed(layout: Layout, given: Selection, free: list[int], needed: int) -> list[int]:
    """The first that hold language, or else the first that hold anything but ids."""
    if layout.kinds[:3] == [Kind.TEXT, Kind.LABELS, Kind.TEXT] and 2 not in layout.like_the_first:
        return free[:needed]  # a text, its class and a note
    ranks = dict.fromkeys(LANGUAGE, 0) | {Kind.IDS: 2, Kind.NOTHING: 3}
    picked = sorted(sorted(free, key=lambda index: ranks.get(layout.kinds[index], 1))[:needed])
    phones = [index for index in free if layout.kinds[index] == Kind.PHONES]
    if needed == 2 and phones and not set(phones) & set(picked) and picked[1] not in layout.like_the_first:
        raise _unclear(layout, _example(layout, [*picked, *phones], given))
    return picked


def _example(layout: Layout, language: list[int], given: Selection) -> str:
    if given.source >= 0 or given.targets:
        role = "source" if given.targets else "target"
        return f"Name the {role} with --{role}" + (
            f", as in --{role} {layout.typed(language[0])}." if language else "."
        )
    if len(language) < 2:
        return "Name them with --source and --target."
    target = next((index for index in language[1:] if layout.kinds[index] == Kind.PHONES), language[1])
    return f"Name them, as in --source {layout.typed(language[0])} --target {layout.typed(target)}."


def _unclear(layout: Layout, fix: str) -> UserError:
    columns = layout.described(range(len(layout.names)))
    return UserError("missing-column", f"Cannot tell which columns of {layout.table} to use: {columns}.", fix)
