"""A run's validation, built from its folder."""

from seqsmith.data.stored import stored_pairs
from seqsmith.inference.network_predictor import NetworkPredictor
from seqsmith.models.network import Network
from seqsmith.ranks import Ranks
from seqsmith.runs.folder import RunFolder
from seqsmith.settings.parsing import subset
from seqsmith.settings.schema import Scoring, TrainSettings
from seqsmith.training.validation import TextValidator, Validator
from seqsmith.workflows.stored import decoding_for


def build_validator(
    folder: RunFolder, settings: TrainSettings, predictor: NetworkPredictor[Network], ranks: Ranks
) -> Validator:
    if settings.fairseq:
        from seqsmith.workflows.fairseq.validation import FairseqValidator

        return FairseqValidator(folder, settings, predictor, ranks)
    pairs = stored_pairs(folder.data / "valid.jsonl")
    scoring, decoding = subset(Scoring, settings), decoding_for(settings, {})
    return TextValidator(predictor, pairs, settings.valid_rows or len(pairs), scoring, decoding, ranks)
