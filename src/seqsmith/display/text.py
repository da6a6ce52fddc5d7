"""Events and scores as short lines of plain text."""

import re
from collections.abc import Mapping
from typing import Any, get_args

from seqsmith.settings.values import MetricName, format_duration

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_LINE_BREAKS = re.compile("[\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")


def visible(text: str) -> str:
    """Text from the data, with the characters that would steer a terminal spelled out."""
    return _CONTROLS.sub(_escape, text)


def one_line(text: str) -> str:
    return _LINE_BREAKS.sub(_escape, text)


def _escape(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()


def metric_value(name: str, value: float | None) -> str:
    return "not finite" if value is None else f"{value:.3f}" if name == "loss" else f"{value:.2f}"


def mean_line(name: str, mean: float, spread: float | None) -> str:
    return metric_value(name, mean) + ("" if spread is None else f" ± {metric_value(name, spread)}")


def setting_value(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(str, value)) or "-"
    return "-" if value is None else f"{value:.3g}" if isinstance(value, float) else str(value)


def settings_line(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {setting_value(value)}" for name, value in settings.items())


def metrics_line(values: Mapping[str, Any]) -> str:
    names = get_args(MetricName)
    return "  ".join(f"{name} {metric_value(name, value)}" for name, value in values.items() if name in names)


def event_line(event: Mapping[str, Any]) -> str:
    when = f"step {event['step']:,}  epoch {event['epoch']:.1f}  {format_duration(event['seconds'])}"
    if event["event"] == "train":
        return f"train  {when}  {metrics_line(event)}  lr {event['lr']:.2g}  {event['tokens_per_second']:,.0f} tokens/s"
    if event["event"] == "plateau":
        then = f"decaying the rate until step {event['end']:,}" if event["end"] > event["step"] else "stopping"
        return f"No progress in {event['waited']} validations: {then}."
    notes = {
        f"first {event['examples']} rows": event["step"] == 0,
        "averaged weights": event.get("averaged"),
        f"{event['cap_hits']:,} at the length cap": event["cap_hits"] and event["step"],
        "best": event.get("best"),
    }
    shown = ", ".join(note for note, applies in notes.items() if applies)
    return f"{event['event']:5}  {when}  {metrics_line(event)}" + (f"  ({shown})" if shown else "")


def sample_line(sample: Mapping[str, Any], most: int = 70) -> str:
    def short(text: str) -> str:
        return visible(text if len(text) <= most else text[: most - 1] + "…")

    source = short(" ".join([sample["source"], ";".join(sample.get("features", []))]).strip())
    if sample["prediction"] in sample.get("references", [sample["target"]]):
        return f"       = {source} → {short(sample['prediction'])}"
    return f"       ≠ {source} → {short(sample['prediction'])}  (reference: {short(sample['target'])})"
