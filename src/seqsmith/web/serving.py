"""`seqsmith serve`: one model behind a JSON route, and a page for trying it."""

import asyncio
from concurrent.futures import Future
from typing import Any, TypeVar

from fastapi import Depends, FastAPI, Request, Response
from fastapi.security import HTTPBearer
from starlette.requests import ClientDisconnect

from seqsmith.findings import UserError, warning
from seqsmith.inference.aids import Aids
from seqsmith.inference.loaded import LoadedModel
from seqsmith.outcomes.scores import example_pairs
from seqsmith.web.batching import Batcher
from seqsmith.web.hosting import add_assets, new_app
from seqsmith.web.messages import MOST_BEAM, Answers, PredictionRequest, Refusal
from seqsmith.web.responses import page

T = TypeVar("T")


def prediction_app(model: LoadedModel, defaults: dict[str, Any]) -> FastAPI:
    own = model.decoding(defaults)
    for name, value in (("beam", own.beam), ("nbest", own.nbest)):
        if value > MOST_BEAM:
            raise UserError(
                "bad-setting", f"A server's {name} is {MOST_BEAM} at most, not {value}.", f"Lower --{name}."
            )
    model.mention_smoothing()
    aids = Aids.of(own, model.notify)  # the user's files are read once, and a fault in them shows now
    batcher = Batcher(lambda inputs, decoding, stop: model.predictor.stoppable_by(stop).predict(inputs, decoding, aids))
    app, tags = new_app(title="seqsmith", summary="Predictions of one model."), _example_tags(model)
    example = {"inputs": ["text"]} | ({"features": tags} if tags else {})

    @app.post(
        "/predict",
        responses={status: {"model": Refusal} for status in (401, 403, 413, 422, 503)},
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        openapi_extra={"requestBody": {"content": {"application/json": {"example": example}}}},
    )
    async def predict(request: PredictionRequest, client: Request) -> Answers:
        """Requests that arrive together are decoded together. 503 means that the queue is full."""
        inputs = model.inputs(request.model_dump()["inputs"], request.features)
        decoding = model.decoding(defaults | request.model_dump(exclude={"inputs", "features"}, exclude_none=True))
        predictions = await _unless_left(client, batcher.submit(inputs, decoding))
        findings = [*model.oddities().add(inputs, predictions).findings()]
        if isinstance(request.features, list) and len(request.features) > len(inputs):
            message = "There is one input, so its list of features is read as one set of tags."
            findings.append(warning("missing-features", message, "For several sets, give the input once for each."))
        return Answers.of(model.name, predictions, findings)

    @app.exception_handler(ClientDisconnect)
    async def left(_request: Request, _error: ClientDisconnect) -> Response:
        return Response()  # which nobody receives

    @app.get("/health")
    async def health() -> dict[str, str]:
        """It needs no token."""
        return {"status": "ok"}

    @app.get("/", include_in_schema=False)
    async def front() -> Response:
        # A summariser reads turns too, but is not one to chat with.
        is_chat = bool(model.known.speakers) or model.predictor.tokenizer.frames_chats
        return page("serve", name=model.name, example=example, tags=tags, known=model.known, is_chat=is_chat)

    add_assets(app)
    return app


async def _unless_left(client: Request, work: Future[T]) -> T:
    # The body has been read, so the next message can only say that the client is gone.
    answer, leaving = asyncio.wrap_future(work), asyncio.ensure_future(client.receive())
    try:
        either: list[asyncio.Future[Any]] = [answer, leaving]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            raise ClientDisconnect
        return answer.result()
    finally:
        answer.cancel()
        leaving.cancel()


def _example_tags(model: LoadedModel) -> str:
    """Only tags are taken from the run's data, since its text may be private."""
    known, pairs = model.known, example_pairs(model.folder)
    return ";".join(pairs[0].features if pairs else [*known.tags[:1], *["V;PST"] * bool(known.features)])
