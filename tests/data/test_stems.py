import numpy as np
import pytest
from toy import inflections

from seqsmith.data.batches.corpus import Corpus, write_corpus
from seqsmith.data.batches.stems import StemMaker, copied_share, likely_vowels
from seqsmith.data.tokenizers.symbols import EOS

TAGS = {"PL": 4, "PST": 5}


def ids(text):
    return [*map(ord, text), EOS]


def corpus_of(rows, folder):
    write_corpus(folder, (([TAGS[tag], *ids(stem)], ids(form)) for stem, form, tag in rows))
    return Corpus(folder)


def texts(rows):
    return ["".join(chr(each) for each in row if each > 5) for row in rows.lists()]


def test_vowels_are_found_without_an_alphabet():
    assert likely_vowels([ids(form)[:-1] for _, form, _ in inflections(100)]) == set(map(ord, "aeiou"))


def test_both_sides_get_the_same_new_stem_and_keep_their_tags_and_affixes(tmp_path):
    corpus, rows = corpus_of(original := inflections(200), tmp_path), np.arange(200)
    batch = StemMaker(corpus, 0.5).applied(corpus.batch(rows), rows, (1, 7))
    stems, forms = texts(batch.sources), texts(batch.targets)
    assert [row[0] for row in batch.sources.lists()] == [TAGS[tag] for _, _, tag in original]
    assert forms == [form.replace(old, new, 1) for (old, form, _), new in zip(original, stems, strict=True)]
    assert sum(new != old for (old, _, _), new in zip(original, stems, strict=True)) == pytest.approx(100, abs=25)


def test_the_vowel_that_a_suffix_agrees_with_stays(tmp_path):
    corpus, rows = corpus_of(original := inflections(300), tmp_path), np.arange(300)
    stems = texts(StemMaker(corpus, 1).applied(corpus.batch(rows), rows, (1, 7)).sources)
    assert [stem[-1] for stem in stems] == [stem[-1] for stem, _, _ in original]


def test_a_rows_stem_follows_from_the_step_and_not_from_its_batch(tmp_path):
    corpus = corpus_of(inflections(50), tmp_path)

    def made(rows, step):
        return texts(StemMaker(corpus, 1).applied(corpus.batch(np.array(rows)), np.array(rows), (1, step)).sources)

    assert made([3, 9, 20], 7)[1:] == made([9, 20], 7) != made([9, 20], 8)


def test_pairs_that_share_nothing_stay_as_they_are(tmp_path):
    corpus, rows = corpus_of([("abc", "XY", "PL"), ("c", "Z", "PL")], tmp_path), np.arange(2)
    assert copied_share(corpus) == 0
    assert texts(StemMaker(corpus, 1).applied(corpus.batch(rows), rows, (1, 1)).targets) == ["XY", "Z"]
