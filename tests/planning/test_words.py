import pytest
from manual import ROOT
from toy import inflections, reversals

from seqsmith.data.pairs import Pair
from seqsmith.planning.words import are_words

STEMS = [stem for stem, _, _ in inflections(150)]
SYLLABLES = ["".join(chr(0xAC00 + 588 * (ord(c) % 19) + 28 * (ord(c) % 21)) for c in stem[::2]) for stem in STEMS]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (inflections(100), True),
        (inflections(12), True),
        ([(stem, " ".join(stem.upper())) for stem in STEMS], True),
        ([(word, " ".join(stem[::2])) for word, stem in zip(SYLLABLES, STEMS, strict=True)], True),
        (reversals(100), False),
        ([(stem, stem[::-1]) for stem in STEMS], False),
        ([(stem, "ab"[len(stem) > 4]) for stem in STEMS], False),
        ([(" ".join(stem for stem, _, _ in inflections(9, seed)),) * 2 for seed in range(100)], False),
    ],
)
def test_words_are_short_and_keep_their_order_whatever_their_alphabets(rows, expected):
    assert are_words([Pair(row[0], (row[1],)) for row in rows]) is expected


def test_sentences_of_few_different_words_are_not_words(cli):
    files = [ROOT / f"examples/sheets/translation/train.{side}" for side in ("en", "xx")]
    assert cli("check", *files, "--steps=900", "--width=16", "--json").json["findings"] == []
