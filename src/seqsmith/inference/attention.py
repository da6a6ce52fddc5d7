"""What a network attends to, for one input and one output."""

import numpy as np

from seqsmith.data.batches.batch import Batch, Rows
from seqsmith.data.pairs import Pair
from seqsmith.display.attention import Attention, AttentionMap
from seqsmith.findings import UserError, counted
from seqsmith.inference.network_predictor import NetworkPredictor
from seqsmith.inference.predictor import Predictor
from seqsmith.inference.vote import Vote
from seqsmith.models.network import Network
from seqsmith.settings.schema import Decoding

_START, _CUT = "<start>", "<cut>"
_LONGEST = 256


def attention_of(predictor: Predictor, name: str, pair: Pair, decoding: Decoding) -> Attention:
    """The output is the pair's target, or else the network's own. Of a vote, the first member is shown."""
    shown = predictor.members[0] if isinstance(predictor, Vote) else predictor
    if not isinstance(shown, NetworkPredictor) or not isinstance(shown.network, Network):
        raise UserError(
            "bad-setting",
            f"{name} is an ensemble or an export, which shows no attention.",
            "Name one model, such as RUN/seed-1.",
        )
    if not pair.source.strip():
        raise UserError("bad-setting", "The text is empty.", "Give an input for the model.")
    predictor = predictor if predictor.copies_unknown == shown.copies_unknown else shown
    tokenizer, (source, target) = predictor.tokenizer_for(pair), predictor.encode(pair)
    _require_short(source, "input")
    is_cut = False
    if not pair.references:
        cap = min(predictor.cap_for(len(source), decoding), _LONGEST - 1)
        target = predictor.generate([source], [cap], decoding)[0][0].ids
        is_cut, target = len(target) >= cap, [*target, tokenizer.end_id]
    _require_short(target, "output")
    with shown.inference():
        weights = shown.network.attention(Batch(Rows.of([source]), Rows.of([target])))
    arrays = {kind: each.float().cpu().numpy() for kind, each in weights.items()}
    read, written = tokenizer.source_labels(source), tokenizer.labels(target)
    written[-1] = _CUT if is_cut else written[-1]
    # A decoder-only network starts its answer at the source's last token.
    attended, start = (read[:-1], read[-1]) if predictor.limits.decoder_only else (read, _START)
    labels = {"encoder": (read, read), "decoder": (written, [start, *written[:-1]]), "cross": (written, attended)}
    # A kind of attention that the network lacks has no layers.
    maps = {
        kind: AttentionMap(arrays.get(kind, np.zeros((0, 1, len(rows), len(columns)))), rows, columns)
        for kind, (rows, columns) in labels.items()
    }
    return Attention(name, pair.source, pair.target if pair.references else tokenizer.decode(target), **maps)


def _require_short(ids: list[int], what: str) -> None:
    if len(ids) > _LONGEST:
        message = f"The {what} has {counted(len(ids), 'token')}, and attention is shown for up to {_LONGEST}."
        raise UserError("rows-too-long", message, "Give a part of it.")
