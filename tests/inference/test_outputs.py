"""What an output may be made of, and how its symbols are shown."""

import json
from pathlib import Path

import pytest
from toy import reversals, train

import seqsmith

PAIRS = reversals(100)


def letters_written(run):
    drawn = seqsmith.load(run).nbest("abc", 200, sample=True, temperature=100, seed=0)
    return set("".join(text for text, _ in drawn + seqsmith.load(run).nbest("abc", 50))) - {" "}


@pytest.mark.parametrize("units", ["char", "word", "subword"])
def test_no_output_holds_a_letter_that_only_sources_have(units):
    assert letters_written(train(PAIRS, steps=1, metric="loss", target_units=units)) == set("ABCDEFGH")


def test_nor_does_a_transducer_copy_one():
    run = seqsmith.train(PAIRS, model="transducer", steps=1, metric="loss", quiet=True)
    assert letters_written(run) == set("ABCDEFGH")


def test_a_run_may_also_write_what_its_parent_did():
    parent = train(PAIRS, steps=1, metric="loss")
    child = seqsmith.train([(source, "a Z") for source, _ in PAIRS], model=parent, steps=1, metric="loss", quiet=True)
    assert letters_written(child) == set("ABCDEFGHaZ")


def test_bytes_are_shown_as_the_letter_that_they_are_part_of(tiny):
    run = seqsmith.train(PAIRS, model=tiny("gpt2"), steps=1, metric="loss", quiet=True)
    seqsmith.load(run).evaluate([("abc", "왜A")], per_example="rows.jsonl", beam=1)
    symbols = json.loads(Path("rows.jsonl").read_bytes())["symbols"]
    assert symbols == ["왜 1/3", "왜 2/3", "왜 3/3", "A", "<|endoftext|>"]


def test_a_message_shows_hangul_as_it_is(trained):
    with pytest.raises(seqsmith.UserError, match=r"\('안', 1\) is not text"):
        seqsmith.load(trained).predict([("안", 1)])
