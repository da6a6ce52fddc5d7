import random

import pytest
from toy import reversals

from seqsmith.data.pairs import Pair
from seqsmith.models.registry import FAMILIES
from seqsmith.models.transformer.family import TRANSFORMER
from seqsmith.models.transformer.sizes import plan_architecture, profile_of
from seqsmith.planning.metrics import choose_metrics
from seqsmith.planning.workload import Workload
from seqsmith.runs.record import Profile
from seqsmith.settings.schema import TrainSettings


def workload(rows, row_tokens=16, flops=1e11, **settings):
    return Workload(TrainSettings(**settings), rows, rows * row_tokens, 0.9, 0.9, flops < 1e12, flops)


def plan(*arguments, **settings):
    work = workload(*arguments, **settings)
    _, shape = plan_architecture(work.settings, work, 1000)
    return TRANSFORMER.plan(work, profile_of(shape, 1000)) | {"width": shape.width}


@pytest.mark.parametrize("budgets", [{"time": ["30s", "10m", "100h"]}, {"steps": [100, 10_000, 1_000_000]}])
def test_more_budget_gives_a_larger_model_but_never_for_little_data(budgets):
    ((name, values),) = budgets.items()
    widths = [plan(2_000_000, **{name: value})["width"] for value in values]
    assert widths[0] < widths[1] < widths[2]
    assert [plan(800, **{name: value})["width"] for value in values] == [64, 128, 128]


def shape_for_subwords(rows, **settings):
    return TRANSFORMER.plan_shape(workload(rows, **settings), 8000)


def test_a_short_time_on_sentences_buys_rows_rather_than_layers():
    shapes = [shape_for_subwords(30_000, time=time) for time in ("20s", "3m", "20m")]
    assert [(each["decoder_layers"], each["width"]) for each in shapes] == [(1, 64), (1, 128), (2, 128)]
    others = {"epochs": 1}, {"time": "1m", "model": "tiny"}, {"time": "1m", "width": 64}
    assert [shape_for_subwords(30_000, **each)["decoder_layers"] for each in others] == [2, 2, 2]
    assert shape_for_subwords(30_000, time="1m", activation="gelu")["decoder_layers"] == 1
    assert shape_for_subwords(1000, time="3m")["decoder_layers"] == 2


def test_a_shortlist_is_planned_only_against_a_cpus_clock():
    cases = {"time": "1m"}, {"time": "1h"}, {"time": "1m", "shortlist": 0}, {"epochs": 9}, {"time": "1m", "flops": 1e13}
    assert [shape_for_subwords(30_000, **each)["shortlist"] for each in cases] == [1280, 2560, 0, None, None]
    assert TRANSFORMER.plan_shape(workload(30_000, time="1m"), 2000)["shortlist"] is None


def test_rows_that_come_round_often_are_regularised():
    once, often = plan(100_000, epochs=1), plan(800, epochs=200)
    assert once["dropout"] == 0 < 0.2 == often["dropout"] < plan(800, epochs=200, join_rows=0)["dropout"]
    assert once["weight_decay"] < often["weight_decay"]


def test_rows_are_joined_only_if_short_and_seen_often_over_many_steps():
    assert plan(800, epochs=200)["join_rows"] == 0.5
    others = plan(100_000, epochs=10), plan(100, steps=300), plan(800, 200, epochs=200)
    others += plan(800, epochs=200, batch_size=1), plan(2_000_000)
    assert [each["join_rows"] for each in others] == [0] * 5


@pytest.mark.parametrize("steps", [1, 200, 500_000])
def test_warm_up_is_a_small_part_of_any_run(steps):
    assert plan(50_000, steps=steps)["warmup"] <= 0.05 * steps


def test_only_a_run_with_no_budget_needs_patience():
    assert (plan(1000)["patience"], plan(1000, epochs=3)["patience"]) == (5, None)


def test_fine_tuning_follows_the_size_of_the_weights():
    large, small = (
        FAMILIES["huggingface"].plan(workload(9000, epochs=3), Profile(768, 10**7, 10**7, 30_000, scale))
        for scale in (0.5, 0.05)
    )
    assert (large["optimizer"], large["dropout"], large["lr"], small["lr"]) == ("adamw", None, 5e-4, 7.8e-5)


@pytest.mark.parametrize(
    ("budget", "dropout"), [({"epochs": 1}, 0), ({"time": "5m"}, 0), ({"epochs": 2}, None), ({}, None)]
)
def test_fine_tuning_drops_nothing_until_rows_come_twice(budget, dropout):
    profile = Profile(768, 10**7, 10**7, 30_000, 0.5)
    planned = FAMILIES["huggingface"].plan(workload(9001, **budget), profile)
    assert (planned["dropout"], planned["average"]) == (dropout, dropout is None)


def text(words, seed):
    return " ".join(word for word, _ in reversals(words, seed))


def chinese(length, seed):
    return "".join(chr(0x4E00 + code) for code in random.Random(seed).sample(range(2000), length))


@pytest.mark.parametrize(
    ("make", "first"),
    [
        (lambda seed: reversals(1, seed)[0], "accuracy"),
        (lambda seed: (text(1, seed), text(2, seed)), "accuracy"),
        (lambda seed: (text(12, seed), text(12, seed + 1)), "bleu"),
        (lambda seed: (text(5, seed), text(5, seed + 1)), "chrf"),
        (lambda seed: (text(90, seed), text(12, seed + 1)), "rougeL"),
        (lambda seed: (text(6, seed), chinese(20, seed)), "bleu"),
    ],
)
def test_the_metric_follows_the_shape_of_the_text(make, first):
    assert choose_metrics([Pair(source, (target,)) for source, target in map(make, range(300))])[0] == first
