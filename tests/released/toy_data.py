"""The made-up pairs that the stores were trained on."""

import random
from pathlib import Path

_ONSETS = {0: "k", 2: "n", 6: "m"}
_VOWELS = {0: "a", 8: "o", 20: "i"}
_CODAS = {0: "", 21: "ŋ"}
# Each Hangul syllable, by Unicode's formula, and its phones.
_SYLLABLES = {
    chr(0xAC00 + 588 * onset + 28 * vowel + coda): f"{_ONSETS[onset]} {_VOWELS[vowel]} {_CODAS[coda]}".strip()
    for onset in _ONSETS
    for vowel in _VOWELS
    for coda in _CODAS
}
_WORDS = ("red", "green", "cat", "dog", "runs", "sits", "#@name#")
_ENDINGS = {"V;PST": "ed", "V;PRS;3;SG": "s"}
_TEST_ROWS = 4


def write_data(folder: Path):
    words = [("".join(each), " ".join(map(_SYLLABLES.get, each))) for each in _sequences(list(_SYLLABLES), 1, 3)]
    phrases = [(" ".join(each), " ".join(reversed(each))) for each in _sequences(_WORDS, 2, 3)]
    lemmas = map("".join, _sequences("aklo", 2, 4, count=50))
    forms = [(lemma, lemma + ending, tags) for lemma in lemmas for tags, ending in _ENDINGS.items()]
    for suffix, rows in (("-test", slice(_TEST_ROWS)), ("", slice(_TEST_ROWS, None))):
        _write(folder / f"words{suffix}.tsv", map("\t".join, words[rows]))
        _write(folder / f"phrases{suffix}.tsv", map("\t".join, phrases[rows]))
        _write(folder / f"forms{suffix}.csv", ["lemma,form,tags", *map(",".join, forms[rows])])
        _write(folder / f"phrases{suffix}.src", (source for source, _ in phrases[rows]))
        _write(folder / f"phrases{suffix}.tgt", (target for _, target in phrases[rows]))


def _sequences(symbols, shortest, longest, count=100):
    generator, found = random.Random(0), {}
    while len(found) < count:
        found[tuple(generator.choices(symbols, k=generator.randint(shortest, longest)))] = None
    return list(found)


def _write(file, lines):
    file.write_bytes("".join(f"{line}\n" for line in lines).encode())
