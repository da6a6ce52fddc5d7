"""The pairs in one row of a table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from seqsmith.data.pairs import SYSTEM, Pair, split_features
from seqsmith.data.readers.cells import Alternatives, cell_at, cell_text, filled_width
from seqsmith.data.readers.columns import Selection
from seqsmith.data.readers.contents import Kind
from seqsmith.data.readers.layout import Layout
from seqsmith.data.readers.lines import LONGEST_LINE, is_text
from seqsmith.data.readers.turns import exchanges, turn_of, turns_of, unanswered
from seqsmith.findings import Finding, counted, warning
from seqsmith.phones import alternatives, without_empty_phones

_SEVERAL = Finding(
    "several-targets", "repaired", "has several pronunciations in one cell. Here and elsewhere, each is a right answer."
)
_EMPTY_PHONE = Finding("empty-phones", "repaired", "has a stray space among its phones. All such are dropped.")
_LIST = warning(
    "list-targets",
    "has a list as its target: each item is taken for a whole right answer.",
    "If they are the symbols of one, join them with spaces.",
)


class Malformed(Exception):
    """Its text is why a row has no pair."""


@dataclass
class RowReader:
    layout: Layout
    selection: Selection
    tidies_phones: bool
    remarks: set[Finding] = field(default_factory=set)  # on the last row; each message lacks its subject, the place

    def pairs(self, row: Any) -> list[Pair]:
        """A chat has one for each answer, and a cell of alternatives, as a source, one for each of them."""
        inputs = list(self._inputs(row))
        if self.selection.is_chat:
            pairs = [
                inputs[0].with_turns(turns)._replace(references=(text,)) for turns, text in exchanges(inputs[0].turns)
            ]
            if not pairs:
                raise Malformed("the conversation has no answer")
            return [pair._replace(group=pairs[-1].source) for pair in pairs]
        references = tuple(text for index in self.selection.targets for text in self._targets(row, index, inputs[0]))
        return [Pair(pair.source, references, pair.features, pair.turns) for pair in inputs]

    def plain_pair(self, row: Any) -> Pair | None:
        """A short cut for most rows of a large corpus: two cells of text, which `pairs` would take as they are."""
        if not (places := self._plain_places):
            return None
        if type(row) is dict and self.layout.keyed:
            source, target = row.get(self.layout.names[places[0]]), row.get(self.layout.names[places[1]])
        elif type(row) is list and not self.layout.keyed and len(row) == len(self.layout.names):
            source, target = row[places[0]], row[places[1]]
        else:
            return None
        if type(source) is str and type(target) is str and source.strip() and target.strip():
            both = source + target
            if len(both) <= LONGEST_LINE and (both.isascii() or is_text(both)):
                return Pair(source, (target,), self.selection.tags)
        return None

    @cached_property
    def _plain_places(self) -> tuple[int, int] | None:
        chosen = self.selection
        has_tags = chosen.tag_column is not None or chosen.features is not None
        if chosen.is_chat or chosen.template or has_tags or len(chosen.targets) != 1:
            return None
        places = chosen.source, chosen.targets[0]
        return None if any(self.layout.kinds[at] == Kind.PHONES for at in places) else places

    def question(self, row: Any) -> Pair:
        """The one input of a row whose target is not needed."""
        pair = next(self._inputs(row))
        return pair.with_turns(unanswered(pair.turns)) if self.selection.is_chat and pair.turns else pair

    def cells(self, row: Any) -> dict[str, Any]:
        """The row as its user wrote it, under names that a table of results can have."""
        if isinstance(row, Mapping):
            return dict(row)
        return {name: cell_at(row or [], self.layout.names, index) for index, name in enumerate(self.headings)}

    @cached_property
    def headings(self) -> list[str]:
        chosen, headings = self.selection, list[str]()
        roles = {chosen.features: "features", chosen.source: "source"} | dict.fromkeys(chosen.targets, "target")
        for index, name in enumerate(self.layout.names):
            name = (name if self.layout.named else roles.get(index)) or f"column_{index + 1}"
            headings.append(f"{name}_{index + 1}" if name in headings else name)
        return headings

    def _inputs(self, row: Any) -> Iterator[Pair]:
        names, chosen = self.layout.names, self.selection
        if not isinstance(row, Mapping if self.layout.keyed else list | tuple):
            raise Malformed("it is not shaped like the other rows")
        if not self.layout.keyed and len(row) > len(names) and filled_width(row) > len(names):
            raise Malformed(f"it has more than the table's {counted(len(names), 'cell')}")
        tags = chosen.tags
        for index in (chosen.tag_column, chosen.features):
            if index is not None:
                tags += tuple(tag for text in _texts(cell_at(row, names, index)) for tag in split_features(text))
        cell = cell_at(row, names, chosen.source)
        if chosen.template:
            texts = {name: _as_source(cell_at(row, names, index)).source for name, index in chosen.fields.items()}
            yield Pair(chosen.template.fill(dict.fromkeys(chosen.template.columns, "") | texts), (), tags)
        elif isinstance(cell, list | tuple) and not isinstance(cell, Alternatives):
            system = row.get(SYSTEM) if chosen.is_chat and isinstance(row, Mapping) else None
            yield _as_source([(SYSTEM, system), *cell] if system else cell)._replace(features=tags)
        else:
            yield from (Pair(self._tidied(text, chosen.source), (), tags) for text in _texts(cell))

    def _targets(self, row: Any, index: int, pair: Pair) -> list[str]:
        cell = cell_at(row, self.layout.names, index)
        texts = [self._tidied(text, index) for text in _texts(cell) if text.strip()]
        if len(texts) > 1 and not isinstance(cell, Alternatives):
            self.remarks.add(_LIST)
        if self.tidies_phones and self.layout.kinds[index] == Kind.PHONES:
            several = [each for text in texts for each in alternatives(text, pair.source)]
            if len(several) > len(texts):
                self.remarks.add(_SEVERAL)
            return several
        return texts

    def _tidied(self, text: str, index: int) -> str:
        if not self.tidies_phones or self.layout.kinds[index] != Kind.PHONES:
            return text
        if (tidy := without_empty_phones(text)) != text:
            self.remarks.add(_EMPTY_PHONE)
        return tidy


def _as_source(cell: Any) -> Pair:
    if not isinstance(cell, list | tuple):
        return Pair(_texts(cell)[0])
    if (turns := turns_of(cell)) is None:
        raise Malformed("a cell is not text")
    return Pair("").with_turns(turns)


def _texts(cell: Any) -> list[str]:
    if isinstance(cell, str) and cell.isascii():
        return [cell]
    texts = []
    for item in cell if isinstance(cell, list | tuple) else [cell]:
        text = (turn_of(item) or (None, None))[1] if isinstance(item, Mapping) else cell_text(item)
        if text is None:
            raise Malformed("a cell is not text")
        texts.append(text)
    return texts
