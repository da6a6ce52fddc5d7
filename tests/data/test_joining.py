import numpy as np
import pytest
from toy import SMALL, reversals

import seqsmith
from seqsmith.data.batches.corpus import Corpus, write_corpus
from seqsmith.data.batches.joining import choose_examples, joined_in_twos


def test_two_rows_become_one_with_a_mark_between_them(tmp_path):
    write_corpus(tmp_path, [([4, 5, 2], [6, 2]), ([7, 2], [2]), ([8, 2], [9, 9, 2])])
    corpus = Corpus(tmp_path)
    joined = joined_in_twos(corpus.batch(np.array([2, 0, 1, 2])))
    assert joined.sources.lists() == [[8, 0, 4, 5, 2], [7, 0, 8, 2]]
    assert joined.targets.lists() == [[9, 9, 0, 6, 2], [0, 9, 9, 2]]


@pytest.mark.parametrize("count", [1, 2, 7, 8])
@pytest.mark.parametrize("share", [0, 0.3])
def test_the_share_of_updates_is_joined_and_no_row_is_lost(count, share):
    chosen = [choose_examples(np.arange(count), share, (1, step)) for step in range(500)]
    assert all(set(each.ravel()) == set(range(count)) and each.size <= count + 1 for each in chosen)
    assert np.mean([each.shape[1] == 2 for each in chosen]) == pytest.approx(share * (count > 1), abs=0.05)


def test_joining_changes_training_but_micro_batches_still_do_not():
    def loss(**settings):
        given = {"steps": 8, "batch_tokens": 200, "dropout": 0, "quiet": True} | SMALL | settings
        return [each for each in seqsmith.train(reversals(200), **given).events if each["event"] == "train"][-1]["loss"]

    joined = loss(join_rows=0.9, out="whole")
    assert joined == pytest.approx(loss(join_rows=0.9, micro_batch_tokens=40, out="parts"), rel=1e-4)
    assert joined != pytest.approx(loss(join_rows=0, out="plain"), rel=1e-3)


def test_a_run_that_is_extended_joins_the_same_rows_as_an_unbroken_one():
    given = {"batch_tokens": 200, "join_rows": 0.5, "schedule": "inverse-sqrt", "warmup": 2, "lr": 0.01, "quiet": True}
    given |= SMALL | {"dropout": 0.1, "weight_decay": 0.1, "average": False}
    whole = seqsmith.train(reversals(200), steps=12, out="whole", **given)
    extended = seqsmith.resume(seqsmith.train(reversals(200), steps=5, out="parts", **given), steps=12, quiet=True)
    assert len({seqsmith.load(f"{run}@last").log_probability("abc", "C B A") for run in (whole, extended)}) == 1


def test_a_hugging_face_model_refuses_it_even_in_a_search(tiny):
    run = seqsmith.search(reversals(50), model=tiny("t5"), space={"join_rows": [0.3, 0.5]}, steps=1, trials=2)
    assert [trial["state"] for trial in run.search["trials"]] == ["COMPLETE", "FAIL"]
    assert "--join-rows has no effect" in run.log
