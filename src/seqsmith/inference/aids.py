"""The user's own files that shape the outputs, read once: a glossary, and a function that rewrites each output."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from seqsmith.findings import Notify
from seqsmith.inference.glossary import Glossary
from seqsmith.inference.postprocess import load_postprocess
from seqsmith.settings.schema import Decoding


@dataclass(frozen=True)
class Aids:
    glossary: Glossary | None = None
    postprocess: Callable[[str, str], str] = lambda output, _source: output

    @classmethod
    def of(cls, decoding: Decoding, notify: Notify = lambda _: None) -> Self:
        glossary = Glossary(decoding.glossary, notify) if decoding.glossary else None
        function = load_postprocess(decoding.postprocess)
        return cls(glossary, lambda output, _source: function(output))
