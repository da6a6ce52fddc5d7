"""Events and scores as short lines of plain text."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from seqsmith.findings import counted
from seqsmith.metrics.table import METRICS, metric_named
from seqsmith.settings.values import format_duration

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_LINE_BREAKS = re.compile("[\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")


def visible(text: str) -> str:
    """Text from the data, with the characters that would steer a terminal spelled out."""
    return _CONTROLS.sub(_escape, text)


def harmless(lines: str) -> str:
    """The same, but for tabs and line ends."""
    return _CONTROLS.sub(lambda match: match[0] if match[0] in "\t\n" else _escape(match), lines)


def one_line(text: str) -> str:
    return _LINE_BREAKS.sub(_escape, text)


def _escape(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()


def metric_value(name: str, value: float | None) -> str:
    return "not finite" if value is None else f"{value:.{metric_named(name).shown_digits}f}"


def metric_title(name: str, symbols: str = "") -> str:
    """Flags and JSON keep the short name."""
    return f"{symbols or 'symbol'} error rate" if name == "ser" else name


def mean_line(name: str, mean: float, spread: float | None) -> str:
    return metric_value(name, mean) + ("" if spread is None else f" ± {metric_value(name, spread)}")


def setting_value(value: Any, digits: int = 6) -> str:
    if isinstance(value, list):
        return " ".join(map(str, value)) or "-"
    return "-" if value is None else f"{value:.{digits}g}" if isinstance(value, float) else str(value)


def settings_line(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {setting_value(value)}" for name, value in settings.items())


def metrics_line(values: Mapping[str, Any], symbols: str = "") -> str:
    shown = (name for name in values if name != "objective")
    return "  ".join(f"{metric_title(name, symbols)} {metric_value(name, values[name])}" for name in shown)


def baseline_text(baseline: Mapping[str, Any]) -> str:
    return f"{baseline['name']} gets {metric_value(*next(iter(baseline['metrics'].items())))}"


def scores_line(metrics: Mapping[str, Any], baseline: Mapping[str, Any] | None, symbols: str, *notes: str) -> str:
    shown = "; ".join(filter(None, [", ".join(notes), baseline_text(baseline) if baseline else ""]))
    return metrics_line(metrics, symbols) + (f"  ({shown})" if shown else "")


def set_rows(sets: Mapping[str, Mapping[str, Any]], symbols: str, under: str = "") -> dict[str, str]:
    """Each data set's scores, as rows of a summary."""
    return {
        f"{under}  {visible(name)}": scores_line(
            each["metrics"], None, symbols, "on " + counted(each["examples"], "row")
        )
        for name, each in sets.items()
    }


def event_line(event: Mapping[str, Any]) -> str:
    when = f"step {event['step']:,}  epoch {event['epoch']:.1f}  {format_duration(event['seconds'])}"
    scores = {name: value for name, value in event.items() if name in (*METRICS, *event.get("own_metrics", ()))}
    if event["event"] == "train":
        return (
            f"train  {when}  {metrics_line(scores)}  lr {event['lr']:.2g}  {event['tokens_per_second']:,.0f} tokens/s"
        )
    if event["event"] == "plateau":
        then = f"decaying the rate until step {event['end']:,}" if event["end"] > event["step"] else "stopping"
        return f"No progress in {event['waited']} validations: {then}."
    if event["event"] == "annealed":
        return f"The learning rate has fallen to {event['lr']:.2g}, which is the least that was asked for: stopping."
    if event["event"] == "callback":
        return f"A callback ends training at step {event['step']:,}."
    notes = {
        f"first {event['examples']} rows": event["step"] == 0,
        "averaged weights": event.get("averaged"),
        f"{event['cap_hits']:,} at the length cap": event["cap_hits"] and event["step"],
        "best": event.get("best"),
    }
    shown = [note for note, applies in notes.items() if applies]
    return f"{event['event']:5}  {when}  {scores_line(scores, event.get('baseline'), event.get('symbols', ''), *shown)}"


def short(text: str, most: int = 70) -> str:
    return visible(text if len(text) <= most else text[: most - 1] + "…")


def sample_line(sample: Mapping[str, Any]) -> str:
    source = short(" ".join([sample["source"], ";".join(sample.get("features", []))]).strip())
    if sample["prediction"] in sample.get("references", [sample["target"]]):
        return f"       = {source} → {short(sample['prediction'])}"
    return f"       ≠ {source} → {short(sample['prediction'])}  (reference: {short(sample['target'])})"


def told_apart(names: Sequence[str], places: Sequence[object]) -> list[str]:
    """A name that stands for several places gives way to each of them."""
    meanings = Counter(name for name, _ in set(zip(names, places, strict=True)))
    return [name if meanings[name] == 1 else str(place) for name, place in zip(names, places, strict=True)]
