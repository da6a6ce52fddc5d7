"""Turn each `[@key]` into authors and a year. The BibTeX follows from the same marks, so the two always agree."""

import re
from functools import cache
from importlib.resources import files

_MARK = re.compile(r" \[@(\w+)\]")


@cache
def references() -> dict[str, str]:
    """Each entry's BibTeX, by its key."""
    text = files(__package__).joinpath("references.bib").read_text(encoding="utf-8")
    return {entry[1]: entry[0] for entry in re.finditer(r"(?ms)^@\w+\{(\w+),$.*?^\}", text)}


def cited(text: str) -> tuple[str, list[str]]:
    """The text as it is read, and the keys in their order. A work is named at its first mention only."""
    keys: list[str] = []

    def named(mark: re.Match[str]) -> str:
        if mark[1] not in references():  # part of a user's name for something
            return mark[0]
        if mark[1] in keys:
            return ""
        keys.append(mark[1])
        return f" ({_label(references()[mark[1]])})"

    return _MARK.sub(named, text), keys


def _label(entry: str) -> str:
    fields = dict(re.findall(r"(?m)^  (\w+) = \{(.*)\},?$", entry))
    names = [author.partition(",")[0].strip("{}") for author in fields["author"].split(" and ")]
    who = " and ".join(names) if len(names) < 3 else f"{names[0]} et al."
    return f"{who}, {fields['year']}"
