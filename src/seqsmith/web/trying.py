"""The dashboard's box for trying a model. PyTorch is imported when it is first used."""

import threading
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from seqsmith.findings import UserError
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import find_models

if TYPE_CHECKING:
    from seqsmith.inference.loaded import LoadedModel

_MOST_WAITING = 4


class Attempt(BaseModel):
    model_config = ConfigDict(extra="forbid")

    run: str
    checkpoint: Annotated[str, Field(pattern=r"^(best|last|step-\d{1,12})$")] = "best"
    text: Annotated[str, Field(max_length=20_000)]
    features: Annotated[str, Field(max_length=1000)] = ""
    nbest: Annotated[int, Field(ge=1, le=16)] = 5


class Trying:
    def __init__(self) -> None:
        self._room, self._turn = threading.BoundedSemaphore(_MOST_WAITING), threading.Lock()
        self._load = lru_cache(maxsize=1)(_load)

    def __call__(self, folder: RunFolder, attempt: Attempt) -> dict[str, Any]:
        if not self._room.acquire(blocking=False):
            raise UserError("server-busy", "Other inputs are still being tried.", "Try again in a moment.")
        try:
            with self._turn:
                return self._answer(folder, attempt)
        finally:
            self._room.release()

    def _answer(self, folder: RunFolder, attempt: Attempt) -> dict[str, Any]:
        from seqsmith.display.attention import record_of, within_budget
        from seqsmith.inference.attention import attention_of
        from seqsmith.inference.notices import Oddities, smoothing_caveats

        # By step and id, so that a live run's newer checkpoint, or a new run of the same name, is loaded anew.
        found = find_models(f"{folder.path}@{attempt.checkpoint}")
        model = self._load(
            tuple(f"{each.path}@step-{each.checkpoints.find(selector).step}" for each, selector in found),
            folder.record().id,
        )
        inputs = model.inputs(attempt.text, attempt.features or None)
        decoding = model.decoding({"nbest": attempt.nbest, "beam": min(16, model.settings.beam)})
        (prediction,) = model.predictor.predict(inputs, decoding)
        findings = *Oddities(model.predictor).add(inputs, [prediction]).findings(), *smoothing_caveats(model.smoothing)
        notes, attention = list(map(str, findings)), []
        try:
            attention = [
                record_of(
                    within_budget(attention_of(model.predictor, model.name, inputs[0], decoding)), 3, for_reading=True
                )
            ]
        except UserError as error:
            notes.append(str(error))
        return {"nbest": prediction.nbest, "attention": attention, "notes": notes}


def _load(references: tuple[str, ...], _identity: str) -> "LoadedModel":
    from seqsmith.inference.loaded import LoadedModel
    from seqsmith.settings.schema import Machine

    # On the CPU, so that looking at a run never takes memory from one that trains.
    return LoadedModel(references, Machine(device="cpu"))
