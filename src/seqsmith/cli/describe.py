"""`seqsmith describe`."""

from typing import Annotated

from seqsmith.cli.arguments import Json, WholeRun, print_json, switch
from seqsmith.display.text import visible

Bibtex = Annotated[bool, switch("Print the works that the paragraph cites, in its place.")]


def describe(run: WholeRun, /, *, bibtex: Bibtex = False, json: Json = False) -> None:
    from seqsmith.api.describe import describe

    description = describe(run)
    if json:
        print_json(description)
    else:
        print(description["bibtex"] if bibtex else visible(description["methods"]))
