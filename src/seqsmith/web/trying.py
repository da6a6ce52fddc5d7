"""What the dashboard needs a model for: trying an input, and the error report. Only these import PyTorch."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from seqsmith.data.stored import stored_pairs
from seqsmith.findings import UserError, finding_of
from seqsmith.outcomes.scores import example_pairs
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import find_models
from seqsmith.runs.record import LeaderRecord
from seqsmith.web.messages import Answers, Chat, Tags

if TYPE_CHECKING:
    from seqsmith.inference.loaded import LoadedModel

_MOST_WAITING, _CANDIDATES = 4, 5


class Attempt(BaseModel):
    model_config = ConfigDict(extra="forbid")

    run: str
    checkpoint: Annotated[str, Field(pattern=r"^(best|last|step-\d{1,12})$")] = "best"
    inputs: Annotated[str, Field(max_length=20_000)] | Chat
    features: Tags = ""


class Trying:
    """Keeps the last model that it used."""

    def __init__(self) -> None:
        self._room, self._turn = threading.BoundedSemaphore(_MOST_WAITING), threading.Lock()
        self._load = lru_cache(maxsize=1)(_load)

    def answer(self, folder: RunFolder, attempt: Attempt) -> dict[str, Any]:
        from seqsmith.display.attention import record_of, within_budget
        from seqsmith.inference.attention import attention_of
        from seqsmith.inference.notices import smoothing_caveats

        with self._model(folder, attempt.checkpoint) as model:
            inputs = model.inputs(attempt.model_dump()["inputs"], attempt.features or None)
            decoding = model.decoding({})
            (found,) = model.predictor.predict(inputs, decoding)
            findings, attention = [*model.oddities().add(inputs, [found]).findings()], []
            if isinstance(attempt.inputs, str):
                # Asking for candidates can widen the beam, and so change the answer that `predict` gives.
                (wider,) = model.predictor.predict(inputs, model.decoding({"nbest": _CANDIDATES}))
                others = [each for each in wider.nbest if each[0] != found.text]
                found = replace(found, nbest=[*found.nbest, *others][:_CANDIDATES])
                findings += smoothing_caveats(model.smoothing)
                try:
                    seen = attention_of(model.predictor, model.name, inputs[0], decoding)
                    attention = [record_of(within_budget(seen), 3, for_reading=True)]
                except UserError as error:
                    findings.append(finding_of(error))
            return Answers.of(model.name, [found], findings).model_dump() | {"attention": attention}

    def report(self, folder: RunFolder) -> str:
        from seqsmith.inference.reports import report_page
        from seqsmith.inference.validators import validation_sample

        with self._model(folder, "best") as model:
            if not has_rows_to_report(folder):
                message = f"{folder.name} holds no rows that all of its models have yet to see."
                raise UserError("no-data", message, "`seqsmith evaluate RUN DATA --report errors.html` takes any rows.")
            pairs = validation_sample(stored_pairs(model.folder.valid_file), model.settings.valid_rows)
            result = model.evaluate_pairs(pairs, model.scoring(pairs, {}), {}, decode=True)
            return report_page(model, "the validation rows", result, {}, {})

    @contextmanager
    def _model(self, folder: RunFolder, checkpoint: str) -> Iterator["LoadedModel"]:
        """One request has it at a time."""
        if not self._room.acquire(blocking=False):
            raise UserError("server-busy", "The dashboard is still busy with other inputs.", "Try again in a moment.")
        try:
            with self._turn:
                # By step and id, so that a live run's newer checkpoint, or a new run of the same name, is loaded anew.
                found = find_models(f"{folder.path}@{checkpoint}")
                steps = (f"{each.path}@step-{each.checkpoints.find(selector).step}" for each, selector in found)
                yield self._load(tuple(steps), folder.record().id)
        finally:
            self._room.release()


def has_rows_to_report(folder: RunFolder) -> bool:
    """If each member of a vote held out other rows, the other members have trained on those."""
    records = (each.record() for each in (folder, *folder.members()[:1]))
    return bool(example_pairs(folder)) and not any(isinstance(each, LeaderRecord) and each.folded for each in records)


def _load(references: tuple[str, ...], _identity: str) -> "LoadedModel":
    from seqsmith.inference.loaded import LoadedModel
    from seqsmith.settings.schema import Machine

    # On the CPU, so that looking at a run never takes memory from one that trains.
    return LoadedModel(references, Machine(device="cpu"), notify=lambda _: None)
