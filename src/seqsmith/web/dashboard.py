"""`seqsmith ui`: pages that only read the runs' folders."""

from collections import Counter
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse

from seqsmith.api.boards import Board
from seqsmith.api.compare import compare
from seqsmith.display import listings
from seqsmith.findings import UserError
from seqsmith.runs.boards import board_names
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import home
from seqsmith.runs.listing import list_runs
from seqsmith.web import responses
from seqsmith.web.curves import curves_of
from seqsmith.web.guard import refusal
from seqsmith.web.hosting import add_assets, new_app, wording_of
from seqsmith.web.listed import ListedRuns
from seqsmith.web.run_page import facts_of
from seqsmith.web.trying import Attempt, Trying

_MOST_COMPARED = 12
_STATUSES = {"server-busy": 503, "no-such-run": 404, "no-such-board": 404}

Names = Annotated[list[str] | None, Query()]


def dashboard_app() -> FastAPI:
    app = new_app(openapi_url=None)
    trying, reporting = Trying(), Trying()  # so that a slow report holds up no one's input

    @app.exception_handler(UserError)
    def refused(request: Request, error: UserError) -> Response:
        return _problem(request, _STATUSES.get(error.code, 422), str(error))

    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> Response:
        return _problem(request, 422, wording_of(error))

    @app.exception_handler(404)
    def unknown(request: Request, _error: Exception) -> Response:
        return _problem(request, 404, "There is no such page.")

    @app.get("/private/curves")
    def curves(run: Names = None) -> Response:
        return responses.json(curves_of(_found(run, RunFolder.record)[0]))

    @app.post("/private/try")
    def attempt(body: Attempt) -> Response:
        return responses.json(trying.answer(ListedRuns().find(body.run), body))

    @app.get("/private/report")
    def report(name: str) -> Response:
        return responses.html(reporting.report(ListedRuns().find(name)))

    app.get("/")(_runs)
    app.get("/run")(_run)
    app.get("/compare")(_comparison)
    app.get("/boards")(_boards)
    app.get("/health")(lambda: {"status": "ok"})
    app.get("/private/plotly.js")(lambda: FileResponse(_plotly(), headers={"Cache-Control": "max-age=86400"}))
    add_assets(app)
    return app


def _problem(request: Request, status: int, message: str) -> Response:
    if request.method != "GET":
        return refusal(status, message)
    # The way back to the top is relative, since a proxy may have put the dashboard under a path.
    return responses.page("problem", status, problem=message, top="../" * (request.url.path.count("/") - 1))


def _runs() -> Response:
    rows = list_runs()
    members = {name for row in rows for name in row.members}
    newest_first = (row for row in reversed(rows) if row.name not in members)
    rows = sorted(newest_first, key=lambda row: row.status != "running")
    return responses.page(
        "runs",
        rows=rows,
        table=listings.runs_table(list(map(vars, rows))),
        counts=Counter(row.status for row in rows),
        home=home().absolute(),
        most=_MOST_COMPARED,
    )


def _run(name: str) -> Response:
    return responses.page("run", key=name, **facts_of(ListedRuns().find(name)))


def _comparison(run: Names = None) -> Response:
    try:
        folders, notes = _found(run, RunFolder.record)
        result = compare(*(each.path for each in folders))
    except UserError:
        # It is slower to try each run alone, but then one that is damaged does not hide the others.
        folders, notes = _found(run, lambda each: compare(each.path))
        result = compare(*(each.path for each in folders)) if folders else {"runs": [], "notes": []}
    table, keys = listings.comparison_table(result["runs"]), [str(each.path) for each in folders]
    return responses.page("compare", keys=keys, table=table, notes=notes + result["notes"])


def _boards() -> Response:
    listed = ListedRuns()
    return responses.page("boards", boards={name: _board(name, listed) for name in board_names()})


def _board(name: str, listed: ListedRuns) -> dict[str, Any]:
    try:
        ranking = Board(name).ranking
    except UserError as error:
        return {"problem": str(error)}
    runs = [[(each["run"], listed.path_of(each["run"], each["id"])) for each in entry["models"]] for entry in ranking]
    return {"problem": None, "table": listings.ranking_table(ranking), "runs": runs}


def _found(names: list[str] | None, read: Callable[[RunFolder], object]) -> tuple[list[RunFolder], list[str]]:
    """The runs that can be read, and a note on each other one."""
    if len(names or ()) > _MOST_COMPARED:
        raise UserError("bad-setting", f"Up to {_MOST_COMPARED} runs can be shown together.", "Choose fewer.")
    listed, folders, notes = ListedRuns(), [], []
    for name in dict.fromkeys(names or ()):
        try:
            read(folder := listed.find(name))
            folders.append(folder)
        except UserError as error:
            notes.append(str(error))
    return folders, notes


def _plotly() -> Path:
    """The chart library's own file, from its Python package, which is slow to import."""
    spec = find_spec("plotly")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).with_name("package_data") / "plotly.min.js"
