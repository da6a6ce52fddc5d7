"""Progress and runs in Jupyter and Colab."""

import html
import sys
import time
from collections.abc import Mapping
from typing import Any

_SECONDS_BETWEEN_UPDATES = 0.5
_LEFT = 'style="text-align:left"'


def in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return getattr(shell, "kernel", None) is not None


class NotebookBar:
    """One output that is redrawn in place."""

    def __init__(self) -> None:
        self._handle: Any = None
        self._drawn = 0.0

    def show(self, text: str, share: float | None) -> None:
        if time.monotonic() - self._drawn >= _SECONDS_BETWEEN_UPDATES or not self._handle:
            value = "" if share is None else f' value="{share:.3f}"'
            self._draw(
                {
                    "text/html": f'<progress{value} style="width:16em"></progress>&ensp;{html.escape(text)}',
                    "text/plain": text,
                }
            )

    def close(self) -> None:
        if self._handle:
            self._draw({"text/html": "", "text/plain": ""})

    def _draw(self, content: dict[str, str]) -> None:
        display = sys.modules["IPython"].display.display
        if self._handle:
            self._handle.update(content, raw=True)
        else:
            self._handle = display(content, raw=True, display_id=True)
        self._drawn = time.monotonic()


def facts_html(title: str, facts: Mapping[str, str]) -> str:
    cells = "".join(
        f"<tr><th {_LEFT}>{html.escape(name)}</th><td {_LEFT}>{html.escape(value)}</td></tr>"
        for name, value in facts.items()
        if value
    )
    return (
        f'<table><caption style="caption-side:top;text-align:left"><b>{html.escape(title)}</b></caption>{cells}</table>'
    )
