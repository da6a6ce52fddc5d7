"""Beam search, of which greedy search is the case of one. No row's result depends on the other rows."""

from dataclasses import dataclass

import torch
from torch import Tensor

from seqsmith.data.batch import Rows
from seqsmith.models.candidates import best_candidates, log_normalizers
from seqsmith.models.constraints import Constraints
from seqsmith.models.network import Generator
from seqsmith.settings.schema import Decoding, FairseqDecoding


@dataclass(frozen=True)
class Hypothesis:
    ids: list[int]  # without the end token
    score: float  # the log-probability, divided by the length (end token included) to the penalty's power


def beam_search(network: Generator, sources: Rows, caps: list[int], decoding: Decoding) -> list[list[Hypothesis]]:
    """Each row's best hypotheses, best first, none with more tokens than the row's cap."""
    device, beam = network.device, max(decoding.beam, decoding.nbest)
    decoder = network.start_decoding(sources)
    constraints = Constraints(network, decoding)
    finished = _Finished(caps, beam, decoding)
    rows, row_caps = list(range(len(sources))), torch.tensor(caps, device=device)
    history = torch.empty(len(rows), 1, 0, dtype=torch.long, device=device)
    totals = torch.zeros(len(rows), 1, device=device)
    while True:
        logits = decoder.step(history[:, :, -1] if history.shape[2] else None).float()
        offsets = totals - log_normalizers(logits)
        # Twice the beam, so that a full beam goes on even if every hypothesis could end here.
        totals, parents, tokens = best_candidates(constraints.applied(logits, history, row_caps), offsets, 2 * beam)
        ends = tokens == network.end_id
        finished.add(rows, history, parents, totals, ends)

        totals, ranks = totals.masked_fill(ends, -torch.inf).topk(min(beam, totals.shape[1]))
        parents = parents.gather(1, ranks) + torch.arange(len(rows), device=device)[:, None] * history.shape[1]
        history = torch.cat([history.flatten(0, 1)[parents], tokens.gather(1, ranks)[:, :, None]], dim=2)

        leading = totals[:, 0].tolist()
        going = [at for at, row in enumerate(rows) if finished.can_improve(row, leading[at], history.shape[2])]
        if not going:
            return finished.best()
        kept = None
        if len(going) < len(rows):
            kept, rows = torch.tensor(going, device=device), [rows[at] for at in going]
            history, totals, parents, row_caps = history[kept], totals[kept], parents[kept], row_caps[kept]
        if beam > 1 or kept is not None:
            decoder.select(parents.flatten(), kept)


class _Finished:
    def __init__(self, caps: list[int], beam: int, decoding: Decoding) -> None:
        self._caps, self._beam, self._wanted, self._penalty = (caps, beam, decoding.nbest, decoding.length_penalty)
        self._most = beam if isinstance(decoding, FairseqDecoding) else None
        self._rows: list[list[Hypothesis]] = [[] for _ in caps]

    def add(self, rows: list[int], history: Tensor, parents: Tensor, totals: Tensor, ends: Tensor) -> None:
        """An end token finishes a hypothesis only if it ranks within the beam."""
        places, ranks = (ends & totals.isfinite())[:, : self._beam].nonzero(as_tuple=True)
        scores = totals[places, ranks].cpu().double() / (history.shape[2] + 1) ** self._penalty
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
