"""A pronunciation dictionary as Montreal Forced Aligner loads it."""

import re
from collections.abc import Iterator

from seqsmith.answering.answerer import Answer

_LEAST_PROBABILITY = 0.01
# What its parser takes for a probability, if it follows the word.
_PROBABILITY = re.compile(r"(\d+\.\d+|1)\b")


def mfa_lines(answer: Answer, *, with_probabilities: bool) -> Iterator[str]:
    """By its custom the likeliest has probability 1. What it would misread, or a long shot, gets no line."""
    words, best = answer.given.pair.source.split(), max(each.probability or 0 for each in answer.candidates)
    for text, _, probability in answer.candidates if len(words) == 1 else ():
        phones, share = " ".join(text.split()), (probability or 0) / best if best else 1
        if phones and not _PROBABILITY.match(phones) and share >= _LEAST_PROBABILITY:
            yield "\t".join([words[0], *[f"{share:.2f}"] * with_probabilities, phones])
