"""Evaluate a model, and write the files that were asked for."""

import os
from typing import Any

from seqsmith.data.pairs import Data, as_files
from seqsmith.metrics.scoring import Scores
from seqsmith.runs.files import json_text
from seqsmith.workflows.outputs import OutputFile
from seqsmith.workflows.using import LoadedModel


def evaluate_with_files(
    model: LoadedModel, data: Data, given: dict[str, Any], per_example: str | os.PathLike[str] | None
) -> Scores:
    examples = OutputFile(per_example, as_files(data) or ()) if per_example else None
    result = model.evaluate(data, given, decode=bool(examples))
    if examples:
        examples.write("".join(json_text(example) + "\n" for example in result.examples()))
    return result.scores
