"""Rules that set a row beside other rows: duplicates, conflicts, and leaks into the held-out data."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from seqsmith.auditing.suspects import Doubt
from seqsmith.data.pairs import Pair
from seqsmith.data.tokenizers.tokenizer import tidy_source
from seqsmith.metrics.scoring import comparable
from seqsmith.planning.data_checks import loose_keys


def repeats(pairs: Sequence[Pair], place: Callable[[int], str]) -> Iterator[Doubt]:
    by_input = defaultdict(list)
    for row, pair in enumerate(pairs):
        by_input[tidy_source(pair.source), pair.features].append(row)
    for rows in (each for each in by_input.values() if len(each) > 1):
        answers = {row: frozenset(map(comparable, pairs[row].references)) for row in rows}
        firsts = {answer: row for row, answer in reversed(answers.items())}
        votes = Counter(answers.values()).most_common(2)
        for row, answer in answers.items():
            if row != firsts[answer]:
                yield Doubt(row, 0.1, f"duplicate of {place(firsts[answer])}")
            elif len(votes) > 1 and not (answer == votes[0][0] and votes[0][1] > votes[1][1]):
                other = firsts[next(each for each, _ in votes if each != answer)]
                yield Doubt(
                    row, 0.3, f"conflict: {place(other)} gives the same source the target {pairs[other].target!r:.60}"
                )


def leaks(pairs: Sequence[Pair], held_out: Sequence[tuple[Pair, str]]) -> Iterator[Doubt]:
    """`held_out` has the validation and test pairs, each with its place."""
    sources = {loose_keys(pair)[0]: place for pair, place in reversed(held_out)}
    turned = {loose_keys(Pair(pair.target, (pair.source,)))[2]: place for pair, place in reversed(held_out)}
    for row, pair in enumerate(pairs if held_out else ()):
        source, _, whole = loose_keys(pair)
        if source in sources:
            yield Doubt(row, 0.5, f"leak: its source is also held out, in {sources[source]}")
        elif whole in turned:
            yield Doubt(row, 0.5, f"leak: it is held out the other way round, in {turned[whole]}")
