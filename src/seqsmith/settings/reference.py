"""Describe the settings, for `--help` and for the reference page (`python -m seqsmith.settings.reference`)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from seqsmith.settings import schema
from seqsmith.settings.parsing import flag


@dataclass(frozen=True)
class Description:
    name: str
    group: str
    help: str
    default: str
    kind: type  # bool for a switch, list for a flag that repeats, otherwise str
    choices: tuple[str, ...]


def describe(settings: type[schema.Settings]) -> Iterator[Description]:
    for name, field in settings.model_fields.items():
        if not field.description:
            continue
        group = next(base for base in settings.__mro__ if name in vars(base).get("__annotations__", {}))
        parts = list(_parts(field.annotation))
        choices = [choice for part in parts if get_origin(part) is Literal for choice in get_args(part)]
        options = f" One of {', '.join(choices)}." if choices else ""
        if len(choices) == 1 or (choices and int in parts):
            options = f" Or {' or '.join(f'`{choice}`' for choice in choices)}."
        assert isinstance(field.json_schema_extra, dict)
        default = field.json_schema_extra["unset"] if field.default in (None, [], "") else field.default
        kind = bool if bool in parts else list if get_origin(field.annotation) is list else str
        default = {False: "off", True: "on"}[default] if isinstance(default, bool) else default
        default = ",".join(map(str, default)) if isinstance(default, list) else default
        yield Description(
            name, group.__doc__ or "", f"{field.description}{options}", str(default), kind, tuple(choices)
        )


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


_INTRODUCTION = """\
# Settings

<!-- Made by `make docs` from src/seqsmith/settings/schema.py. -->

Each setting is a flag (`--batch-tokens 2048`), a key in a `--config` file (`batch_tokens: 2048`) and a keyword in
Python (`batch_tokens=2048`). Flags override the file. A switch is turned off with `--no-`, as in `--no-header`.
[Training](training.md) says how the automatic values are chosen. In the file, hyphens and underscores are the same,
`=` may stand for `:`, and a value that starts with `#` needs quotes.

```yaml
data: [train.en, train.de]  # paths count from where you are, or else from this file
valid: [val.en, val.de]
time: 10m
metric: [chrf, bleu]
```
"""


def reference_page() -> str:
    lines = [_INTRODUCTION, "## train and check"]
    lines += _tables(schema.TrainSettings)
    lines += ["", "## resume", "", "It takes the Budget, Saving and Hardware settings, `--memo` and `--track`."]
    lines += ["", "## search", "", "It takes train's settings, and these.", *_tables(schema.Searching)]
    lines += ["", "## audit", ""]
    lines += ["It takes the Data, Reading and Columns settings, `--device`, `--precision`, and this."]
    lines += _tables(schema.Judging)
    lines += ["", "## predict and evaluate", ""]
    lines += ["Both also take the Columns and Decoding settings, which default to the run's own, `--device` and"]
    lines += ["`--precision`. `--nbest` and the Answers belong to `predict`, `--target` to `evaluate`, and the metrics"]
    lines += ["to `evaluate` and `score`."]
    lines += _tables(schema.Output) + _tables(schema.Answering) + _tables(schema.Scoring)
    lines += ["", "## attention", *_tables(schema.Picture), *_tables(schema.Contrast)]
    return "\n".join(lines) + "\n"


def _tables(settings: type[schema.Settings]) -> list[str]:
    lines, group = [], ""
    for entry in describe(settings):
        if entry.group != group:
            group = entry.group
            lines += ["", f"### {group}", "", "| flag | default | meaning |", "|---|---|---|"]
        shown = "DATA" if entry.name == "data" else flag(entry.name)
        lines.append(f"| `{shown}` | {entry.default} | {entry.help} |")
    return lines


if __name__ == "__main__":
    print(reference_page(), end="")
