"""Pages from templates. Whatever goes into one is escaped."""

import re
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from seqsmith.display.text import mean_line, metric_title, metric_value, setting_value
from seqsmith.settings.values import format_duration


def render(template: str, **values: Any) -> str:
    return templates("seqsmith.display").get_template(template).render(**values)


@cache
def templates(package: str) -> Environment:
    environment = Environment(
        loader=PackageLoader(package, "pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"asset": _asset, "metric": metric_value, "mean": mean_line, "metric_title": metric_title}
    environment.filters |= {
        "duration": format_duration,
        "setting": setting_value,
        "count": "{:,}".format,
        "with_code": _with_code,
    }
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment


def _with_code(message: str) -> Markup:
    """What a message holds in backticks is set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(message))))


def _asset(name: str) -> Markup:
    return Markup(files("seqsmith.display").joinpath("assets", name).read_text(encoding="utf-8"))
