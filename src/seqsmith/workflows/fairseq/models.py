"""What a `--path` or a `--finetune-from-model` names: a run's checkpoint, or a real fairseq file."""

import hashlib
from pathlib import Path
from typing import Any

from seqsmith.data.fairseq.tokenizer import DictionaryTokenizer
from seqsmith.findings import UserError
from seqsmith.interop.fairseq.checkpoint import FairseqCheckpoint
from seqsmith.models.builder import build_network, load_tokenizer
from seqsmith.models.transformer.model import Transformer
from seqsmith.runs.checkpoints import WEIGHTS
from seqsmith.runs.home import find_model
from seqsmith.workflows.stored import checkpoint_identity


def identity_at(path: str) -> dict[str, Any]:
    """In the form in which a run records its parent."""
    if not Path(path).is_file():
        folder, selector = find_model(path)
        return checkpoint_identity(folder, folder.checkpoints.find(selector))
    with Path(path).open("rb") as file:
        return {
            "run": None,
            "id": None,
            "checkpoint": Path(path).name,
            "sha256": hashlib.file_digest(file, "sha256").hexdigest(),
        }


def network_at(path: str, tokenizer: DictionaryTokenizer) -> Transformer:
    """It must have been trained with these dictionaries."""
    if Path(path).is_file():
        return FairseqCheckpoint.read(Path(path)).network(tokenizer)
    try:
        folder, selector = find_model(path)
    except UserError as error:
        if error.code != "no-such-run":
            raise
        raise UserError("no-such-run", f"{path} is neither a file nor a run's checkpoint.", "Check the path.") from None
    own = load_tokenizer(folder)
    if not isinstance(own, DictionaryTokenizer):
        message = f"{folder.name} was not trained on fairseq's dictionaries."
        raise UserError("bad-dictionary", message, "Use it with `seqsmith predict`, or with `seqsmith train --model`.")
    if (own.source.symbols, own.target.symbols) != (tokenizer.source.symbols, tokenizer.target.symbols):
        message = f"{folder.name} was trained with other dictionaries than the data's."
        fix = f"Preprocess with --srcdict and --tgtdict, giving those in {folder.tokenizer}."
        if (own.source.symbols, own.target.symbols) == (tokenizer.target.symbols, tokenizer.source.symbols):
            fix = "Swap --source-lang and --target-lang."
        raise UserError("bad-dictionary", message, fix)
    network = build_network(folder, folder.config()[0], own, folder.checkpoints.find(selector).path / WEIGHTS)
    assert isinstance(network, Transformer)
    return network
