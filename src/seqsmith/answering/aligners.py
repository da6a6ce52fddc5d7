"""A pronunciation dictionary as Montreal Forced Aligner loads it."""

import re
from collections.abc import Iterable, Iterator

from seqsmith.answering.answerer import Answer
from seqsmith.data.readers.inputs import Input
from seqsmith.data.tokenizers.tokenizer import Tokenizer

_LEAST_PROBABILITY = 0.01
# What its parser takes for a probability, if it follows the word.
_PROBABILITY = re.compile(r"(\d+\.\d+|1)\b")


def mfa_lines(answer: Answer, tokenizer: Tokenizer, *, with_probabilities: bool) -> Iterator[str]:
    """By its custom the likeliest has probability 1. What it would misread, or a long shot, gets no line."""
    words = answer.given.pair.source.split()
    usable = [
        (phones, probability or 0)
        for text, _, probability in answer.candidates
        if (phones := " ".join(text.split())) and not _PROBABILITY.match(phones)
        # A transducer copies a sign that it never saw, which no acoustic model has as a phone.
        if answer.is_known or not tokenizer.unknown_in_target(phones)
    ]
    best = max((probability for _, probability in usable), default=0)
    for phones, probability in usable if len(words) == 1 else ():
        if (share := probability / best if best else 1) >= _LEAST_PROBABILITY:
            yield "\t".join([words[0], *[f"{share:.2f}"] * with_probabilities, phones])


def each_word_once(inputs: Iterable[Input]) -> Iterator[Input]:
    seen = set[str]()
    for given in inputs:
        if (word := given.pair.source.strip()) not in seen:
            seen.add(word)
            yield given
