"""The user's own files that shape the outputs: a glossary, and a function that rewrites each output.

They are named with each command, and never by a run's folder.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from seqsmith.findings import Notify
from seqsmith.inference.glossary import Glossary
from seqsmith.settings.schema import Decoding
from seqsmith.user_code.functions import Role, UserFunction

_FIX = "Give FILE:FUNCTION, a Python function that takes one output, and `source` if it likes, and returns a string."
_POSTPROCESS = Role("--postprocess", "bad-postprocess", _FIX)


@dataclass(frozen=True)
class Aids:
    glossary: Glossary | None = None
    function: UserFunction | None = None

    @classmethod
    def of(cls, decoding: Decoding, notify: Notify) -> Self:
        return cls(
            Glossary(decoding.glossary, notify) if decoding.glossary else None,
            None if decoding.postprocess is None else UserFunction.from_file(decoding.postprocess, _POSTPROCESS),
        )

    @property
    def checksums(self) -> dict[str, str | None]:
        return {
            "postprocess_sha256": self.function.sha256 if self.function else None,
            "glossary_sha256": self.glossary.sha256 if self.glossary else None,
        }

    def postprocess(self, output: str, source: str) -> str:
        if not (function := self.function):
            return output
        more = {"source": source} if "source" in function.parameters else {}
        result = function.call(f"on {output!r}", output, **more)
        if not isinstance(result, str):
            raise function.problem(f"returned {result!r}")
        return result


NO_AIDS = Aids()


def files_of_aids(given: Mapping[str, Any]) -> list[Path]:
    return [Path(file) for file in ((given.get("postprocess") or "").rpartition(":")[0], given.get("glossary")) if file]
