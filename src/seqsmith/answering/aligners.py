"""A pronunciation dictionary as Montreal Forced Aligner loads it."""

import re
from collections.abc import Iterator

from seqsmith.answering.answerer import Answer

_LEAST_PROBABILITY = 0.01
# What its parser takes for a probability, if it follows the word.
_PROBABILITY = re.compile(r"(\d+\.\d+|1)\b")


def mfa_lines(answer: Answer, *, with_probabilities: bool) -> Iterator[str]:
    """There are none for what it would misread. By its custom, a word's likeliest pronunciation has probability 1."""
    words, best = answer.given.pair.source.split(), max(each.probability or 0 for each in answer.candidates)
    for text, _, probability in answer.candidates if len(words) == 1 else ():
        if (phones := " ".join(text.split())) and not _PROBABILITY.match(phones):
            share = max(_LEAST_PROBABILITY, (probability or 0) / best) if best else 1
            yield "\t".join([words[0], *[f"{share:.2f}"] * with_probabilities, phones])
