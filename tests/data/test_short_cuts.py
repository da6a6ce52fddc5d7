"""What makes a large corpus quick to prepare changes none of its pairs or ids."""

import json
import random

import numpy as np
import pytest

import seqsmith
from seqsmith.data.holding_out import is_among
from seqsmith.data.pairs import Pair
from seqsmith.data.readers.reader import PairReader
from seqsmith.data.readers.rows import RowReader
from seqsmith.data.tokenizers import symbols
from seqsmith.data.tokenizers.subwords import Subwords
from seqsmith.data.tokenizers.symbols import Side, SymbolTokenizer
from seqsmith.settings.schema import Columns

BITS = ["the", "cat", "dogs", "한국어", "é", " ", " ", " ", "  ", "▁", "<x y>", "<m>", "</s>", "\n", "ʘ", ","]


def texts(count, bits=BITS):
    generator = random.Random(0)
    return ["".join(generator.choices(bits, k=generator.randrange(9))) for _ in range(count)]


@pytest.mark.parametrize("whole", [[], ["<m>"], ["<x y>"]])
def test_a_corpus_cut_word_by_word_has_the_ids_of_its_whole_texts(whole, monkeypatch):
    monkeypatch.setattr(symbols, "_REMEMBERED_WORDS", 50)
    subwords = Subwords.learn(texts(200, BITS[:8]), 40)
    tokenizer = SymbolTokenizer(Side("subword"), Side("subword"), [], subwords.pieces, subwords, whole, "do: ")

    def encoded():
        return [(tokenizer.encode_source(Pair(text)), tokenizer.encode_target(text)) for text in texts(500)]

    with tokenizer.growing():
        by_word = encoded()
    assert by_word == encoded()
    assert [tokenizer.decode(target) for _, target in by_word] == texts(500)
    assert not set(tokenizer.never_generated) & {each for _, target in by_word for each in target}


def test_a_pretrained_tokenizer_gives_the_same_ids_to_texts_that_it_expects(tiny):
    tokenizer = seqsmith.load(tiny("t5"))._loaded.predictor.tokenizer
    pairs = [Pair(text, (text[::-1],)) for text in texts(200)]

    def encoded():
        return [(tokenizer.encode_source(pair), tokenizer.encode_target(pair.target)) for pair in pairs]

    one_by_one = encoded()
    tokenizer.expect(pairs)
    assert encoded() == one_by_one


@pytest.mark.parametrize("name", ["rows.tsv", "rows.csv", "rows.jsonl"])
def test_plain_rows_are_read_as_all_others_are(name, tmp_path, monkeypatch):
    generator, odd = random.Random(0), ["", " ", "source", "target", " 말 "]
    odd += [None, 7, ["a", "b"], "\ud800"] if name.endswith("jsonl") else ["a\tb", "a,b"]
    rows = [("source", "target"), *((f"word {at}", f"Wort {at}") for at in range(300))]
    rows += [generator.choices([*odd, "a word", "ein Wort"], k=2) for _ in range(300)]
    joins = {"rows.tsv": "\t".join, "rows.csv": ",".join}
    write = joins.get(name, lambda row: json.dumps(dict(zip(rows[0], row, strict=True))))
    (file := tmp_path / name).write_text("\n".join([*map(write, rows), "", write(rows[1])]), encoding="utf-8")

    def read():
        reader = PairReader(file, Columns())
        return [row[:2] for row in reader.rows()], reader.findings

    quickly = read()
    monkeypatch.setattr(RowReader, "plain_pair", lambda *_: None)
    assert quickly == read()


@pytest.mark.parametrize("count", [0, 1, 30])
def test_is_among_is_isin(count):
    values, others = np.arange(-5, 50), np.random.default_rng(0).integers(40, size=count)
    assert (is_among(values, others) == np.isin(values, others)).all()
