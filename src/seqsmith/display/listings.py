"""The tables of `ps`, `checkpoints`, `compare`, `search` and `board show`, from what their `--json` prints."""

from collections.abc import Mapping, Sequence
from os.path import commonprefix
from typing import Any

from seqsmith.display.tables import Listing
from seqsmith.display.text import mean_line, metric_title, metric_value, setting_value, settings_line, told_apart
from seqsmith.metrics.table import metric_named
from seqsmith.settings.values import format_bytes, format_duration

Rows = Sequence[Mapping[str, Any]]


def runs_table(runs: Rows) -> Listing:
    names = told_apart([run["name"] for run in runs], [run["path"] for run in runs])
    rows = [
        [
            name,
            run["status"],
            f"{run['step']:,}",
            "" if run["progress"] is None else f"{run['progress']:.0%}",
            format_duration(run["seconds"]),
            _best_score(run),
            run["device"] or "",
            "  ".join(filter(None, (run["memo"], run["error"] and f"({run['error'][:100]})"))),
        ]
        for run, name in zip(runs, names, strict=True)
    ]
    return Listing(["name", "status", "step", "done", "time", "best", "device", "memo"], rows, {"step", "done", "time"})


def _best_score(run: Mapping[str, Any]) -> str:
    if run["best"] is None:
        return ""
    return f"{metric_title(run['metric'])} {mean_line(run['metric'], run['best'], run['spread'])}"


def checkpoints_table(checkpoints: Rows, symbols: str) -> Listing:
    metrics = _keys(checkpoints, "metrics")
    titles = [metric_title(name, symbols) for name in metrics]
    rows = [
        [
            f"@step-{each['step']}",
            f"{each['epoch']:.2f}",
            *_scores(each["metrics"], metrics),
            format_bytes(each["bytes"]),
            ", ".join(note for note in ("best", "averaged") if each[note]),
        ]
        for each in checkpoints
    ]
    best = [at for at, each in enumerate(checkpoints) if each["best"]]
    return Listing(["checkpoint", "epoch", *titles, "size", ""], rows, {"epoch", *titles, "size"}, best)


def _compared_scores(runs: Rows) -> list[list[str]]:
    """A label, and then a cell for each run. A metric has a line for each unit that it was measured in."""
    unscored: dict[str, Any] = {"examples": None, "metrics": {}, "units": {}}
    return _score_lines(runs, "") + _score_lines([run.get("test") or unscored for run in runs], "test ")


def _score_lines(scores: Rows, kind: str) -> list[list[str]]:
    lines = [[f"{kind}examples", *(f"{each['examples']:,}" if each["examples"] else "" for each in scores)]]
    for name in _keys(scores, "metrics"):
        units = [each["units"].get(name, "unknown unit") if name in each["metrics"] else None for each in scores]
        distinct = list(dict.fromkeys(filter(None, units)))
        for unit in distinct:
            cells = [
                mean_line(name, each["metrics"][name], each["spread"].get(name)) if own == unit else ""
                for each, own in zip(scores, units, strict=True)
            ]
            lines.append([kind + metric_title(name, _symbols(scores)) + f" ({unit})" * (len(distinct) > 1), *cells])
    return [line for line in lines if any(line[1:])]


def comparison_table(runs: Rows) -> Listing:
    """A column for each run, since few runs differ in many settings."""
    rows = _compared_scores(runs)
    scores = range(len(rows))
    tests = [run.get("against_first") for run in runs]
    if any(tests):
        metric = runs[1]["against_first"]["metric"]
        signed = f"{{:+.{metric_named(metric).shown_digits}f}}".format
        rows += [
            [
                f"{metric_title(metric, _symbols(runs))} gain",
                *(signed(test["difference"]) if test else "" for test in tests),
            ],
            ["95% interval", *(" to ".join(map(signed, test["interval"])) if test else "" for test in tests)],
            ["p", *(f"{test['p']:.3f}" if test else "" for test in tests)],
        ]
    for name in _keys(runs, "settings"):
        cells = [f"{run['files'].get(name, '')} {setting_value(run['settings'][name], digits=15)}" for run in runs]
        rows.append([name, *_differing_ends([cell.removeprefix(" ") for cell in cells])])
    rows += [[name, *(run[name][:60] for run in runs)] for name in ("status", "memo") if any(run[name] for run in runs)]
    return Listing(["", *(run["name"] for run in runs)], rows, best=scores)


def _differing_ends(texts: list[str], most: int = 60) -> list[str]:
    """Long texts are cut, but not before they begin to differ."""
    start = max(0, len(commonprefix(texts)) - most // 2) if max(map(len, texts)) > most else 0  # noqa: RUF071
    return ["…" * bool(start) + text[start : start + most] for text in texts]


def search_table(results: Mapping[str, Any], unfinished: Mapping[int, str], symbols: str) -> Listing:
    """`unfinished` holds the true state of trials that the study still calls running."""
    metric, best, names = results["metric"], results["best"], list(results["space"])
    rows = [
        [
            str(trial["number"]),
            unfinished.get(trial["number"], trial["state"].lower()),
            "" if trial["value"] is None else metric_value(metric, trial["value"]),
            *(setting_value(trial["params"].get(name)) for name in names),
            ", ".join(filter(None, ("best" * (trial == best), "automatic" * (not trial["number"]), trial["error"]))),
        ]
        for trial in results["trials"]
    ]
    title, winner = metric_title(metric, symbols), [at for at, trial in enumerate(results["trials"]) if trial == best]
    return Listing(["trial", "state", title, *names, ""], rows, {"trial", title, *names}, winner)


def importances_line(results: Mapping[str, Any]) -> str:
    shares = ", ".join(f"{name} {share:.0%}" for name, share in results["importances"].items())
    return f"What mattered: {shares or 'that cannot be told, since too few trials differ in their scores'}."


def ranking_table(entries: Rows) -> Listing:
    from seqsmith.settings.schema import Decoding  # slow to import, and `ps` does without

    metrics = _keys(entries, "metrics")
    # An earlier release's entries lack the settings that came later.
    decodings = [Decoding().model_dump() | each["decoding"] for each in entries]
    differing = {name for each in decodings for name, value in each.items() if value != decodings[0][name]}
    rows = [
        [
            str(entry["rank"]),
            *_scores(entry["metrics"], metrics),
            entry["run"],
            entry["checkpoint"],
            settings_line(
                {
                    name: value
                    for name, value in entry["decoding"].items()
                    if name in {"beam", "glossary", "postprocess", *differing} and value is not None
                }
            ),
            entry["submitted"][:16].replace("T", " "),
            entry["memo"],
        ]
        for entry in entries
    ]
    titles = [metric_title(name, _symbols(entries)) for name in metrics]
    best = [at for at, entry in enumerate(entries) if entry["rank"] == 1]
    header = ["rank", *titles, "run", "checkpoint", "decoding", "submitted (UTC)", "memo"]
    return Listing(header, rows, {"rank", *titles}, best)


def _symbols(rows: Rows) -> str:
    """What their error rates count, if they agree."""
    names = {row.get("symbols") for row in rows} - {None, ""}
    return str(names.pop()) if len(names) == 1 else ""


def _keys(rows: Rows, part: str) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row[part]))


def _scores(values: Mapping[str, float], names: Sequence[str]) -> list[str]:
    return [metric_value(name, values[name]) if name in values else "" for name in names]
