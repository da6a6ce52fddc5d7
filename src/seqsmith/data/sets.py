"""Several data sets as the pairs of one run: each with its name, perhaps as a tag, and perhaps in both directions."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from seqsmith.data.pairs import REVERSE, Data, Pair, Tally, as_files
from seqsmith.data.readers.aligned import side_name
from seqsmith.data.readers.collection import Collection
from seqsmith.data.readers.known import EDITION, KnownColumns
from seqsmith.data.readers.lines import name_of
from seqsmith.data.readers.own_tags import closest_name
from seqsmith.data.readers.reader import NUMBER_BITS, PairReader, Row
from seqsmith.data.readers.tables import Table
from seqsmith.findings import Finding, Notify, UserError, counted
from seqsmith.settings.parsing import subset
from seqsmith.settings.schema import Columns, Mixing, Reading

_MOST_SETS = 500


class DataSets:
    """Reads each of `given` once, in turn. One set alone is read as it is."""

    def __init__(self, given: Sequence[Data], columns: Columns, mixing: Mixing, edition: int = EDITION) -> None:
        self._columns, self._mixing, self.edition = columns, mixing, edition
        self._collections: list[Collection] = []  # which keep what they unpacked
        given = self._apart(given)
        _require_sense(len(given), mixing)
        self.tally, self.names = Tally(), _names_of(given)
        also_named = [mixing.group_by] if mixing.group_by else []
        read = partial(PairReader, columns=columns, also_named=also_named, edition=edition, tally=self.tally)
        first = read(given[0])
        # Without tags all sets are one task, so columns of the same name have the same role in each.
        source, targets = first.columns.source or "1", first.columns.target
        alike = () if mixing.tag_by_file or source.isdecimal() or not targets else ((source, targets[0]),)
        self._readers = [first, *(read(data, usual_pairs=alike) for data in given[1:])]
        self.name = ", ".join(reader.name for reader in self._readers)

    @property
    def columns(self) -> KnownColumns:
        """What the run remembers: those of the first set, or of the first that has features."""
        each = [reader.columns for reader in self._readers]
        tags = self.names if self._mixing.tag_by_file else []
        first = next((columns for columns in each if columns.features), each[0])
        return first.model_copy(update={"tags": tags, "reversible": self._mixing.both_directions})

    @property
    def findings(self) -> list[Finding]:
        return [*(finding for reader in self._readers for finding in reader.notices), *self.tally.findings()]

    @property
    def shares(self) -> dict[str, float]:
        """Each set's weight, by the name that its pairs carry. Empty if every row counts alike."""
        weights = enumerate(self._mixing.weights)
        return {pair.data_set: weight for index, weight in weights for pair in self._as_member(Pair("", ("",)), index)}

    def rows(self) -> Iterator[Row]:
        group_by, is_plain = self._mixing.group_by, len(self._readers) == 1 and self._mixing == Mixing()
        for index, reader in enumerate(self._readers):
            for row in reader.rows():
                if is_plain:
                    yield row
                    continue
                group = row.text_of(group_by, "--group-by").strip() if group_by else ""
                for pair in self._as_member(row.pair._replace(group=group or row.pair.group), index):
                    yield row._replace(number=index << NUMBER_BITS | row.number, pair=pair)

    def locate(self, number: int) -> tuple[Table, int]:
        return self._readers[number >> NUMBER_BITS].locate(number % (1 << NUMBER_BITS))

    def place(self, number: int) -> str:
        table, line = self.locate(number)
        return table.place(line)

    def held_out(self, given: Sequence[Data], notify: Notify) -> list[tuple[Pair, str]]:
        """Validation or test pairs, with their places. A file belongs to the set whose name it shares, or its place."""
        given, pairs = self._apart(given), list[tuple[Pair, str]]()
        files = [" and ".join(map(name_of, as_files(data) or [])) for data in given]
        for at, (data, name) in enumerate(zip(given, files, strict=True)):
            closest = closest_name(name, self.names)
            index = self.names.index(closest) if closest else at if len(given) == len(self.names) else 0
            if self._mixing.tag_by_file:
                message = f"{name or 'A held-out set'} gets the tag {self.names[index]}."
                notify(Finding("tag-guessed", "repaired", message, "A file's name, or else its place, decides that."))
            reading = Columns(**subset(Reading, self._columns).model_dump())
            reader = PairReader(data, reading, self._readers[index].columns, scoring=True)
            for row in reader.read_rows(notify):
                table, line = reader.locate(row.number)
                pairs += [(pair, table.place(line)) for pair in self._as_member(row.pair, index)]
        return pairs

    def _apart(self, given: Sequence[Data]) -> list[Data]:
        """For --tag-by-file, each table of a folder is a set."""
        sets: list[Data] = []
        for data in given:
            if self._mixing.tag_by_file and as_files(data):
                self._collections.append(Collection(data, self._columns, lambda _: None))
                sets += self._collections[-1].apart()
            else:
                sets.append(data)
        return sets

    def _as_member(self, pair: Pair, index: int) -> Iterator[Pair]:
        """The pair as a member of its set, and then its reverses."""
        name = self.names[index] if len(self.names) > 1 else ""
        tags = (name,) * self._mixing.tag_by_file
        if not self._mixing.both_directions:
            yield pair._replace(features=tags + pair.features, data_set=name)
            return
        yield pair._replace(features=tags + pair.features, data_set=name or "forward")
        for text in pair.references:
            features = (*tags, REVERSE, *pair.features)
            yield Pair(text, (pair.source,), features, (), f"{name} {REVERSE}".strip(), pair.group or pair.source)


def _require_sense(count: int, mixing: Mixing) -> None:
    if count == 1 and (mixing.weights or mixing.tag_by_file):
        message = f"{'--weights' if mixing.weights else '--tag-by-file'} needs several data sets, and there is one."
        raise UserError("bad-setting", message, "Add another with --mix.")
    if mixing.weights and len(mixing.weights) != count:
        message = f"--weights gives {counted(len(mixing.weights), 'number')} for {count} data sets."
        raise UserError("bad-setting", message, "Give one for each, in their order, as in --weights 3,1.")
    if count > _MOST_SETS:
        message = f"There are {count:,} data sets, and a run takes {_MOST_SETS}."
        raise UserError("too-many-files", message, "Put the tags in a column instead, and name it with --features.")


def _names_of(given: Sequence[Data]) -> list[str]:
    """Each file's name without its suffix; or, if two are alike, the first thing that tells them all apart."""
    sets = [[Path(name_of(file)).absolute() for file in as_files(data) or []] for data in given]

    def stem(files: list[Path]) -> str:
        return Path(files[0].name.removesuffix(".gz")).stem

    ways: list[Callable[[list[Path]], str]] = [
        stem,
        lambda files: "-".join(map(side_name, files)),
        lambda files: files[0].parent.name,
        lambda files: f"{files[0].parent.name}-{files[0].name}",
    ]
    numbered = [f"set-{number}" for number in range(1, len(sets) + 1)]
    for way in ways:
        names = [
            re.sub(r"[;|\s]+", "_", way(files)) if files else each for files, each in zip(sets, numbered, strict=True)
        ]
        if len(set(names) - {"", REVERSE}) == len(names):
            return names
    return numbered
