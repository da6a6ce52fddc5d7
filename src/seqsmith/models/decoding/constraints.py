"""What may come next while decoding. Ruling a token out leaves the others' probabilities as they are."""

import numpy as np
import torch
from torch import Tensor

from seqsmith.data.tokenizers.symbols import UNK
from seqsmith.models.network import Generator
from seqsmith.models.transfer import to_device
from seqsmith.settings.schema import Decoding


class Constraints:
    def __init__(self, network: Generator, decoding: Decoding) -> None:
        self._end, self._ngram = network.end_id, decoding.no_repeat_ngram
        self._least, self._repetition_penalty = decoding.min_length, decoding.repetition_penalty
        never, self._unknown_penalty = decoding.rules.banned or network.never_generated, decoding.rules.unknown_penalty
        (self._never,) = to_device([np.array(never, dtype=np.int64)], network.device)

    def penalize_repeats(self, logits: Tensor, history: np.ndarray, zero: Tensor | float = 0.0) -> Tensor:
        """Scales down, as measured from `zero`, the logits of the tokens in `history` (Keskar et al., 2019)."""
        if self._repetition_penalty == 1 or not history.shape[2]:
            return logits
        (tokens,) = to_device([history], logits.device)
        values = logits.gather(2, tokens) - zero
        lowered = torch.minimum(values * self._repetition_penalty, values / self._repetition_penalty)
        return logits.scatter_(2, tokens, lowered + zero)

    def applied(self, scores: Tensor, history: np.ndarray, caps: np.ndarray) -> Tensor:
        """Changes the scores (rows, hypotheses, vocabulary) of what follows `history` (rows, hypotheses, length)."""
        scores.index_fill_(2, self._never, -torch.inf)
        if self._unknown_penalty:
            scores[:, :, UNK] -= self._unknown_penalty
        if 0 < self._ngram <= history.shape[2]:
            _block_repeats(scores, history, self._ngram)
        is_full, endings = caps <= history.shape[2], scores[:, :, self._end]
        if is_full.any():
            kept = endings.clone()
            _rule_out(scores, is_full)
            endings.copy_(kept)
        if history.shape[2] < self._least:
            _rule_out(endings, ~is_full)
        return scores


def _rule_out(scores: Tensor, rows: np.ndarray) -> None:
    scores.index_fill_(0, to_device(rows.nonzero(), scores.device)[0], -torch.inf)


def _block_repeats(scores: Tensor, history: np.ndarray, size: int) -> None:
    ngrams = np.lib.stride_tricks.sliding_window_view(history, size, axis=2)
    tail = history[:, :, None, history.shape[2] - size + 1 :]
    rows, hypotheses, starts = (ngrams[..., :-1] == tail).all(-1).nonzero()
    places = to_device([rows, hypotheses, ngrams[rows, hypotheses, starts, -1]], scores.device)
    scores.index_put_(tuple(places), scores.new_full((), -torch.inf))
