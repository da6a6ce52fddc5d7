"""Faults of the data that can be seen without a model."""

import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from seqsmith.data.holding_out import is_among
from seqsmith.data.pairs import Pair
from seqsmith.data.spool import Spool
from seqsmith.findings import Finding, counted, warning
from seqsmith.planning.alignment import first_drift

_FEW_PAIRS = 200
_NOTABLE_OVERLAP, _NOTABLE_DUPLICATES = 0.005, 0.005
_MASK = re.compile(r"#@[^#\s]{1,20}#(?:[^#\s@]{1,10}#)?|#[A-Z][A-Za-z]+\d*#|<[a-z]+_[a-z_]+>|[<\[][A-Z_]{3,20}[>\]]")
_PUNCTUATION = re.compile(r"[.,;:!?\"'“”‘’()…。]")


def check_data(train: Spool, others: Mapping[str, Sequence[Pair]]) -> Iterator[Finding]:
    """`others` holds the validation and test pairs that the user gave, by name."""
    if len(train) < _FEW_PAIRS:
        message = f"Only {counted(len(train), 'pair')} to train on: expect many errors on new inputs."
        yield warning("few-pairs", message, "Learning a rule usually takes several hundred.")
    if len(train.features) > max(50, len(train) / 3):
        message = f"The features column holds {len(train.features):,} different tags in {len(train):,} rows."
        yield warning("odd-features", message, "They look like words: check --features with `seqsmith pairs`.")
    # For each row: its line, its two lengths, and hashes of its source, its target and both.
    table = array("q")
    for number, pair in train.numbered():
        table.extend((number, len(pair.source), len(pair.target), *loose_keys(pair)))
    lines, source_lengths, target_lengths, sources, targets, pairs = np.frombuffer(table, np.int64).reshape(-1, 6).T

    for name, split in others.items():
        keys = np.array([loose_keys(pair) for pair in split], dtype=np.int64).reshape(-1, 3)
        yield from _overlap(name, split, is_among(keys[:, 2], pairs), is_among(keys[:, 0], sources))
    repeats = len(pairs) - len(firsts := np.unique(pairs, return_index=True)[1])
    if repeats > _NOTABLE_DUPLICATES * len(pairs):
        place = train.sets.place(int(np.delete(lines, firsts)[0]))
        message = f"{repeats:,} of {len(pairs):,} training pairs repeat an earlier one (the first is {place})."
        yield warning("duplicate-pairs", message, "They count that much more; remove them unless that is meant.")
    yield from _conflicts(train, lines[firsts], sources[firsts])
    # In a conversation cut into pairs, each target is rightly the next source.
    is_chain = np.mean(sources[1:] == targets[:-1]) > 0.5 > np.mean(sources == targets)
    lines, own = np.unique(lines, return_index=True)  # a row's reverse follows it, with the same line
    if not is_chain and (drift := first_drift(source_lengths[own], target_lengths[own])):
        row, shift = drift
        where = f"{counted(abs(shift), 'row')} {'below' if shift > 0 else 'above'}"
        message = f"From about {train.sets.place(int(lines[row]))}, sources match the lengths of the targets {where}."
        yield warning("misaligned", message, "Look there for a line that one side lost or gained.")


def _conflicts(train: Spool, lines: np.ndarray, sources: np.ndarray) -> Iterator[Finding]:
    """Given those of the different pairs."""
    distinct, counts = np.unique(sources, return_counts=True)
    if several := int((counts > 1).sum()):
        first = int(lines[is_among(sources, distinct[counts > 1])].min())
        message = f"{counted(several, 'source')} came with several targets (first in {train.sets.place(first)})."
        yield warning(
            "conflicting-targets", message, "The model learns each. If some are slips, `seqsmith audit` lists them."
        )


def loose_keys(pair: Pair) -> tuple[int, int, int]:
    """Hashes of the input, the target and both, blind to case, punctuation, spacing and Unicode form."""
    source, target = _words_of(pair.source), _words_of(pair.target)
    return hash((source, pair.features)), hash((target, ())), hash((source, pair.features, target))


def _words_of(text: str) -> str:
    return " ".join(_PUNCTUATION.sub(" ", unicodedata.normalize("NFC", text).casefold()).split()) or text


def _overlap(name: str, split: Sequence[Pair], same_pair: np.ndarray, same_source: np.ndarray) -> Iterator[Finding]:
    if same_source.sum() <= _NOTABLE_OVERLAP * len(split):
        return
    example = split[int(same_source.argmax())].source[:40]
    message = (
        f"{same_source.sum():,} of {len(split):,} {name} sources are also in the training data, "
        f"{same_pair.sum():,} with the same target (the first is {example!r})."
    )
    yield warning("split-overlap", message, f"The {name} score will flatter the model; split the data by source.")


def suggest_tokens(sample: Sequence[Pair], added: Collection[str]) -> Iterator[Finding]:
    """Masks such as #@이름# stand for one thing, and a model copies them more surely as one token."""
    counts = Counter(mask for pair in sample for mask in set(_MASK.findall(f"{pair.source} {pair.target}")))
    masks = [mask for mask, count in counts.most_common(12) if count >= max(2, len(sample) / 100) and mask not in added]
    if masks:
        flags = " ".join(f"--add-tokens '{mask}'" for mask in masks)
        yield warning("masks-found", f"The data holds masks, such as {masks[0]}.", f"To keep each whole, add {flags}")
