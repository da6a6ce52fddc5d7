"""`seqsmith serve`: one model behind a JSON route."""

import asyncio
from functools import partial
from typing import Annotated, Any

from fastapi import Depends, FastAPI
from fastapi.responses import RedirectResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

from seqsmith.findings import UserError
from seqsmith.inference.aids import Aids
from seqsmith.inference.loaded import LoadedModel
from seqsmith.web.batching import MOST_INPUTS, Batcher
from seqsmith.web.hosting import new_app

MOST_BEAM, MOST_LENGTH = 16, 1024

_Tags = Annotated[str, Field(max_length=1000)]
_Beam = Annotated[int, Field(ge=1, le=MOST_BEAM)]


class Turn(BaseModel):
    role: str = Field(description="system, user or assistant; or a speaker's name.")
    content: str


_Chat = Annotated[list[Turn], Field(min_length=1)]
_Inputs = str | Annotated[list[str | _Chat], Field(min_length=1, max_length=MOST_INPUTS)] | _Chat


class PredictionRequest(BaseModel):
    """Decoding settings that are left out are the server's."""

    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, json_schema_extra={"examples": [{"inputs": ["한국어"]}]}
    )

    inputs: _Inputs = Field(description=f"One text or one list of turns, or up to {MOST_INPUTS} of those.")
    features: _Tags | Annotated[list[_Tags], Field(max_length=MOST_INPUTS)] | None = Field(
        None, description="Tags such as V;PST: one string for all, or one for each input."
    )
    beam: _Beam | None = None
    nbest: _Beam | None = None
    max_length: Annotated[int, Field(ge=1, le=MOST_LENGTH)] | None = None
    length_penalty: Annotated[float, Field(ge=-10, le=10)] | None = None
    no_repeat_ngram: Annotated[int, Field(ge=0, le=MOST_LENGTH)] | None = None
    min_length: Annotated[int, Field(ge=0, le=MOST_LENGTH // 2)] | None = None
    repetition_penalty: Annotated[float, Field(ge=1, le=100)] | None = None


class Candidate(BaseModel):
    prediction: str
    score: float | None = Field(description="A log-probability by length. Label smoothing in training lowers it.")


class Answer(Candidate):
    nbest: list[Candidate]
    cut: bool = Field(description="Whether the input or the output was cut short at a limit.")


class Answers(BaseModel):
    model: str
    predictions: list[Answer] = Field(description="One for each input, in order.")


class Refusal(BaseModel):
    detail: str


def prediction_app(model: LoadedModel, defaults: dict[str, Any]) -> FastAPI:
    own = model.decoding(defaults)
    for name, value in (("beam", own.beam), ("nbest", own.nbest)):
        if value > MOST_BEAM:
            raise UserError(
                "bad-setting", f"A server's {name} is {MOST_BEAM} at most, not {value}.", f"Lower --{name}."
            )
    model.mention_smoothing()
    # The user's files are read once, and a fault in them shows now.
    batcher = Batcher(partial(model.predictor.predict, aids=Aids.of(own, model.notify)))
    app = new_app(title="seqsmith", summary="Predictions of one model.")
    refusals: dict[int | str, dict[str, Any]] = {status: {"model": Refusal} for status in (401, 403, 413, 422, 503)}

    @app.post("/predict", responses=refusals, dependencies=[Depends(HTTPBearer(auto_error=False))])
    async def predict(request: PredictionRequest) -> Answers:
        """Requests that arrive together are decoded together. 503 means that the queue is full."""
        inputs = model.inputs(request.model_dump()["inputs"], request.features)
        decoding = model.decoding(defaults | request.model_dump(exclude={"inputs", "features"}, exclude_none=True))
        answers = []
        for each in await asyncio.wrap_future(batcher.submit(inputs, decoding)):
            nbest = [Candidate(prediction=text, score=round(score, 6)) for text, score in each.nbest]
            answers.append(Answer(**nbest[0].model_dump(), nbest=nbest, cut=each.hit_cap or each.source_cut))
        return Answers(model=model.name, predictions=answers)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """It needs no token."""
        return {"status": "ok"}

    @app.get("/", include_in_schema=False)
    async def front() -> RedirectResponse:
        return RedirectResponse("docs")

    return app
