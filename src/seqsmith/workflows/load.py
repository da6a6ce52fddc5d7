"""The public face of a trained model."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any, overload

from seqsmith.data.columns import no_features
from seqsmith.data.lines import is_text
from seqsmith.data.pairs import Data, Pair, split_features
from seqsmith.findings import UserError
from seqsmith.settings.parsing import parse
from seqsmith.settings.schema import Machine
from seqsmith.workflows.evaluating import evaluate_with_files
from seqsmith.workflows.using import LoadedModel, Runs


def load(run: Runs, *, device: str | None = None, precision: str | None = None) -> "Model":
    """Load a run's best checkpoint, or another: `"name@last"`, `"name@epoch-3"`, `"name@step-1200"`.

    A list of runs, or a group of seeds, loads as an ensemble.
    """
    return Model(LoadedModel(run, parse(Machine, {"device": device, "precision": precision})))


class Model:
    """What `seqsmith.load` returns. Keywords such as `beam=5` are the flags of the commands."""

    def __init__(self, loaded: LoadedModel) -> None:
        self._loaded = loaded

    def __repr__(self) -> str:
        return f"<Model {self._loaded.name}>"

    @overload
    def predict(self, text: str, features: str | None = None, **decoding: Any) -> str: ...

    @overload
    def predict(
        self, text: Iterable[str], features: str | Sequence[str] | None = None, **decoding: Any
    ) -> list[str]: ...

    def predict(
        self, text: str | Iterable[str], features: str | Sequence[str] | None = None, **decoding: Any
    ) -> str | list[str]:
        """One string gives one string, and a list gives a list. `features` are tags such as "V;PST"."""
        if decoding.get("nbest", 1) != 1:
            raise UserError("bad-setting", "predict() gives one output for each input.", "Call nbest(text, n).")
        texts = [prediction.text for prediction in self._loaded.predict(self._inputs(text, features), decoding)]
        return texts[0] if isinstance(text, str) else texts

    def nbest(self, text: str, n: int = 5, features: str | None = None, **decoding: Any) -> list[tuple[str, float]]:
        """The `n` best outputs for one input with their scores, best first."""
        return self._loaded.predict(self._inputs([text], features), decoding | {"nbest": n})[0].nbest

    @overload
    def log_probability(self, text: str, target: str, features: str | None = None) -> float: ...

    @overload
    def log_probability(self, text: str, target: list[str], features: str | None = None) -> list[float]: ...

    def log_probability(self, text: str, target: str | list[str], features: str | None = None) -> float | list[float]:
        """The natural logarithm of the probability of exactly this target, or of each of several candidates."""
        (pair,) = self._inputs([text], features)
        values = self._loaded.log_probabilities([pair._replace(references=(each,)) for each in _texts(target)])
        return values[0] if isinstance(target, str) else values

    def evaluate(
        self, data: Data, *, per_example: str | os.PathLike[str] | None = None, **settings: Any
    ) -> dict[str, Any]:
        """What `seqsmith evaluate --json` prints: `examples`, `metrics` and `signatures`."""
        return asdict(evaluate_with_files(self._loaded, data, settings, per_example))

    def _inputs(self, text: str | Iterable[str], features: str | Sequence[str] | None) -> list[Pair]:
        texts = _texts(text)
        if features and not self._loaded.known.features:
            raise UserError("bad-setting", "This run was trained without features.", "Leave them out.")
        if features is None and self._loaded.known.features:
            raise no_features("the input", fix='Pass them too, as in features="V;PST".')
        if isinstance(text, str) and features is not None and not isinstance(features, str):
            features = ";".join(features)
        tags = [features or ""] * len(texts) if features is None or isinstance(features, str) else features
        if len(tags) != len(texts):
            message = f"There are {len(texts)} inputs but {len(tags)} sets of features."
            raise UserError("missing-features", message, "Give one set for each input, or one string for all.")
        return [Pair(source, features=split_features(each)) for source, each in zip(texts, tags, strict=True)]


def _texts(given: str | Iterable[str]) -> list[str]:
    texts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for item in texts:
        if not isinstance(item, str) or not is_text(item):
            raise UserError("not-text", f"{item!r} is not text.", "Give a string or a list of strings.")
    return texts
