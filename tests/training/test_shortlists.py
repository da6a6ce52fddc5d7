"""A step that scores only a sample of the vocabulary."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close
from toy import random_batch, random_network, random_rows, record, reversals, train, weights

import seqsmith
from seqsmith.data.batches.corpus import Corpus, write_corpus
from seqsmith.data.batches.shortlists import Shortlister
from seqsmith.models.backwards import Backwards

VOCABULARY, SIZE = 300, 48
BATCH = random_batch([5, 3, 4], [4, 6, 3], VOCABULARY)


@pytest.fixture
def corpus(tmp_path):
    rows = random_rows([6] * 200, VOCABULARY // 2)
    write_corpus(tmp_path, zip(rows, rows, strict=True))
    return Corpus(tmp_path)


def test_every_token_has_an_expected_weight_of_one_and_the_targets_always_have_it(corpus):
    shortlister, weights = Shortlister(corpus, VOCABULARY, SIZE), np.zeros((3000, VOCABULARY))
    for seed, row in enumerate(weights):
        shortlist = shortlister.applied(BATCH, [seed]).shortlist
        row[shortlist.ids] = np.exp(shortlist.log_weights)
    assert ((weights > 0).sum(1) == SIZE).all()
    assert (weights[:, BATCH.targets.ids] == 1).all()
    for tokens in np.split(weights, 10, axis=1):  # common ones, and those that no target has
        assert tokens.mean() == pytest.approx(1, abs=0.06)


def test_a_shortlist_grows_with_a_batchs_tokens_until_it_saves_nothing(corpus):
    shortlister = Shortlister(corpus, VOCABULARY, 1)
    assert len(shortlister.applied(BATCH, [0]).shortlist.ids) >= 2 * len(set(BATCH.targets.ids))
    assert shortlister.applied(random_batch([9] * 50, [9] * 50, VOCABULARY), [0]).shortlist is None


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_the_loss_is_cross_entropy_over_the_weighted_shortlist(corpus, smoothing):
    network, batch = random_network(VOCABULARY), Shortlister(corpus, VOCABULARY, SIZE).applied(BATCH, [0])
    ids = batch.shortlist.ids.tolist()
    logits = (network.decode(batch) @ network.output_weight.T)[:, ids] + torch.from_numpy(batch.shortlist.log_weights)
    places = torch.tensor([ids.index(each) for each in batch.targets.ids])
    losses = F.cross_entropy(logits, places, reduction="sum", label_smoothing=smoothing), network(batch, smoothing)[0]
    plain, fast = ([loss, *torch.autograd.grad(loss, list(network.parameters()))] for loss in losses)
    assert_close(fast, plain, atol=1e-4, rtol=1e-4)
    assert Backwards(network)(batch).nll != Backwards(network)(replace(batch, shortlist=None)).nll


def test_a_model_trained_with_a_shortlist_is_right_over_the_whole_vocabulary():
    rows = [(f"w{number}", f"W{number}") for number in range(150)]
    units = {"source_units": "word", "target_units": "word"}
    run = train(rows, valid=rows, shortlist=64, batch_size=16, steps=250, dropout=0, metric="loss", **units)
    outputs = seqsmith.load(run).predict([source for source, _ in rows], beam=1)
    assert sum(output == target for output, (_, target) in zip(outputs, rows, strict=True)) > 140
    assert "a sample of at least 64 tokens" in str(seqsmith.describe(run))
    child = seqsmith.train(rows, model=run, steps=1, metric="loss", quiet=True)
    assert [record(each)["profile"].get("shortlist") for each in (run, child)] == [64, None]


def test_a_run_with_a_shortlist_resumes_bit_for_bit(tmp_path):
    rows, settings = reversals(600), {"source_units": "word", "steps": 6, "metric": "loss"}

    def interrupt(step):
        if step["step"] == 3:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        train(rows, out=tmp_path / "broken", on_step=interrupt, shortlist=32, **settings)
    resumed = seqsmith.resume(tmp_path / "broken", quiet=True)
    assert weights(resumed) == weights(train(rows, shortlist=32, **settings)) != weights(train(rows, **settings))


def test_one_that_holds_the_whole_vocabulary_is_not_told_as_a_method():
    assert "softmax" not in str(seqsmith.describe(train(reversals(50), shortlist=999, steps=1, metric="loss")))


def test_a_transducer_refuses_it():
    with pytest.raises(seqsmith.UserError, match="shortlist"):
        seqsmith.train(reversals(50), model="transducer", shortlist=8, steps=1)
