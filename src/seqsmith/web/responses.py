"""Pages and JSON as they are sent."""

from typing import Any

from fastapi import Response
from fastapi.responses import HTMLResponse

from seqsmith.display.html import templates
from seqsmith.runs.files import json_text

_HEADERS = {
    "Content-Security-Policy": "default-src 'self' data:; script-src 'self'; style-src 'self' 'unsafe-inline'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def page(template: str, status: int = 200, /, **values: Any) -> Response:
    return html(templates("seqsmith.web").get_template(f"{template}.html").render(page=template, **values), status)


def html(text: str, status: int = 200) -> Response:
    return HTMLResponse(text.encode(errors="replace"), status, _HEADERS)


def json(value: Any) -> Response:
    return Response(json_text(value).encode(errors="replace"), headers=_HEADERS, media_type="application/json")
