"""Several networks of one family and direction, whose probabilities are averaged at each token."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from seqsmith.data.batches.batch import Batch, Rows
from seqsmith.models.network import Decoder, Generator


class Ensemble(Generator):
    def __init__(self, members: Sequence[Generator]) -> None:
        super().__init__()
        self._members, self.registered = members, nn.ModuleList(members)
        self.end_id = members[0].end_id
        self.never_generated = sorted(set.intersection(*(set(member.never_generated) for member in members)))
        self.backwards, self.copies_unknown = members[0].backwards, members[0].copies_unknown
        self.suits_lanes = all(member.suits_lanes for member in members)

    def log_probabilities(self, batch: Batch) -> Tensor:
        return _log_of_mean([member.log_probabilities(batch) for member in self._members])

    def start_decoding(self, sources: Rows) -> Decoder:
        return _Decoders([member.start_decoding(sources) for member in self._members])


class _Decoders:
    def __init__(self, decoders: Sequence[Decoder]) -> None:
        self._decoders = decoders

    def step(self, tokens: Tensor | None) -> Tensor:
        return _log_of_mean([each.step(tokens).log_softmax(-1, dtype=torch.float32) for each in self._decoders])

    def select(self, hypotheses: Tensor, rows: Tensor | None) -> None:
        for decoder in self._decoders:
            decoder.select(hypotheses, rows)


def _log_of_mean(logs: list[Tensor]) -> Tensor:
    return torch.stack(logs).logsumexp(0) - math.log(len(logs))
