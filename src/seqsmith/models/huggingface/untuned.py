"""A Hugging Face model as it was published, in the guise of a run, so that it predicts and is scored as runs are."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from seqsmith.data.batches.batch import Batch, Rows
from seqsmith.data.pairs import Pair
from seqsmith.data.readers.known import EDITION, KnownColumns
from seqsmith.data.roles import ASSISTANT, USER
from seqsmith.findings import Notify, UserError
from seqsmith.models.family import Family, StoredRun
from seqsmith.models.huggingface import loading
from seqsmith.models.huggingface.adapting import grow_embeddings
from seqsmith.models.huggingface.network import PretrainedNetwork
from seqsmith.models.huggingface.tokenizer import PretrainedTokenizer
from seqsmith.models.huggingface.tokenizer_setup import adopt_tokenizer
from seqsmith.models.network import Network
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.record import EXPORT, ModelRecord, NetworkFacts, Origin
from seqsmith.settings.lengths import LengthCap, RowLimits
from seqsmith.settings.parsing import parse
from seqsmith.settings.schema import Beam, TrainSettings

_LONGEST_SOURCE, _LONGEST_OUTPUT = 4096, 256  # tokens
# In place of data, to try the tokenizer and the fast paths on.
_PROBES = ("one two", "The cat sat on the mat.", "안녕하세요 여러분")
# What makes it answer the same task as a run, in the same way.
_BORROWED = {"prefix", "system", "source_language", "target_language", "max_row_tokens", *Beam.model_fields}
_GENERATION_KEYS = {
    "num_beams": "beam",
    "length_penalty": "length_penalty",
    "no_repeat_ngram_size": "no_repeat_ngram",
    "repetition_penalty": "repetition_penalty",
    "max_new_tokens": "max_length",
}


@dataclass(frozen=True)
class Untuned(StoredRun):
    """It has no folder of ours, so it holds its parts itself."""

    fetched: PretrainedNetwork
    adopted: PretrainedTokenizer

    @property
    def tokenizer(self) -> PretrainedTokenizer:
        return self.adopted

    def network(self, weights: Path | None) -> Network:
        return self.fetched


def fetch_untuned(name: str, family: Family, like: StoredRun | None, notify: Notify) -> Untuned:
    """It reads and decodes as the run `like` does, or else as its own files say."""
    config = loading.fetch_config(name, "It is no run either: `seqsmith ps -a` lists those. ")
    model = loading.fetch_model(name, config, notify)
    given = like.settings.model_dump(include=_BORROWED) if like else _own_settings(model.generation_config)
    settings = parse(TrainSettings, given | {"model": name}, origin=name)
    tokenizer = _tokenizer(name, config, settings, notify)
    if len(tokenizer) > (rows := len(model.get_input_embeddings().weight)):
        grow_embeddings(model, len(tokenizer), range(rows, len(tokenizer)), range(rows))
    network = PretrainedNetwork(model, tokenizer)
    network.never_generated = sorted({*network.never_generated, *(model.generation_config.suppress_tokens or ())})
    sources, targets = [tokenizer.encode_source(Pair(text)) for text in _PROBES], map(tokenizer.encode_target, _PROBES)
    positions, prompt = loading.position_limit(config), len(tokenizer.framing.decoder_prompt)
    most = min(positions or _LONGEST_SOURCE, _LONGEST_SOURCE) // 2
    read, written = (Rows.of([ids[:most] for ids in side]) for side in (sources, targets))
    network.turn_off_unequal_paths(Batch(read, written))
    record = ModelRecord(
        kind=EXPORT,
        network=NetworkFacts(family.name, config.model_type, pretrained=True),
        columns=_columns(like, tokenizer).model_dump(),
        row_limits=RowLimits(settings.max_row_tokens, positions, not prompt, prompt, _end_to_cut(like)),
        length_cap=LengthCap(0.0, _LONGEST_OUTPUT, _LONGEST_OUTPUT),
        exported=[
            Origin(Path(name).resolve().name if Path(name).exists() else name, None, "untuned", _digest(network))
        ],
    )
    return Untuned(RunFolder(Path(name)), record, settings, family, network, tokenizer)


def _own_settings(generation: Any) -> dict[str, Any]:
    own = {ours: value for theirs, ours in _GENERATION_KEYS.items() if (value := getattr(generation, theirs, None))}
    return {"beam": 1, "max_row_tokens": _LONGEST_SOURCE} | own


def _tokenizer(name: str, config: Any, settings: TrainSettings, notify: Notify) -> PretrainedTokenizer:
    table = config.get_text_config().vocab_size
    try:
        tokenizer, _ = adopt_tokenizer(name, config, settings, _PROBES, notify, table=table, separates=False)
    except UserError as error:
        if error.code != "language-tags":
            raise
        fix = "Beside a run, `seqsmith compare` gives it that run's languages."
        raise UserError(error.code, error.message, fix) from None
    tokenizer.framing.prefix = settings.prefix or ""
    if tokenizer.framing.chat and settings.system:
        tokenizer.frame_chats(replace(tokenizer.framing.chat, system=settings.system))
    return tokenizer


def _columns(like: StoredRun | None, tokenizer: PretrainedTokenizer) -> KnownColumns:
    if like:
        return like.known.model_copy(update={"case_folds": {}})
    return KnownColumns(edition=EDITION, speakers=[USER, ASSISTANT] * tokenizer.frames_chats)


def _end_to_cut(like: StoredRun | None) -> str:
    return like.record.row_limits.truncate if like else "right"


def _digest(network: Network) -> str:
    digest = hashlib.sha256()
    for tensor in network.weights().values():
        digest.update(tensor.contiguous().numpy().data)
    return digest.hexdigest()
