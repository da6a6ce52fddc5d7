"""Search as fairseq does, where an output's limit depends on the widest source in its batch."""

from typing import Any

import numpy as np

from seqsmith.data.tokenizers.symbols import PAD
from seqsmith.settings.fairseq import LengthRule
from seqsmith.settings.parsing import parse
from seqsmith.settings.schema import Decoding
from seqsmith.settings.ways import SearchRules


class FairseqDecoding(Decoding):
    unknown_penalty: float = 0.0

    @property
    def rules(self) -> SearchRules:
        return SearchRules([PAD], unknown_penalty=self.unknown_penalty, ends_when_full=True)


def fairseq_decoding(rule: LengthRule, **search: Any) -> FairseqDecoding:
    return parse(FairseqDecoding, search | {"min_length": rule.min_len, "unknown_penalty": rule.unkpen})


def length_caps(source_lengths: np.ndarray, batches: list[np.ndarray], rule: LengthRule, positions: int) -> list[int]:
    caps = np.zeros(len(source_lengths), dtype=np.int64)
    for rows in batches:
        caps[rows] = min(int(rule.max_len_a * source_lengths[rows].max() + rule.max_len_b), positions - 1)
    return caps.tolist()
