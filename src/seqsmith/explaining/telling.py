"""A diagnosis or an entry as text, as JSON, and, when this is run, as the troubleshooting page."""

from itertools import groupby
from typing import Any

from seqsmith.explaining.catalogue import Entry, codes, errors
from seqsmith.explaining.diagnosing import Diagnosis, Sighting

_INTRODUCTION = """\
# Troubleshooting

<!-- Made by `make docs` from the catalogue in src/seqsmith/explaining. -->

```shell
seqsmith explain rows-too-long            # the code in brackets after one of seqsmith's messages
seqsmith explain train.log                # a log of Hugging Face, fairseq, Optuna, MLflow or PyTorch; or a run's name
python train.py 2>&1 | seqsmith explain
```

For a log, it gives the faults that it knows, with the likeliest root first, and sets harmless notices apart.
`seqsmith run` does the same when a script fails.

Give it the whole traceback. A message that many programs can raise, such as a `KeyError`, is explained only if the
frames above it show where it came from; otherwise it is called unknown. Where a fault has several possible causes and
the log shows none of them, they are marked as guesses.

`--json` gives `faults`, `unknown` and `harmless`, and `guess` for each. The errors of GPUs are matched by their known
wording; [Platforms](platforms.md) says what has run on one.
"""
_UNKNOWN = "This error is not one that seqsmith knows:"
_GUESSES = "  The log does not show the cause, so these are guesses, with the commonest first."
_SHOWN = "  The log points to the first of these causes."


def entry_text(entry: Entry) -> list[str]:
    numbered, label = len(entry.causes) > 1, "" if entry.kind == "harmless" else "Cure: "
    return [
        f"  {f'{number}. ' * numbered}{f'{cause.cause} {label}'.lstrip()}{cause.cure}"
        for number, cause in enumerate(entry.causes, 1)
    ]


def diagnosis_text(diagnosis: Diagnosis) -> list[str]:
    has_root = diagnosis.knows_the_root
    faults = [_fault_text(each, follows_another=has_root or bool(diagnosis.unknown)) for each in diagnosis.faults]
    heading = "The log also has an error that seqsmith does not know:" if has_root else _UNKNOWN
    unknown = [[heading, _where(each)] for each in diagnosis.unknown]
    if has_root or not unknown:
        blocks = faults + unknown
    else:
        blocks = unknown + [["It does know these other lines, which may not be the cause."]] * bool(faults) + faults
    blocks += [_known_text("Harmless", each) for each in diagnosis.harmless]
    if not faults and not unknown:
        blocks.append(["No error that seqsmith knows is in this log."])
    return [line for block in blocks for line in (*block, "")][:-1]


def _fault_text(sighting: Sighting, *, follows_another: bool) -> list[str]:
    if sighting.entry and sighting.entry.kind == "echo" and follows_another:
        return [f"Probably only a consequence: {sighting.entry.title}", _where(sighting)]
    return _known_text("Fault", sighting)


def _known_text(label: str, sighting: Sighting) -> list[str]:
    entry = sighting.entry
    assert entry is not None
    sureness = [_GUESSES if sighting.is_guess else _SHOWN] * (len(entry.causes) > 1)
    return [f"{label}: {entry.title} [{entry.id}]", _where(sighting), *sureness, *entry_text(entry)]


def entry_record(entry: Entry) -> dict[str, Any]:
    causes = [{"cause": cause.cause or entry.title, "cure": cause.cure} for cause in entry.causes]
    return {"code": entry.id, "title": entry.title, "causes": causes}


def diagnosis_record(diagnosis: Diagnosis) -> dict[str, Any]:
    return {
        kind: [
            (entry_record(each.entry) if each.entry else {})
            | {"line": each.line, "text": each.text, "count": each.count, "guess": each.is_guess}
            for each in found
        ]
        for kind, found in vars(diagnosis).items()
    }


def troubleshooting_page() -> str:
    lines = [_INTRODUCTION, "## seqsmith's codes", "", "Codes are stable. The message itself names the place."]
    for topic, entries in groupby(codes().values(), lambda entry: entry.topic):
        lines += ["", f"### {topic}", "", "| code | means | what to do |", "|---|---|---|"]
        lines += [f"| `{entry.id}` | {entry.title} | {entry.causes[0].cure} |" for entry in entries]
    for topic, entries in groupby(errors().values(), lambda entry: entry.topic):
        lines += ["", f"## Other tools: {topic}"]
        for entry in entries:
            lines += ["", f"### {entry.id}", "", f"{'Harmless. ' * (entry.kind == 'harmless')}{entry.title}", ""]
            lines += [f"- {cause.cause} {cause.cure}".replace("-  ", "- ") for cause in entry.causes]
    return "\n".join(lines) + "\n"


def _where(sighting: Sighting) -> str:
    times = f", {sighting.count:,} times" * (sighting.count > 1)
    return f"  line {sighting.line:,}{times}: {sighting.text[:200]}"


if __name__ == "__main__":
    print(troubleshooting_page(), end="")
