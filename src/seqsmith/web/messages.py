"""The requests and answers of `seqsmith serve`. The dashboard's box for trying a model uses the same forms."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import BaseModel, ConfigDict, Field

from seqsmith.findings import Finding

if TYPE_CHECKING:
    from seqsmith.inference.predictor import Prediction

MOST_INPUTS, MOST_BEAM, MOST_LENGTH = 256, 16, 1024

Tags = Annotated[str, Field(max_length=1000)]
_Beam = Annotated[int, Field(ge=1, le=MOST_BEAM)]


class Turn(BaseModel):
    role: str = Field(description="system, user or assistant; or a speaker's name.")
    content: str


Chat = Annotated[list[Turn], Field(min_length=1)]
_Inputs = str | Annotated[list[str | Chat], Field(min_length=1, max_length=MOST_INPUTS)] | Chat


class PredictionRequest(BaseModel):
    """Decoding settings that are left out are the server's."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    inputs: _Inputs = Field(description=f"One text or one list of turns, or up to {MOST_INPUTS} of those.")
    features: Tags | Annotated[list[Tags], Field(max_length=MOST_INPUTS)] | None = Field(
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

    @classmethod
    def of(cls, found: "Prediction") -> Self:
        nbest = [Candidate(prediction=text, score=round(score, 6)) for text, score in found.nbest]
        return cls(**nbest[0].model_dump(), nbest=nbest, cut=found.hit_cap or found.source_cut)


class Notice(BaseModel):
    code: str
    message: str


class Answers(BaseModel):
    model: str
    predictions: list[Answer] = Field(description="One for each input, in order.")
    warnings: list[Notice] = Field(description="Anything odd, such as symbols that training never saw.")

    @classmethod
    def of(cls, model: str, predictions: Sequence["Prediction"], findings: Iterable[Finding]) -> Self:
        warnings = [Notice(code=each.code, message=str(each)) for each in findings]
        return cls(model=model, predictions=list(map(Answer.of, predictions)), warnings=warnings)


class Refusal(BaseModel):
    detail: str
