"""Say what a run did, for a paper."""

import os
from typing import Any

from seqsmith.describing.citing import cited, references
from seqsmith.describing.kinds import sentences
from seqsmith.runs.home import find_whole_run


def describe(run: str | os.PathLike[str]) -> dict[str, Any]:
    """What `describe --json` prints: a `methods` paragraph, the keys of its `citations`, and their `bibtex`."""
    folder = find_whole_run(run)
    methods, keys = cited(" ".join(sentences(folder)))
    bibtex = "\n\n".join(references()[key] for key in keys)
    return {"run": folder.name, "methods": methods, "citations": keys, "bibtex": bibtex}
