"""A diagnosis or an entry as text, as JSON, and, when this is run, as the troubleshooting page."""

from itertools import groupby
from typing import Any

from seqsmith.explaining.catalogue import Entry, codes, errors
from seqsmith.explaining.logs import Diagnosis, Sighting

_INTRODUCTION = """\
# Troubleshooting

<!-- Made by `make docs` from the catalogue in src/seqsmith/explaining. -->

```sh
seqsmith explain rows-too-long            # the code in brackets after one of seqsmith's messages
seqsmith explain train.log                # a log of Hugging Face, fairseq, Optuna, MLflow or PyTorch; or a run's name
python train.py 2>&1 | seqsmith explain
```

For a log, it gives the faults that it knows, the likeliest root first, each with its likely causes in order. It sets
harmless notices apart, and says so when it does not know an error. `seqsmith run` does the same when a script fails.
`--json` gives `faults`, `unknown` and `harmless`. The errors of GPUs are matched by their known wording;
[Platforms](platforms.md) says what has run on one.
"""


def entry_text(entry: Entry) -> list[str]:
    numbered, label = len(entry.causes) > 1, "" if entry.kind == "harmless" else "Cure: "
    return [
        f"  {f'{number}. ' * numbered}{f'{cause.cause} {label}'.lstrip()}{cause.cure}"
        for number, cause in enumerate(entry.causes, 1)
    ]


def diagnosis_text(diagnosis: Diagnosis) -> list[str]:
    lines = []
    has_root = diagnosis.knows_the_root
    unknown = [
        line for each in diagnosis.unknown for line in ("This error is not one that seqsmith knows:", _where(each), "")
    ]
    for each in diagnosis.faults:
        assert each.entry is not None
        if each.entry.kind == "echo" and (has_root or unknown):
            lines += [f"Probably only a consequence: {each.entry.title}", _where(each), ""]
        else:
            lines += [f"Fault: {each.entry.title} [{each.entry.id}]", _where(each), *entry_text(each.entry), ""]
    lines = lines + unknown if has_root else unknown + lines
    for each in diagnosis.harmless:
        assert each.entry is not None
        lines += [f"Harmless: {each.entry.title} [{each.entry.id}]", _where(each), *entry_text(each.entry), ""]
    if not diagnosis.faults and not diagnosis.unknown:
        lines.append("No error that seqsmith knows is in this log.")
    return lines if lines[-1] else lines[:-1]


def entry_record(entry: Entry) -> dict[str, Any]:
    causes = [{"cause": cause.cause or entry.title, "cure": cause.cure} for cause in entry.causes]
    return {"code": entry.id, "title": entry.title, "causes": causes}


def diagnosis_record(diagnosis: Diagnosis) -> dict[str, Any]:
    return {
        kind: [
            (entry_record(each.entry) if each.entry else {})
            | {"line": each.line, "text": each.text, "count": each.count}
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
