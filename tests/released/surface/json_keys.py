"""The keys of all the JSON that commands write, and the kinds of their values, found by running each on the stores."""

import json
from collections import defaultdict
from pathlib import Path

from released import recipes
from released.commands import output, records
from released.recipes import EXACT

import seqsmith

_TEST = "data/words-test.tsv"
_LOG = """\
Trial 3 pruned.
torch.OutOfMemoryError: CUDA out of memory.
"""
_WUGS = "word,a,b,choice\n나,n a,m a,a\n미,m i,n i,b\n노,n o,m o,a\n마,n a,m a,b\n"
# For each command that takes --json, arguments that between them bring out every key.
EXAMPLES = {
    "ps": ["--all"],
    "checkpoints": ["finished"],
    "check": [f"data/words.tsv --test {_TEST} --model finished --steps 1 {EXACT}"],
    "search": [f"{recipes.SEARCH.removeprefix('search')} --trials 2"],
    "audit": [f"{_TEST} --valid {_TEST}"],
    "predict": [f"finished {_TEST}", f"finished {_TEST} --lexicon {_TEST}"],
    "rank": ["finished@all --data wugs.csv --source word --candidate a b --response choice"],
    "attention": ["finished@all --data wugs.csv --source word --at 1 --sum syllable --by choice --out long.csv"],
    "evaluate": [f"finished {_TEST} --per-example examples.jsonl"],
    "score": [
        "data/phrases-test.src data/phrases-test.tgt "
        + " ".join(f"--metric {name}" for name in ("accuracy", "ser", "bleu", "chrf", "rouge1", "rouge2", "rougeL"))
    ],
    "compare": ["finished group", f"finished group --data {_TEST}"],
    "describe": ["finished"],
    "board list": [""],
    "board show": ["words"],
    "submit": ["finished --board words"],
    "export": ["finished --to ctranslate2 --out exported"],
    "explain": ["rows-too-long", "known.log", "unknown.log"],
}
_KINDS = {dict: "object", list: "list", str: "text", bool: "boolean", int: "number", float: "number"}


def entries():
    found = defaultdict(set)
    for source, documents in _written():
        for path, value in (each for document in documents for each in _values(document, "$")):
            found[f"{source} {path}"] |= set() if value is None else {_KINDS[type(value)]}
    return found


def _written():
    Path("known.log").write_text(_LOG)
    Path("unknown.log").write_text("Traceback (most recent call last):\nOddError: never seen before\n")
    Path("wugs.csv").write_bytes(_WUGS.encode())
    for command, examples in EXAMPLES.items():
        yield f"{command} --json", [each for line in examples for each in records(f"{command} {line} --json")]
    yield "evaluate --per-example", [json.loads(line) for line in Path("examples.jsonl").read_bytes().splitlines()]
    Path("two.csv").write_text("a,b,c,d\ndream,dreamed,dreamt,V;PST\n")
    yield "pairs", records("pairs two.csv --source a --target b --target c --features d")
    output("attention finished --text 가 --out attention.json")
    yield "attention --out", [json.loads(Path("attention.json").read_bytes())]
    run = seqsmith.resume("finished", steps=301, quiet=True)
    yield "metrics.jsonl", [event for event in run.events if event["step"] == run.step]


def _values(value, path):
    """The value and each within it, with a path such as `$.trials[].state`."""
    yield path, value
    if isinstance(value, list):
        for each in value:
            yield from _values(each, f"{path}[]")
    # What the `fairseq` setting holds is private.
    elif isinstance(value, dict) and not path.endswith(".fairseq"):
        for key, each in value.items():
            yield from _values(each, f"{path}.{key}")
