"""The public face of a trained model."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any, overload

from seqsmith.data.pairs import Data
from seqsmith.display.attention import Attention
from seqsmith.findings import UserError
from seqsmith.inference.loaded import LoadedModel, Runs, texts_of
from seqsmith.inference.reports import File, evaluate_with_files
from seqsmith.settings.parsing import parse
from seqsmith.settings.schema import Machine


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
    def predict(self, text: str, *, features: str | None = None, **decoding: Any) -> str: ...

    @overload
    def predict(
        self, text: Iterable[str], *, features: str | Sequence[str] | None = None, **decoding: Any
    ) -> list[str]: ...

    def predict(
        self, text: str | Iterable[str], *, features: str | Sequence[str] | None = None, **decoding: Any
    ) -> str | list[str]:
        """One string gives one string, and a list gives a list. `features` are tags such as "V;PST"."""
        if decoding.get("nbest", 1) != 1:
            raise UserError("bad-setting", "predict() gives one output for each input.", "Call nbest(text, n).")
        texts = [prediction.text for prediction in self._loaded.predict(self._loaded.inputs(text, features), decoding)]
        return texts[0] if isinstance(text, str) else texts

    def nbest(self, text: str, n: int = 5, *, features: str | None = None, **decoding: Any) -> list[tuple[str, float]]:
        """The `n` best outputs for one input with their scores, best first."""
        return self._loaded.predict(self._loaded.inputs([text], features), decoding | {"nbest": n})[0].nbest

    @overload
    def log_probability(self, text: str, target: str, *, features: str | None = None) -> float: ...

    @overload
    def log_probability(self, text: str, target: list[str], *, features: str | None = None) -> list[float]: ...

    def log_probability(
        self, text: str, target: str | list[str], *, features: str | None = None
    ) -> float | list[float]:
        """The natural logarithm of the probability of exactly this target, or of each of several candidates."""
        (pair,) = self._loaded.inputs([text], features)
        values = self._loaded.log_probabilities([pair._replace(references=(each,)) for each in texts_of(target)])
        return values[0] if isinstance(target, str) else values

    def evaluate(
        self,
        data: Data,
        *,
        per_example: File = None,
        report: File = None,
        by: str | Sequence[str] = (),
        **settings: Any,
    ) -> dict[str, Any]:
        """What `seqsmith evaluate --json` prints: `examples`, `metrics` and `signatures`."""
        return asdict(
            evaluate_with_files(
                self._loaded, data, settings, per_example, report, [by] if isinstance(by, str) else list(map(str, by))
            )
        )

    def attention(
        self, text: str, output: str | None = None, *, features: str | None = None, **decoding: Any
    ) -> Attention:
        """What the model attends to while it writes its own output, or the one that is given."""
        return self._loaded.attention(text, output, features, decoding)
