"""Draw outputs at random. Each row has a generator of its own, so its batch cannot change its draw."""

import random

import torch
from torch import Tensor

from seqsmith.data.batch import Rows
from seqsmith.models.constraints import Constraints
from seqsmith.models.network import Generator
from seqsmith.models.search import Hypothesis
from seqsmith.settings.schema import Decoding


def sample(
    network: Generator, sources: Rows, caps: list[int], decoding: Decoding, generators: list[random.Random]
) -> list[Hypothesis]:
    """One draw for each row, scored by the network's own probabilities, whatever the temperature."""
    device = network.device
    decoder = network.start_decoding(sources)
    constraints = Constraints(network, decoding)
    rows, row_caps = torch.arange(len(sources), device=device), torch.tensor(caps, device=device)
    history = torch.empty(len(rows), 1, 0, dtype=torch.long, device=device)
    totals = torch.zeros(len(rows), device=device)
    drawn: dict[int, Hypothesis] = {}
    while len(rows):
        logits = decoder.step(history[:, :, -1] if history.shape[2] else None)
        scores = constraints.applied(logits.log_softmax(-1, dtype=torch.float32), history, row_caps)[:, 0]
        luck = torch.tensor([generators[row].random() for row in rows.tolist()], device=device)
        tokens = _draw(scores, luck, decoding)
        totals += scores.gather(1, tokens)[:, 0]
        ends = (tokens[:, 0] == network.end_id) | (row_caps <= history.shape[2])
        divisor = (history.shape[2] + 1) ** decoding.length_penalty
        for row, ids, total in zip(rows[ends].tolist(), history[ends, 0].tolist(), totals[ends].tolist(), strict=True):
            drawn[row] = Hypothesis(ids, total / divisor)
        history = torch.cat([history, tokens[:, :, None]], dim=2)
        if ends.any():
            (kept,) = (~ends).nonzero(as_tuple=True)
            rows, row_caps, history, totals = rows[kept], row_caps[kept], history[kept], totals[kept]
            decoder.select(kept, kept)
    return [drawn[row] for row in range(len(sources))]


def _draw(scores: Tensor, luck: Tensor, decoding: Decoding) -> Tensor:
    probabilities = ((scores - scores.amax(-1, keepdim=True)) / decoding.temperature).softmax(-1)
    if decoding.top_p < 1:
        ranked, order = probabilities.sort(descending=True)
        beyond = ranked.cumsum(-1) - ranked >= decoding.top_p
        probabilities = probabilities.scatter(1, order, ranked.masked_fill(beyond, 0))
    cumulative = probabilities.cumsum(-1)
    # The point is above zero and at most the total, so it never lands on a token that has no probability.
    point = (1 - luck[:, None]).clamp_min(1e-12) * cumulative[:, -1:]
    return (cumulative < point).sum(-1, keepdim=True)
