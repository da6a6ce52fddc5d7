"""What training and predicting both rebuild from a run's folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from seqsmith.data.corpus import Corpus
from seqsmith.data.length_cap import LengthCap
from seqsmith.data.row_limits import RowLimits
from seqsmith.findings import UserError
from seqsmith.hardware import Hardware
from seqsmith.inference.network_predictor import NetworkPredictor
from seqsmith.models.builder import build_network, load_tokenizer
from seqsmith.models.network import Network
from seqsmith.runs.checkpoints import WEIGHTS, Checkpoint
from seqsmith.runs.folder import RunFolder
from seqsmith.settings.parsing import parse
from seqsmith.settings.schema import Beam, Decoding, TrainSettings


def build_predictor(
    folder: RunFolder, settings: TrainSettings, hardware: Hardware, weights: Path | None
) -> NetworkPredictor[Network]:
    tokenizer = load_tokenizer(folder)
    network = build_network(folder, settings, tokenizer, weights).to(hardware.device)
    network.few_shapes = hardware.device.type == "mps"
    return NetworkPredictor(tokenizer, *limits_of(folder), network, hardware)


def limits_of(folder: RunFolder) -> tuple[LengthCap, RowLimits]:
    record = folder.record()
    return LengthCap(**record["length_cap"]), RowLimits(**record["row_limits"])


def open_corpus(folder: RunFolder) -> Corpus:
    try:
        corpus = Corpus(folder.data, decoder_only=folder.record()["row_limits"]["decoder_only"])
    except (OSError, ValueError):
        corpus = None
    if corpus is None or len(corpus) != folder.record()["rows"]["train"]:
        raise UserError("damaged-run", f"{folder.data} is damaged or missing.", "Copy the run's whole folder again.")
    return corpus


def decoding_for(settings: TrainSettings, given: dict[str, Any]) -> Decoding:
    """The run's own decoding, which validation used, with whatever is given on top."""
    given = {name: value for name, value in given.items() if value is not None}
    return parse(Decoding, settings.model_dump(include=set(Beam.model_fields)) | given)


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
