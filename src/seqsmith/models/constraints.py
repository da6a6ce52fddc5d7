"""What may come next while decoding. Ruling a token out leaves the others' probabilities as they are."""

import torch
from torch import Tensor

from seqsmith.data.symbols import PAD, UNK
from seqsmith.models.network import Generator
from seqsmith.settings.schema import Decoding, FairseqDecoding


class Constraints:
    def __init__(self, network: Generator, decoding: Decoding) -> None:
        self._end, self._ngram = network.end_id, decoding.no_repeat_ngram
        never, self._least, self._unknown_penalty = network.never_generated, 0, 0.0
        if isinstance(decoding, FairseqDecoding):
            never, self._least, self._unknown_penalty = [PAD], decoding.min_length, decoding.unknown_penalty
        self._never = torch.tensor(never, dtype=torch.long, device=network.device)

    def applied(self, scores: Tensor, history: Tensor, caps: Tensor) -> Tensor:
        """Changes the scores (rows, hypotheses, vocabulary) of what follows `history` (rows, hypotheses, length)."""
        scores.index_fill_(2, self._never, -torch.inf)
        if self._unknown_penalty:
            scores[:, :, UNK] -= self._unknown_penalty
        if 0 < self._ngram <= history.shape[2]:
            _block_repeats(scores, history, self._ngram)
        (full,) = (caps <= history.shape[2]).nonzero(as_tuple=True)
        if len(full):
            ending = scores[full, :, self._end]
            scores[full] = -torch.inf
            scores[full, :, self._end] = ending
        if history.shape[2] < self._least:
            scores[caps > history.shape[2], :, self._end] = -torch.inf
        return scores


def _block_repeats(scores: Tensor, history: Tensor, size: int) -> None:
    ngrams = history.unfold(2, size, 1)
    tail = history[:, :, None, history.shape[2] - size + 1 :]
    rows, hypotheses, starts = (ngrams[..., :-1] == tail).all(-1).nonzero(as_tuple=True)
    scores[rows, hypotheses, ngrams[rows, hypotheses, starts, -1]] = -torch.inf
