"""The folder that `preprocess` writes: two dictionaries, and each split's two sides."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import count, takewhile
from pathlib import Path

from seqsmith.data.batches.batch import Rows
from seqsmith.data.fairseq.binary import BinarySide, joined, read_side
from seqsmith.data.fairseq.dictionary import Dictionary
from seqsmith.data.readers.lines import read_lines
from seqsmith.findings import UserError


@dataclass(frozen=True)
class BinarySplit:
    name: str
    sources: BinarySide
    targets: BinarySide

    def __len__(self) -> int:
        return len(self.sources)

    @property
    def digest(self) -> str:
        digest = hashlib.sha256()
        for side in (self.sources, self.targets):
            digest.update(side.ids.data)
        return digest.hexdigest()


class DataFolder:
    def __init__(self, path: str | Path, source: str | None, target: str | None) -> None:
        self.path = Path(path).expanduser()
        if not self.path.is_dir():
            several = " Several folders, joined by colons, are not supported." * (":" in str(path)[2:])
            message = f"There is no folder {path}.{several}"
            raise UserError("unreadable-file", message, "Give the --destdir of `seqsmith fairseq preprocess`.")
        self.source, self.target = (source, target) if source and target else self._languages(source, target)

    @cached_property
    def dictionaries(self) -> tuple[Dictionary, Dictionary]:
        source, target = (Dictionary.read(self.path / f"dict.{each}.txt") for each in (self.source, self.target))
        return source, target

    def has(self, split: str) -> bool:
        return self._prefix(split, self.target) is not None

    def side(self, split: str, language: str) -> BinarySide:
        if (prefix := self._prefix(split, language)) is None:
            message = f"{self.path} has no {split}.{self.source}-{self.target}.{language}.idx."
            fix = "Splits are named train, valid and test; preprocess makes each from its --*pref."
            raise UserError("unreadable-file", message, fix)
        dictionary = self.dictionaries[language != self.source]
        if (lines := self.text(split, language)) is None:
            return read_side(prefix, len(dictionary))
        if not lines:
            raise UserError("empty-file", f"{prefix} is empty.", "Run `seqsmith fairseq preprocess` again.")
        return BinarySide.of(Rows.of([dictionary.encode(line.split()) for line in lines]))

    def text(self, split: str, language: str) -> list[str] | None:
        """The lines as they were written, which only `--dataset-impl raw` keeps."""
        prefix = self._prefix(split, language)
        return list(read_lines(Path(prefix))) if prefix and not Path(f"{prefix}.idx").exists() else None

    def split(self, name: str) -> BinarySplit:
        sources, targets = self.side(name, self.source), self.side(name, self.target)
        if len(sources) != len(targets):
            message = f"The {name} split of {self.path} has {len(sources):,} sources but {len(targets):,} targets."
            raise UserError("unequal-lines", message, "Each line of one file must match the same line of the other.")
        return BinarySplit(name, sources, targets)

    def training_split(self, name: str) -> BinarySplit:
        """With its numbered kin, train1 and so on, as back-translation adds them."""
        names = [name, *takewhile(self.has, (f"{name}{number}" for number in count(1)))]
        first, *others = map(self.split, names)
        if not others:
            return first
        return BinarySplit(
            name, *(joined([getattr(each, side) for each in (first, *others)]) for side in ("sources", "targets"))
        )

    def _prefix(self, split: str, language: str) -> str | None:
        """Data that was prepared for one direction serves the other too."""
        pairs = f"{self.source}-{self.target}", f"{self.target}-{self.source}"
        prefixes = (str(self.path / f"{split}.{pair}.{language}") for pair in pairs)
        return next((prefix for prefix in prefixes if Path(f"{prefix}.idx").exists() or Path(prefix).is_file()), None)

    def _languages(self, source: str | None, target: str | None) -> tuple[str, str]:
        named = {match[1] for file in self.path.iterdir() if (match := re.fullmatch(r"dict\.(.+)\.txt", file.name))}
        prepared = [(a, b) for a in named for b in named if any(self.path.glob(f"*.{a}-{b}.*"))]
        either_way = [(a, b) for a in named for b in named if a != b] if source or target else prepared
        fitting = [(a, b) for a, b in either_way if source in (None, a) and target in (None, b)]
        if len(fitting) != 1:
            message = f"Cannot tell the pair of languages from the files in {self.path}."
            raise UserError("bad-setting", message, "Give --source-lang and --target-lang.")
        return fitting[0]
