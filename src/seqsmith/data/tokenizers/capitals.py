"""Letters that training saw only in the other case."""

from collections.abc import Sequence

from seqsmith.data.pairs import Pair
from seqsmith.data.tokenizers.tokenizer import tidy_source


def case_folds(sample: Sequence[Pair], *, writes_phones: bool) -> dict[str, str]:
    """Each such letter, and what stands for it. Where outputs copy inputs of both cases, a rare capital stays."""
    seen = {letter for pair in sample for letter in tidy_source(pair.source)}
    has_both_cases = any(map(str.isupper, seen)) and any(map(str.islower, seen))
    others = {letter.swapcase(): letter for letter in sorted(seen) if writes_phones or not has_both_cases}
    return {other: letter for other, letter in others.items() if len(other) == 1 and other not in seen}
