"""`seqsmith ui`: pages that only read the runs' folders."""

from collections import Counter
from collections.abc import Awaitable, Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.responses import FileResponse, HTMLResponse
from starlette.staticfiles import StaticFiles

from seqsmith.api.boards import Board
from seqsmith.api.compare import compare
from seqsmith.data.readers.known import KnownColumns
from seqsmith.data.stored import stored_pairs
from seqsmith.display.html import templates
from seqsmith.display.listings import compared_scores
from seqsmith.findings import UserError
from seqsmith.runs.boards import board_names
from seqsmith.runs.files import json_text
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import home, known_runs
from seqsmith.runs.listing import family_rows, list_runs
from seqsmith.runs.managing import log_end
from seqsmith.runs.record import GROUP, LeaderRecord, ModelRecord
from seqsmith.web.curves import curves_of
from seqsmith.web.guard import refusal
from seqsmith.web.hosting import new_app
from seqsmith.web.trying import Attempt, Trying

_MOST_COMPARED = 12
_HEADERS = {
    "Content-Security-Policy": "default-src 'self' data:; script-src 'self'; style-src 'self' 'unsafe-inline'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}

Names = Annotated[list[str] | None, Query()]


def dashboard_app() -> FastAPI:
    app, trying = new_app(openapi_url=None), Trying()

    @app.middleware("http")
    async def with_headers(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        response = await answer(request)
        response.headers.update(_HEADERS)
        return response

    @app.exception_handler(UserError)
    def refused(request: Request, error: UserError) -> Response:
        status = {"server-busy": 503, "no-such-run": 404, "no-such-board": 404}.get(error.code, 422)
        is_data = request.url.path.startswith("/private/")
        return refusal(status, str(error)) if is_data else _page("problem", status, problem=str(error))

    @app.get("/private/curves")
    def curves(run: Names = None) -> Response:
        names = _few(run)
        shown = [each for name in names for each in _with_curves(_find(name), is_alone=len(names) == 1)]
        return _json([{"name": folder.name, "curves": curves_of(folder)} for folder in shown])

    @app.post("/private/try")
    def attempt(body: Attempt) -> Response:
        return _json(trying(_find(body.run), body))

    app.get("/")(_runs)
    app.get("/run")(_run)
    app.get("/compare")(_comparison)
    app.get("/boards")(_boards)
    app.get("/health")(lambda: {"status": "ok"})
    app.get("/private/plotly.js")(lambda: FileResponse(_plotly(), headers={"Cache-Control": "max-age=86400"}))
    app.mount("/private", StaticFiles(packages=[("seqsmith.web", "assets"), ("seqsmith.display", "assets")]))
    return app


def _runs() -> Response:
    rows = list_runs()
    members = {name for row in rows for name in row.members}
    leaders = [row for row in reversed(rows) if row.name not in members]
    # Two folders in different places may have one name.
    names = Counter(row.name for row in leaders)
    listed = [
        (row, row.name if names[row.name] == 1 else row.path)
        for row in sorted(leaders, key=lambda row: row.status != "running")
    ]
    return _page("runs", rows=listed, counts=Counter(row.status for row in leaders), home=home().absolute())


def _run(name: str) -> Response:
    folder = _find(name)
    row, *members = family_rows(folder, folder.name)
    first = folder.trained_runs()[0]
    has_model = bool(first.checkpoints.all())
    facts = {
        "log": log_end(folder.log_file),
        "search": folder.search_results(),
        "study": folder.record_as(LeaderRecord).study if folder.is_study() else None,
        "checkpoints": folder.chosen().checkpoints.listing(),
        "settings": first.shown_settings(),
        "automatic": first.config()[1] if first.config_file.exists() else [],
        "test": folder.record().test_metrics,
        "example": stored_pairs(first.data / "valid.jsonl")[:1] if has_model and first.data.exists() else [],
        "takes_features": has_model and KnownColumns(**first.record_as(ModelRecord).columns).takes_features,
    }
    return _page("run", key=name, row=row, members=members, can_try=has_model, **facts)


def _comparison(run: Names = None) -> Response:
    names = _few(run)
    folders = list(map(_find, names))
    result: dict[str, Any] = compare(*(folder.path for folder in folders)) if folders else {"runs": [], "notes": []}
    return _page("compare", keys=names, scores=compared_scores(result["runs"]), **result)


def _boards() -> Response:
    boards = []
    for name in board_names():
        try:
            boards.append({"name": name, "metric": Board(name).metric, "ranking": Board(name).ranking, "problem": None})
        except UserError as error:
            boards.append({"name": name, "problem": str(error)})
    return _page("boards", boards=boards)


def _with_curves(folder: RunFolder, *, is_alone: bool) -> list[RunFolder]:
    """Beside other runs, a search is its winner. Alone, it is that and its latest trials."""
    members = folder.members()
    if not members or folder.kind() == GROUP:
        return folder.trained_runs()
    paths = [each.path for each in (*filter(None, [folder.winner()]), *reversed(members))]
    return list(map(RunFolder, sorted(list(dict.fromkeys(paths))[: _MOST_COMPARED if is_alone else 1])))


def _find(name: str) -> RunFolder:
    """Only among the runs that are listed: a request never names a path of its own choosing."""
    top, _, last = name.rpartition("/")
    found = []
    for folder in known_runs():
        keys = folder.path.name, str(folder.path.absolute())
        found += (
            [folder]
            if name in keys
            else [each for each in folder.members() if each.path.name == last]
            if top in keys
            else []
        )
    if len(found) == 1:
        return found[0]
    if found:
        raise UserError("no-such-run", f"Several runs are named {name!r}.", "Choose one from the list of runs.")
    raise UserError("no-such-run", f"There is no run {name!r}.", "It may have been deleted.")


def _few(names: list[str] | None) -> list[str]:
    if len(names or ()) > _MOST_COMPARED:
        raise UserError("bad-setting", f"Up to {_MOST_COMPARED} runs can be shown together.", "Choose fewer.")
    return list(dict.fromkeys(names or ()))


def _plotly() -> Path:
    """The chart library's own file, from its Python package, which is slow to import."""
    spec = find_spec("plotly")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).with_name("package_data") / "plotly.min.js"


def _page(template: str, status: int = 200, /, **values: Any) -> Response:
    text = templates("seqsmith.web").get_template(f"{template}.html").render(page=template, **values)
    return HTMLResponse(text.encode(errors="replace"), status, {"Cache-Control": "no-store"})


def _json(value: Any) -> Response:
    return Response(json_text(value).encode(errors="replace"), media_type="application/json")
