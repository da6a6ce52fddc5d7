"""Make beam search write given terms, by dynamic beam allocation (Post and Vilar, 2018; Hu et al., 2019).

Hypotheses that still owe the same number of tokens form a bank. The banks take turns at the beam's places, so that one
which has paid for a term is not pushed out by those that have put it off.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from seqsmith.models.decoding.candidates import best_candidates
from seqsmith.models.network import Generator
from seqsmith.models.transfer import to_device, to_host

Term = list[list[int]]  # its spellings, of which any one will do
OPENING = -1  # a spelling that begins with this counts only at the start of the output

_NOTHING, _UNREACHABLE = -2, 1 << 20
# Nats that a token still owed is expected to cost, by which the banks are ranked. Chosen on Multi30k's dev set.
_PRICE = 4.0


def fewest_tokens(terms: Sequence[Term]) -> int:
    """The room in which all the terms are sure to fit."""
    return sum(min(len(ids) for ids in term if ids[0] != OPENING) for term in terms)


@dataclass(frozen=True)
class Terms:
    """What each row's output must hold."""

    rows: Sequence[Sequence[Term]] = ()  # none at all if no row has any
    word_parts: Sequence[int] = ()  # tokens that would make a term into a longer word, and so may not follow it

    def __bool__(self) -> bool:
        return any(self.rows)

    def of_rows(self, rows: Iterable[int]) -> "Terms":
        return Terms([self.rows[row] for row in rows], self.word_parts) if self else self

    def fitting(self, caps: Sequence[int]) -> "Terms":
        rows = [
            [term for count, term in enumerate(terms, 1) if fewest_tokens(terms[:count]) <= cap]
            for terms, cap in zip(self.rows, caps, strict=False)
        ]
        return Terms(rows, self.word_parts)

    def backwards(self) -> "Terms":
        """For a network that writes from the end, and so cannot know where an output will start."""
        return Terms([[[ids[::-1] for ids in term if ids[0] != OPENING] for term in terms] for terms in self.rows])


NO_TERMS = Terms()


class TermBeams:
    """How far each hypothesis has come with each spelling of each of its row's terms."""

    def __init__(self, wanted: Terms, network: Generator, beam: int) -> None:
        self._end, self._beam, rows = network.end_id, beam, wanted.rows
        (self._word_parts,) = to_device([np.array(wanted.word_parts, dtype=np.int64)], network.device)
        self._ends_a_term = np.zeros((len(rows), 1), dtype=bool)
        terms = [term for row in rows for term in row]
        shape = len(rows), 1, max(map(len, rows)), max(map(len, terms))
        self._tokens = np.full((*shape, 1 + max(len(ids) for term in terms for ids in term)), _NOTHING)
        self._lengths = np.zeros(shape, dtype=np.int64)  # a term that only pads its row is written already
        for row, its_terms in enumerate(rows):
            for place, term in enumerate(its_terms):
                self._lengths[row, 0, place] = _UNREACHABLE
                for number, ids in enumerate(term):
                    self._tokens[row, 0, place, number, : len(ids)] = ids
                    self._lengths[row, 0, place, number] = len(ids)
        self._written = (self._tokens[..., 0] == OPENING).astype(np.int64)

    def candidates(
        self, logits: Tensor, offsets: Tensor, allowed: Callable[[Tensor], Tensor], room: np.ndarray
    ) -> list[np.ndarray]:
        """The totals, the parents and the tokens, in the order in which they deserve a place.

        A hypothesis offers its likeliest `allowed` tokens, and any that brings a term on, allowed or not. Each row
        has `room` for so many more tokens.
        """
        rows, hypotheses, _ = logits.shape
        owed = self._next_tokens().reshape(rows, hypotheses, -1)
        places, after_terms = to_device([owed.clip(0), np.flatnonzero(self._ends_a_term)], logits.device)
        of_owed, free = logits.gather(2, places) + offsets[..., None], allowed(logits).flatten(0, 1)
        free.index_put_((after_terms[:, None], self._word_parts), free.new_full((), -torch.inf))
        best, _, likely = best_candidates(free[:, None], offsets.view(-1, 1), self._beam + 1)
        values = torch.cat([of_owed.flatten(0, 1), best, likely], 1)
        totals, likely_ids = np.split(to_host(values).reshape(rows, hypotheses, -1), [-likely.shape[1]], 2)
        tokens = np.dstack([owed, likely_ids.astype(np.int64)])
        is_repeat = np.tril(tokens[..., None] == tokens[..., None, :], -1).any(-1)
        totals[is_repeat | (tokens < 0)] = -np.inf

        parents = np.arange(hypotheses).repeat(tokens.shape[2])[None].repeat(rows, 0)
        totals, tokens = totals.reshape(rows, -1), tokens.reshape(rows, -1).clip(0)
        debts = self._debts(self._after(parents, tokens))
        totals[np.where(tokens == self._end, debts > 0, debts >= room[:, None])] = -np.inf
        order = _in_turns(totals, debts)[:, : 2 * self._beam]
        return [np.take_along_axis(each, order, 1) for each in (totals, parents, tokens)]

    def advance(self, rows: np.ndarray, parents: np.ndarray, tokens: np.ndarray) -> None:
        self._tokens, self._lengths, self._written = self._tokens[rows], self._lengths[rows], self._written[rows]
        was_open = np.take_along_axis(self._is_open, parents[..., None], 1)
        self._written = self._after(parents, tokens)
        self._ends_a_term = (was_open & ~self._is_open).any(-1)

    @property
    def _is_open(self) -> np.ndarray:
        return (self._written < self._lengths).all(-1)

    def _next_tokens(self) -> np.ndarray:
        return np.where(self._is_open[..., None], self._expected(self._written), _NOTHING)

    def _expected(self, written: np.ndarray) -> np.ndarray:
        return np.take_along_axis(self._tokens, written[..., None], -1)[..., 0]

    def _after(self, parents: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        """A spelling that is broken off starts again."""
        written, tokens = self._written[np.arange(len(parents))[:, None], parents], tokens[..., None, None]
        moved = np.where(tokens == self._expected(written), written + 1, tokens == self._tokens[..., 0])
        return np.where(written == self._lengths, written, moved)

    def _debts(self, written: np.ndarray) -> np.ndarray:
        """How many tokens are sure to finish all the terms. Only one term can be finished from its middle."""
        is_missed = (written == 0) & (self._tokens[..., 0] == OPENING)
        left = np.where(is_missed, _UNREACHABLE, self._lengths - written).min(-1)
        anew = np.where(self._tokens[..., 0] == OPENING, _UNREACHABLE, self._lengths).min(-1) * (left > 0)
        return anew.sum(-1) - (anew - left).max(-1)


def _in_turns(totals: np.ndarray, debts: np.ndarray) -> np.ndarray:
    """The best of each bank, then the second best of each, and so on."""
    by_bank, places = np.lexsort((-totals, debts)), np.arange(totals.shape[1])
    opens_a_bank = np.diff(np.take_along_axis(debts, by_bank, 1), prepend=-1) > 0
    turns = np.empty_like(by_bank)
    np.put_along_axis(turns, by_bank, places - np.maximum.accumulate(places * opens_a_bank, 1), 1)
    return np.lexsort((_PRICE * debts - totals, turns, ~np.isfinite(totals)))
