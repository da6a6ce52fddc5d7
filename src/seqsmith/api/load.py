"""The public face of a trained model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, overload

from seqsmith.answering.conversation import Conversation
from seqsmith.api.predict import predict_table
from seqsmith.data.pairs import Data
from seqsmith.data.readers.formats.frames import is_frame
from seqsmith.data.readers.inputs import read_inputs
from seqsmith.display.attention import Attention
from seqsmith.findings import UserError
from seqsmith.inference.loaded import LoadedModel, Runs, texts_of
from seqsmith.inference.reports import evaluate_with_files
from seqsmith.outputs.files import File
from seqsmith.settings.parsing import parse, parse_groups
from seqsmith.settings.schema import Columns, Decoding, Machine

Turns = Sequence[Mapping[str, Any]]


def load(run: Runs, *, device: str | None = None, precision: str | None = None) -> "Model":
    """Load a run's best checkpoint, or another: `"name@last"`, `"name@epoch-3"`, `"name@step-1200"`.

    A list of runs, or a group of seeds, loads as an ensemble. An export loads too, and so does a Hugging Face model
    as it was published, by its folder or as `"owner/name"`.
    """
    return Model(LoadedModel(run, parse(Machine, {"device": device, "precision": precision})))


def _is_table(data: object) -> bool:
    """Going through one would give its columns' names, or records."""
    is_records = isinstance(data, list | tuple) and bool(data) and isinstance(data[0], Mapping)
    return is_records or isinstance(data, Mapping) or is_frame(data)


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
        self, text: Iterable[str | Turns], *, features: str | Sequence[str] | None = None, **decoding: Any
    ) -> list[str]: ...

    @overload
    def predict(self, text: Turns, *, features: str | None = None, **decoding: Any) -> str: ...

    def predict(
        self, text: str | Turns | Iterable[str | Turns], *, features: str | Sequence[str] | None = None, **decoding: Any
    ) -> str | list[str]:
        """One string gives one string, and a list gives a list. `features` are tags such as "V;PST".

        A list of turns, such as `[{"role": "user", "content": "Hello"}]`, stands wherever a string can.
        A DataFrame, a Dataset or a list of records is read like the training table, and gives a list.
        """
        if decoding.get("nbest", 1) != 1:
            raise UserError("bad-setting", "predict() gives one output for each input.", "Call nbest(text, n).")
        is_one = self._loaded.is_one_input(text)
        if not is_one and _is_table(text):
            columns, decoding = parse_groups(decoding | {"features": features}, Columns, Decoding)
            rows = read_inputs(text, Columns(**columns), self._loaded.known, self._loaded.notify)
            inputs = [each.pair for each in rows]
        else:
            inputs = self._loaded.inputs(text, features)
        texts = [prediction.text for prediction in self._loaded.predict(inputs, decoding)]
        return texts[0] if is_one else texts

    def chat(self, *, system: str | None = None, features: str | None = None, **decoding: Any) -> Conversation:
        """A conversation, whose `say(text)` gives an answer in the light of its `turns`."""
        return Conversation(self._loaded, system, features, decoding)

    def predict_table(self, data: Data, *, out: File | None = None, **settings: Any) -> list[dict[str, Any]]:
        """What `seqsmith predict --keep-columns` writes: a record for each output. `data` is a file or rows."""
        return predict_table(self._loaded, data, out, settings)

    def nbest(self, text: str, n: int = 5, *, features: str | None = None, **decoding: Any) -> list[tuple[str, float]]:
        """The `n` best outputs for one input with their scores, best first."""
        self._loaded.mention_smoothing()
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
        per_example: File | None = None,
        report: File | None = None,
        by: str | Sequence[str] = (),
        **settings: Any,
    ) -> dict[str, Any]:
        """What `seqsmith evaluate --json` prints: `examples`, `metrics` and `signatures`."""
        columns = [by] if isinstance(by, str) else list(map(str, by))
        return asdict(evaluate_with_files(self._loaded, data, settings, per_example, report, columns))

    def attention(
        self, text: str, output: str | None = None, *, features: str | None = None, **decoding: Any
    ) -> Attention:
        """What the model attends to while it writes its own output, or the one that is given."""
        return self._loaded.attention(text, output, features, decoding)
