"""Models that cannot agree token by token, since they differ in family or direction, vote on whole outputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import add

import numpy as np

from seqsmith.inference.network_predictor import NetworkPredictor
from seqsmith.inference.predictor import Ids, Predictor
from seqsmith.models.decoding.search import Hypothesis
from seqsmith.models.decoding.terms import NO_TERMS, Terms
from seqsmith.models.network import Network
from seqsmith.settings.schema import Decoding

_HOPELESS = 6.0  # nats behind the last that its proposer would have given


@dataclass(frozen=True)
class Vote(Predictor):
    """An output's log-probability is the mean of the members'. So any one of them can rule it out."""

    members: Sequence[NetworkPredictor[Network]]
    proposers: Sequence[NetworkPredictor[Network]]  # one of each kind: more of them would find the same candidates

    @property
    def copies_unknown(self) -> bool:
        return any(member.copies_unknown for member in self.members)

    def counting_draws(self) -> "Vote":
        return replace(self, proposers=[each.counting_draws() for each in self.proposers])

    def stoppable_by(self, may_stop: Callable[[], None]) -> "Vote":
        members, proposers = ([each.stoppable_by(may_stop) for each in some] for some in (self.members, self.proposers))
        return replace(self, members=members, proposers=proposers)

    def generate(
        self, sources: Ids, caps: list[int], decoding: Decoding, terms: Terms = NO_TERMS
    ) -> list[list[Hypothesis]]:
        candidates = self._candidates(sources, caps, decoding, terms)
        rows = [row for row, each in enumerate(candidates) for _ in each]
        targets = [[*ids, self.tokenizer.end_id] for each in candidates for ids in each]
        found: list[list[Hypothesis]] = [[] for _ in sources]
        values = self.log_probabilities([sources[row] for row in rows], targets)
        for row, ids, each in zip(rows, targets, values, strict=True):
            found[row].append(Hypothesis(ids[:-1], sum(each) / len(ids) ** decoding.length_penalty))
        return [sorted(each, key=lambda one: -one.score)[: decoding.nbest] for each in found]

    def log_probabilities(self, sources: Ids, targets: Ids) -> list[list[float]]:
        votes: list[list[list[float]]] = [[] for _ in sources]
        for member in self.members:
            rows = _readable(member, list(map(add, sources, targets)))
            values = member.log_probabilities([sources[row] for row in rows], [targets[row] for row in rows])
            for row, each in zip(rows, values, strict=True):
                votes[row].append(each)
        return [np.mean(each, axis=0).tolist() for each in votes]

    def _candidates(self, sources: Ids, caps: list[int], decoding: Decoding, terms: Terms) -> list[Ids]:
        """Samples are those of the first member that can read the row."""
        # More than are wanted, since the vote may rank them otherwise.
        wanted = 2 * decoding.nbest if decoding.beam > 1 else decoding.nbest
        asked = decoding if decoding.sample else decoding.model_copy(update={"nbest": wanted})
        candidates: list[Ids] = [[] for _ in sources]
        for member in self.proposers:
            rows = [row for row in _readable(member, sources) if not (decoding.sample and candidates[row])]
            its_sources, its_caps = [sources[row] for row in rows], [caps[row] for row in rows]
            found = member.generate(its_sources, its_caps, asked, terms.of_rows(rows))
            for row, hypotheses in zip(rows, found, strict=True):
                totals = [each.log_probability(decoding) for each in hypotheses]
                for rank, each in enumerate(hypotheses):
                    has_a_chance = rank < decoding.nbest or totals[rank] > totals[decoding.nbest - 1] - _HOPELESS
                    if decoding.sample or (has_a_chance and each.ids not in candidates[row]):
                        candidates[row].append(each.ids)
        return candidates


def _readable(member: Predictor, sources: Ids) -> list[int]:
    """One that cannot copy unknown symbols leaves those rows to the others."""
    return [row for row, ids in enumerate(sources) if member.copies_unknown or max(ids) < len(member.tokenizer)]
