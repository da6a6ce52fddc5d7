"""Draw outputs at random. Each row has a generator of its own, so its batch cannot change its draw."""

import random

import numpy as np
import torch
from torch import Tensor

from seqsmith.data.batches.batch import Rows
from seqsmith.models.decoding.constraints import Constraints
from seqsmith.models.decoding.search import Hypothesis
from seqsmith.models.network import Generator
from seqsmith.models.transfer import to_device, to_host
from seqsmith.settings.schema import Decoding


def sample(
    network: Generator, sources: Rows, caps: list[int], decoding: Decoding, generators: list[random.Random]
) -> list[Hypothesis]:
    """One draw for each row, scored by the network's own probabilities, whatever the temperature."""
    decoder, constraints = network.start_decoding(sources), Constraints(network, decoding)
    rows, all_caps, totals = np.arange(len(sources)), np.array(caps), np.zeros(len(sources))
    history, newest = np.empty((len(rows), 1, 0), dtype=np.int64), None
    drawn: dict[int, Hypothesis] = {}
    while len(rows):
        scores = constraints.penalize_repeats(decoder.step(newest).float(), history).log_softmax(-1)
        scores = constraints.applied(scores, history, all_caps[rows])[:, 0]
        (luck,) = to_device([np.array([generators[row].random() for row in rows], np.float32)], network.device)
        newest = _draw(scores, luck, decoding)
        gains, tokens = to_host(scores.gather(1, newest), newest)[:, :, 0]
        totals[rows] += gains
        ends = (tokens == network.end_id) | (all_caps[rows] <= history.shape[2])
        for row, ids in zip(rows[ends].tolist(), history[ends, 0].tolist(), strict=True):
            drawn[row] = Hypothesis(ids, float(totals[row]) / (len(ids) + 1) ** decoding.length_penalty)
        rows, history = rows[~ends], np.dstack([history, tokens[:, None].astype(np.int64)])[~ends]
        if ends.any() and len(rows):
            (kept,) = to_device((~ends).nonzero(), network.device)
            newest = newest.index_select(0, kept)
            decoder.select(kept, kept)
    return [drawn[row] for row in range(len(sources))]


def temperature_and_top_p(decoding: Decoding) -> tuple[float, float]:
    """Within what 32 bits can hold. Beyond these bounds, draws are as good as greedy or uniform already."""
    return min(max(decoding.temperature, 1e-9), 1e9), max(decoding.top_p, 1e-9)


def _draw(scores: Tensor, luck: Tensor, decoding: Decoding) -> Tensor:
    temperature, top_p = temperature_and_top_p(decoding)
    if decoding.top_k and decoding.top_k < scores.shape[1]:
        scores = scores.masked_fill(scores < scores.topk(decoding.top_k).values[:, -1:], -torch.inf)
    probabilities = ((scores - scores.amax(-1, keepdim=True)) / temperature).softmax(-1)
    if top_p < 1:
        ranked, order = probabilities.sort(descending=True)
        beyond = ranked.cumsum(-1) - ranked >= top_p
        probabilities = probabilities.scatter(1, order, ranked.masked_fill(beyond, 0))
    cumulative = probabilities.cumsum(-1)
    # The point is above zero and at most the total, so it never lands on a token that has no probability.
    point = (1 - luck[:, None]).clamp_min(1e-12) * cumulative[:, -1:]
    return (cumulative < point).sum(-1, keepdim=True)
