"""Predict and evaluate with one of a run's checkpoints."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from seqsmith.data.columns import no_features
from seqsmith.data.corpus import Corpus
from seqsmith.data.inputs import read_inputs
from seqsmith.data.layout import KnownColumns
from seqsmith.data.length_cap import LengthCap
from seqsmith.data.pairs import Data, Pair, as_files, split_features
from seqsmith.data.row_limits import RowLimits
from seqsmith.display.reporter import Reporter
from seqsmith.findings import UserError, warning
from seqsmith.hardware import Hardware
from seqsmith.inference.evaluation import Evaluation, evaluate
from seqsmith.inference.notices import prediction_notices, unspellable_notice
from seqsmith.inference.predictor import Prediction, Predictor
from seqsmith.metrics.scoring import suitable_metrics
from seqsmith.models.builder import build_network, load_tokenizer
from seqsmith.runs.checkpoints import WEIGHTS
from seqsmith.runs.files import json_text
from seqsmith.runs.folder import RunFolder, find_run
from seqsmith.settings.parsing import parse, parse_groups
from seqsmith.settings.schema import Columns, Decoding, Machine, Scoring, Search, TrainSettings
from seqsmith.training.device_check import trusted_hardware
from seqsmith.workflows.reading import read_for_scoring


def build_predictor(folder: RunFolder, settings: TrainSettings, hardware: Hardware, weights: Path | None) -> Predictor:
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


class LoadedCheckpoint:
    """One checkpoint in memory. The commands and the public `Model` both work through it."""

    def __init__(self, run: str | os.PathLike[str], machine: Machine) -> None:
        self._notify = lambda finding: Reporter().notice(finding)
        folder, selector = find_run(run)
        self.known = KnownColumns(**folder.record()["columns"])
        self.checkpoint = folder.checkpoints.find(selector, self._notify)
        self.name = f"{folder.name}@step-{self.checkpoint.step}"
        self._settings, _ = folder.config()
        hardware = trusted_hardware(machine.device, machine.precision, self._notify)
        hardware = hardware.safe_for(folder.record()["network"], asked=bool(machine.precision), notify=self._notify)
        self.predictor = build_predictor(folder, self._settings, hardware, self.checkpoint.path / WEIGHTS)

    def predict_file(self, file: Path, given: dict[str, Any]) -> list[Prediction]:
        columns, decoding = parse_groups(given, Columns, Decoding)
        return self.predict(read_inputs(file, Columns(**columns), self.known), decoding)

    def predict_typed(self, lines: Iterable[str], given: dict[str, Any]) -> Iterator[Prediction]:
        """Each line is answered before the next is read."""
        _, decoding = parse_groups(given, Columns, Decoding)
        for line in lines:
            source, _, tags = line.rstrip("\n").partition("\t") if self.known.features else (line.rstrip("\n"), "", "")
            if self.known.features and source and not tags:
                self._notify(warning("missing-features", str(no_features("that line"))))
            else:
                yield from self.predict([Pair(source, features=split_features(tags))], decoding)

    def log_probabilities(self, pairs: Sequence[Pair]) -> list[float]:
        unknown = [self.predictor.tokenizer.unknown_in_target(pair.target) for pair in pairs]
        for finding in (*prediction_notices(self.predictor, pairs, []), *unspellable_notice(unknown, "targets")):
            self._notify(finding)
        return [sum(each.log_probabilities) for each in self.predictor.score_targets(pairs)]

    def predict(self, inputs: Sequence[Pair], given: dict[str, Any]) -> list[Prediction]:
        predictions = self.predictor.predict(inputs, decoding_for(self._settings, given))
        for finding in prediction_notices(self.predictor, inputs, predictions):
            self._notify(finding)
        return predictions

    def evaluate(self, data: Data, given: dict[str, Any], per_example: Path | None) -> Evaluation:
        columns, decoding, scoring = parse_groups(given, Columns, Decoding, Scoring)
        pairs = read_for_scoring(data, Columns(**columns), self.known, self._notify)
        metrics = scoring.get("metric") or [*self._settings.metric, *suitable_metrics([p.references for p in pairs])]
        scoring = {"rouge_units": self._settings.rouge_units} | scoring | {"metric": metrics}
        if per_example:
            if per_example.resolve() in [file.resolve() for file in as_files(data) or ()]:
                raise UserError(
                    "unwritable", f"--per-example would overwrite the data, {per_example}.", "Name another file."
                )
            _write_examples(per_example, [], mode="a")  # fail before the work, not after it
        result = evaluate(
            self.predictor, pairs, Scoring(**scoring), decoding_for(self._settings, decoding), decode=bool(per_example)
        )
        unknown = [self.predictor.tokenizer.unknown_in_target(pair.target) for pair in pairs]
        for finding in (
            *prediction_notices(self.predictor, pairs, result.predictions),
            *unspellable_notice(unknown, "targets"),
        ):
            self._notify(finding)
        if per_example:
            _write_examples(per_example, result.examples(), mode="w")
        return result


def _write_examples(file: Path, examples: Iterable[dict[str, Any]], mode: str) -> None:
    try:
        with file.open(mode, encoding="utf-8", newline="\n") as lines:
            lines.writelines(json_text(example) + "\n" for example in examples)
    except OSError as error:
        raise UserError("unwritable", f"Cannot write {file}: {error.strerror}.", "Name another file.") from None
