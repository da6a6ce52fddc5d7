"""Beam search, of which greedy search is the case of one. No row's result depends on the other rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from seqsmith.data.batches.batch import Rows
from seqsmith.models.decoding.candidates import best_candidates, log_normalizers
from seqsmith.models.decoding.constraints import Constraints
from seqsmith.models.decoding.terms import NO_TERMS, TermBeams, Terms
from seqsmith.models.network import Generator
from seqsmith.models.transfer import to_device, to_host
from seqsmith.settings.schema import Decoding

_NARROWEST_FOR_TERMS = 4


@dataclass(frozen=True)
class Hypothesis:
    ids: list[int]  # without the end token
    score: float  # the log-probability, divided by the length (end token included) to the penalty's power

    def log_probability(self, decoding: Decoding) -> float:
        return self.score * (len(self.ids) + 1) ** decoding.length_penalty


def beam_width(decoding: Decoding) -> int:
    """A narrow beam has no place for a hypothesis that waits with a term."""
    return max(decoding.beam, decoding.nbest, _NARROWEST_FOR_TERMS if decoding.glossary else 1)


def beam_search(
    network: Generator,
    sources: Rows,
    caps: list[int],
    decoding: Decoding,
    terms: Terms = NO_TERMS,
    may_stop: Callable[[], None] = lambda: None,
) -> list[list[Hypothesis]]:
    """Each row's best hypotheses, best first, none with more tokens than the row's cap, and all with its `terms`.

    The host keeps the beams, so that a step reads from the device once and writes to it once.
    """
    beam, decoder = beam_width(decoding), network.start_decoding(sources)
    owing = TermBeams(terms, network, beam) if (terms := terms.fitting(caps)) else None
    constraints, finished = Constraints(network, decoding), _Finished(caps, beam, decoding)
    rows, all_caps = np.arange(len(sources)), np.array(caps)
    history = np.empty((len(rows), 1, 0), dtype=np.int64)
    newest, reached = None, torch.zeros(len(rows), 1, device=network.device)
    while True:
        may_stop()
        logits = decoder.step(newest).float()
        normalizers = log_normalizers(logits)
        # As in transformers, whose beam search penalizes log-probabilities, and whose greedy search logits.
        constraints.penalize_repeats(logits, history, normalizers[..., None] if beam > 1 else 0.0)
        offsets, allowed = reached - normalizers, partial(constraints.applied, history=history, caps=all_caps[rows])
        if owing:
            totals, parents, tokens = owing.candidates(logits, offsets, allowed, all_caps[rows] - history.shape[2])
        else:
            # Twice the beam, so that a full beam goes on even if every hypothesis could end here.
            found = to_host(*best_candidates(allowed(logits), offsets, 2 * beam))
            totals, (parents, tokens) = found[0], found[1:].astype(np.int64)
        ends = tokens == network.end_id
        finished.add(rows, history, parents, totals, ends)

        totals[ends] = -np.inf
        ranks, length = np.argsort(~np.isfinite(totals), kind="stable")[:, :beam], history.shape[2] + 1
        leading = zip(rows.tolist(), totals.max(1).tolist(), strict=True)
        going = np.flatnonzero([finished.can_improve(row, total, length) for row, total in leading])
        if not len(going):
            return finished.best()
        totals, parents, tokens = (each[going[:, None], ranks[going]] for each in (totals, parents, tokens))
        numbers = (going[:, None] * history.shape[1] + parents).ravel()
        reached, newest, hypotheses, kept = to_device([totals, tokens, numbers, going], network.device)
        if len(going) < len(rows):
            decoder.select(hypotheses, kept)
        elif beam > 1:
            decoder.select(hypotheses, None)
        if owing:
            owing.advance(going, parents, tokens)
        rows, history = rows[going], np.dstack([history[going[:, None], parents], tokens])


class _Finished:
    def __init__(self, caps: list[int], beam: int, decoding: Decoding) -> None:
        self._caps, self._beam, self._wanted, self._penalty = (caps, beam, decoding.nbest, decoding.length_penalty)
        self._most = beam if decoding.rules.ends_when_full else None
        self._rows: list[list[Hypothesis]] = [[] for _ in caps]

    def add(
        self, rows: np.ndarray, history: np.ndarray, parents: np.ndarray, totals: np.ndarray, ends: np.ndarray
    ) -> None:
        """An end token finishes a hypothesis only if it ranks within the beam."""
        places, ranks = (ends & np.isfinite(totals))[:, : self._beam].nonzero()
        scores = totals[places, ranks].astype(float) / (history.shape[2] + 1) ** self._penalty
        found = zip(places.tolist(), history[places, parents[places, ranks]].tolist(), scores.tolist(), strict=True)
        for place, ids, score in found:
            hypotheses = self._rows[rows[place]]
            if len(hypotheses) != self._most:
                hypotheses.append(Hypothesis(ids, score))
                hypotheses.sort(key=lambda hypothesis: -hypothesis.score)

    def can_improve(self, row: int, leading_total: float, length: int) -> bool:
        hypotheses = self._rows[row]
        if not leading_total > -torch.inf or len(hypotheses) == self._most:
            return False
        if len(hypotheses) < self._wanted:
            return True
        # With a full beam of results, go on only for a hypothesis that leads already: stopping outright
        # would lose a right answer to unlikely ones that merely ended sooner.
        if len(hypotheses) >= self._beam:
            return self._beam > 1 and leading_total / length**self._penalty > hypotheses[self._wanted - 1].score
        # A total only falls, so this is the best score that the row's live hypotheses could still reach.
        reachable = leading_total / max((self._caps[row] + 1) ** self._penalty, (length + 1) ** self._penalty)
        return reachable > hypotheses[self._wanted - 1].score

    def best(self) -> list[list[Hypothesis]]:
        # A row ends with nothing only if the network's numbers are not finite.
        return [hypotheses[: self._wanted] or [Hypothesis([], -torch.inf)] for hypotheses in self._rows]
