"""Predict and evaluate with a checkpoint, or with several as an ensemble."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from seqsmith.data.columns import no_features
from seqsmith.data.corpus import Corpus
from seqsmith.data.layout import KnownColumns
from seqsmith.data.length_cap import LengthCap
from seqsmith.data.pairs import Data, Pair, split_features
from seqsmith.data.row_limits import RowLimits
from seqsmith.display.reporter import Reporter
from seqsmith.findings import Finding, UserError, warning
from seqsmith.hardware import Hardware
from seqsmith.inference.evaluation import Evaluation, evaluate
from seqsmith.inference.notices import prediction_notices, unspellable_notice
from seqsmith.inference.predictor import Prediction, Predictor
from seqsmith.metrics.scoring import suitable_metrics
from seqsmith.models.builder import build_network, load_tokenizer
from seqsmith.models.ensemble import Ensemble
from seqsmith.models.network import Generator, Network
from seqsmith.runs.checkpoints import WEIGHTS, Checkpoint
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import find_models
from seqsmith.settings.parsing import parse, parse_groups
from seqsmith.settings.schema import Columns, Decoding, Machine, Scoring, Search, TrainSettings
from seqsmith.training.device_check import trusted_hardware
from seqsmith.workflows.reading import read_for_scoring

Runs = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def build_predictor(
    folder: RunFolder, settings: TrainSettings, hardware: Hardware, weights: Path | None
) -> Predictor[Network]:
    record, tokenizer = folder.record(), load_tokenizer(folder)
    network = build_network(folder, settings, tokenizer, weights).to(hardware.device)
    network.few_shapes = hardware.device.type == "mps"
    return Predictor(network, tokenizer, hardware, LengthCap(**record["length_cap"]), RowLimits(**record["row_limits"]))


def open_corpus(folder: RunFolder) -> Corpus:
    try:
        corpus = Corpus(folder.data, joined=folder.record()["row_limits"]["joined"])
    except (OSError, ValueError):
        corpus = None
    if corpus is None or len(corpus) != folder.record()["rows"]["train"]:
        raise UserError("damaged-run", f"{folder.data} is damaged or missing.", "Copy the run's whole folder again.")
    return corpus


def decoding_for(settings: TrainSettings, given: dict[str, Any]) -> Decoding:
    """The run's own decoding, which validation used, with whatever is given on top."""
    given = {name: value for name, value in given.items() if value is not None}
    return parse(Decoding, settings.model_dump(include=set(Search.model_fields)) | given)


def checkpoint_identity(folder: RunFolder, checkpoint: Checkpoint) -> dict[str, Any]:
    identity = {"run": folder.name, "id": folder.record()["id"]}
    return identity | {"checkpoint": checkpoint.name, "sha256": checkpoint.checksums[WEIGHTS]}


def require_same_vocabulary(folders: Sequence[RunFolder]) -> None:
    first, *others = ({file.name: file.read_bytes() for file in each.tokenizer.glob("*")} for each in folders)
    for folder, files in zip(folders[1:], others, strict=True):
        if files != first:
            message = f"{folder.name} and {folders[0].name} have different vocabularies."
            raise UserError(
                "not-alike", message, "Runs share one if their data and units are the same, as with --seeds."
            )


class LoadedModel:
    """A model in memory. The commands and the public `Model` both work through it."""

    def __init__(self, run: Runs, machine: Machine) -> None:
        references = [run] if isinstance(run, str | os.PathLike) else list(run) or [""]
        found = [each for reference in references for each in find_models(reference)]
        self.parts = [(folder, folder.checkpoints.find(selector, self.notify)) for folder, selector in found]
        require_same_vocabulary([folder for folder, _ in found])
        self.folder = found[0][0]
        self.known, (self.settings, _) = KnownColumns(**self.folder.record()["columns"]), self.folder.config()
        hardware = trusted_hardware(machine.device, machine.precision, self.notify)
        hardware = hardware.safe_for(self.folder.record()["network"], asked=bool(machine.precision), notify=self.notify)
        each = [build_predictor(folder, folder.config()[0], hardware, one.path / WEIGHTS) for folder, one in self.parts]
        network = each[0].network if len(each) == 1 else Ensemble([predictor.network for predictor in each])
        self.predictor = Predictor[Generator](network, each[0].tokenizer, hardware, each[0].cap, each[0].limits)

    @staticmethod
    def notify(finding: Finding) -> None:
        Reporter().notice(finding)

    @property
    def name(self) -> str:
        return "+".join(f"{folder.name}@step-{checkpoint.step}" for folder, checkpoint in self.parts)

    @property
    def memo(self) -> str:
        return self.folder.memo()

    @property
    def identity(self) -> list[dict[str, Any]]:
        """Enough to tell later exactly which weights these were."""
        return [checkpoint_identity(folder, checkpoint) for folder, checkpoint in self.parts]

    def require_same_vocabulary_as(self, run: str) -> None:
        require_same_vocabulary([find_models(run)[0][0], self.folder])

    def decoding(self, given: dict[str, Any]) -> Decoding:
        return decoding_for(self.settings, given)

    def scoring(self, pairs: Sequence[Pair], given: dict[str, Any]) -> Scoring:
        metrics = given.get("metric") or [*self.settings.metric, *suitable_metrics([pair.references for pair in pairs])]
        return parse(Scoring, {"rouge_units": self.settings.rouge_units} | given | {"metric": metrics})

    def read_pairs(self, data: Data, columns: Columns) -> list[Pair]:
        return read_for_scoring(data, columns, self.known, self.notify)

    def inputs_for(self, pairs: Sequence[Pair], origin: str) -> list[Pair]:
        """For pairs that were not read by this model's columns."""
        if self.known.features and not any(pair.features for pair in pairs):
            raise no_features(origin, fix="Give it --features when it is read.")
        return [pair if self.known.features else pair._replace(features=()) for pair in pairs]

    def predict(self, inputs: Sequence[Pair], given: dict[str, Any]) -> list[Prediction]:
        predictions = self.predictor.predict(inputs, self.decoding(given))
        self._tell(prediction_notices(self.predictor, inputs, predictions))
        return predictions

    def predict_typed(self, lines: Iterable[str], given: dict[str, Any]) -> Iterator[Prediction]:
        """Each line is answered before the next is read."""
        for line in lines:
            source, _, tags = line.rstrip("\n").partition("\t") if self.known.features else (line.rstrip("\n"), "", "")
            if self.known.features and source and not tags:
                self.notify(warning("missing-features", str(no_features("that line"))))
            else:
                yield from self.predict([Pair(source, features=split_features(tags))], given)

    def log_probabilities(self, pairs: Sequence[Pair]) -> list[float]:
        self._tell_of_targets(pairs, [])
        return [sum(each.log_probabilities) for each in self.predictor.score_targets(pairs)]

    def evaluate(self, data: Data, given: dict[str, Any], *, decode: bool = False) -> Evaluation:
        columns, decoding, scoring = parse_groups(given, Columns, Decoding, Scoring)
        pairs = self.read_pairs(data, Columns(**columns))
        return self.evaluate_pairs(pairs, self.scoring(pairs, scoring), decoding, decode=decode)

    def evaluate_pairs(
        self, pairs: Sequence[Pair], scoring: Scoring, decoding: dict[str, Any], *, decode: bool = False
    ) -> Evaluation:
        result = evaluate(self.predictor, pairs, scoring, self.decoding(decoding), decode=decode)
        self._tell_of_targets(pairs, result.predictions)
        return result

    def _tell_of_targets(self, pairs: Sequence[Pair], predictions: Sequence[Prediction]) -> None:
        self._tell(prediction_notices(self.predictor, pairs, predictions))
        self._tell(
            unspellable_notice([self.predictor.tokenizer.unknown_in_target(each.target) for each in pairs], "targets")
        )

    def _tell(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self.notify(finding)
