"""Decode symbol by symbol. Each hypothesis carries the chances of where in the source it has got to."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor

from seqsmith.data.tokenizers.symbols import EOS, PAD, UNK
from seqsmith.models.transducer.lattice import IMPOSSIBLE, after_deleting, at_the_start, deleted_before

if TYPE_CHECKING:
    from seqsmith.models.transducer.model import Transducer

_TINY = 1e-35


class EditDecoder:
    """Its tensors are (rows, hypotheses, source positions), unless they say otherwise."""

    def __init__(self, model: Transducer, source: list[Tensor], id_count: int) -> None:
        states, self._tags = model.encode(*source)
        self._model, self._id_count = model, id_count
        self._states, self._symbols = states.transpose(0, 1)[:, None].contiguous(), source[0].T[:, None].contiguous()
        self._read = torch.full_like(source[0][:1], EOS)  # (latest steps, all hypotheses)
        self._memory: tuple[Tensor, ...] | None = None
        self._parents: Tensor | None = None

    def step(self, tokens: Tensor | None) -> Tensor:
        model, symbols = self._model, self._symbols
        arrived = at_the_start(self._states[..., 0]) if tokens is None else self._write(tokens)
        rows, count, _ = arrived.shape
        output, self._memory = model.read_output(self._read[-1:], self._tags.repeat_interleave(count, 0), self._memory)
        matches = model.match_lengths(self._read, symbols.expand(-1, count, -1).flatten(0, 1).T)[-1].view_as(arrived)
        edits, of_symbols = model.choices(self._states, output.view(rows, count, 1, -1), matches, symbols == EOS)
        reached = after_deleting(arrived, deleted_before(edits[0])).masked_fill(symbols == PAD, IMPOSSIBLE)
        self._edits, self._of_symbols, self._parents = (edits + reached).exp_(), of_symbols.exp_(), None

        delete, insert, copy, substitute = self._edits
        spelled = ((insert + substitute)[:, :, None] @ self._of_symbols)[:, :, 0]
        chances = F.pad(spelled[..., 1:], (model.first_symbol, self._id_count - model.vocabulary_size))
        chances[..., UNK] = spelled[..., 0]
        chances.scatter_add_(2, symbols.expand_as(copy), torch.where(symbols == EOS, delete, copy))
        return chances.add_(_TINY).log_()

    def select(self, hypotheses: Tensor, rows: Tensor | None) -> None:
        self._parents = hypotheses
        if rows is not None:
            self._states, self._symbols, self._tags = (
                each.index_select(0, rows) for each in (self._states, self._symbols, self._tags)
            )

    def _write(self, tokens: Tensor) -> Tensor:
        """Gives the log-probability of each source position, now that these tokens are written."""
        model, flat = self._model, tokens.flatten()
        parents = torch.arange(len(flat), device=flat.device) if self._parents is None else self._parents
        self._read = torch.cat([self._read[1 - model.longest_match :].index_select(1, parents), flat[None]])
        self._memory = tuple(each.index_select(1, parents) for each in self._memory or ())
        _, insert, copy, substitute = self._edits.flatten(1, 2).index_select(1, parents).unflatten(1, tokens.shape)
        symbol = self._of_symbols.flatten(0, 1)[parents, :, model.place_among_symbols(flat)].view_as(insert)
        symbol *= tokens[..., None] < model.vocabulary_size
        arrived = insert * symbol + (substitute * symbol + copy * (self._symbols == tokens[..., None])).roll(1, -1)
        return (arrived / (arrived.sum(-1, keepdim=True) + _TINY)).log().clamp_min(IMPOSSIBLE)
