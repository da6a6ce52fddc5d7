import numpy as np
import pytest
from toy import random_rows

from seqsmith.data.batches.corpus import Corpus, write_corpus
from seqsmith.data.batches.order import BatchOrder, group_by_length
from seqsmith.settings.lengths import LengthCap

COSTS = np.random.default_rng(0).integers(2, 60, 500)


def epoch(order, number):
    return [order.rows_at(number * order.steps_per_epoch + step) for step in range(order.steps_per_epoch)]


@pytest.mark.parametrize("size", [{"tokens": 1}, {"tokens": 40}, {"tokens": 512}, {"tokens": 10**9}, {"rows": 32}])
def test_an_epoch_holds_each_row_once_and_no_empty_batch(size):
    batches = epoch(BatchOrder(COSTS, 1, **size), 0)
    assert sorted(np.concatenate(batches)) == list(range(500))
    assert min(map(len, batches)) >= 1


def test_batches_keep_to_their_budget():
    tokens = [COSTS[rows].sum() for rows in epoch(BatchOrder(COSTS, 1, tokens=512), 0)]
    assert np.mean(tokens) <= 512
    assert max(tokens) < 512 + COSTS.max()
    assert max(map(len, epoch(BatchOrder(COSTS, 1, rows=32), 0))) == 32


def test_the_order_depends_on_the_seed_and_the_step_alone():
    walked = BatchOrder(COSTS, 1, tokens=512)
    batches = [walked.rows_at(step).tolist() for step in range(80)]
    assert BatchOrder(COSTS, 1, tokens=512).rows_at(79).tolist() == batches[79]
    assert BatchOrder(COSTS, 2, tokens=512).rows_at(79).tolist() != batches[79]
    assert batches[walked.steps_per_epoch] not in batches[: walked.steps_per_epoch]


def test_groups_fit_even_when_padded():
    groups = group_by_length(COSTS, 200)
    assert sorted(np.concatenate(groups)) == list(range(500))
    assert max(len(group) * COSTS[group].max() for group in groups) <= 200


def test_the_corpus_gives_back_its_rows(tmp_path):
    sources, targets = random_rows([3, 1, 7], 70_000), random_rows([2, 5, 4], 70_000, seed=1)
    write_corpus(tmp_path, zip(sources, targets, strict=True))
    batch = Corpus(tmp_path).batch(np.array([2, 0]))
    assert (batch.sources.ids.tolist(), batch.sources.lengths.tolist()) == (sources[2] + sources[0], [7, 3])
    assert (batch.targets.ids.tolist(), batch.targets.lengths.tolist()) == (targets[2] + targets[0], [4, 2])


def test_the_length_cap_admits_every_training_target():
    targets = np.random.default_rng(1).integers(1, 300, 500)
    cap = LengthCap.fit(COSTS, targets)
    assert all(cap.for_source(source) >= target for source, target in zip(COSTS, targets, strict=True))
