"""The cosine schedule, and a warm-up that is a share of the budget."""

import math

import pytest
from toy import SMALL_FLAGS, reversals, train, weights

import seqsmith
from seqsmith.training.pacing import Pacer
from seqsmith.training.schedule import Schedule

PAIRS = reversals(100)
COSINE = {"schedule": "cosine", "warmup": "20%", "lr": 0.01, "beam": 1}


def paced(pacer, schedule, first=0, now=0.0):
    """The rates, at a tenth of a second a step after a slow first one."""
    rates, step = [], first
    while not pacer.is_over(step):
        step, took = step + 1, 0.1 if rates else 3.0
        rates.append(schedule.next_rate(step))
        pacer.after_step(step, now := now + took, took)
    return rates


@pytest.mark.parametrize("budget", [{"steps": 20}, {"epochs": 5, "batch_size": 25}])
def test_the_rate_rises_over_the_share_and_falls_as_a_cosine(budget):
    heard = []
    run = train(PAIRS, valid=PAIRS[:5], on_step=heard.append, **COSINE, **budget)
    falling = [(1 + math.cos(math.pi * step / 17)) / 2 for step in range(1, 17)]
    assert [100 * each["lr"] for each in heard] == pytest.approx([0.25, 0.5, 0.75, 1, *falling])
    assert "first 20% of the budget, and then fall along half a cosine" in seqsmith.describe(run)["methods"]


@pytest.mark.parametrize(("steps", "taken", "warmup"), [(None, 971, 71), (5000, 971, 71), (300, 300, 30)])
def test_against_a_clock_the_share_is_of_the_time_left(steps, taken, warmup):
    pacer = Pacer(schedule := Schedule("cosine", 1.0, 0, warmup_share=0.1), steps, 120.0)
    pacer.start(0, 20.0, new_budget=False)
    rates = paced(pacer, schedule, now=20.0)
    peak = rates.index(1.0)
    assert (len(rates), peak + 1) == (pytest.approx(taken, abs=1), pytest.approx(warmup, abs=1))
    assert (rates[:peak], rates[peak:]) == (sorted(rates[:peak]), sorted(rates[peak:], reverse=True))
    assert (rates[(peak + taken) // 2], rates[-1]) == (pytest.approx(0.5, abs=0.01), pytest.approx(0, abs=0.001))


def test_an_extension_rejoins_the_longer_cosine():
    pacer = Pacer(schedule := Schedule("cosine", 1.0, 0, warmup_share=0.1), 100, None)
    pacer.start(0, 0.0, new_budget=False)
    paced(pacer, schedule)
    (pacer := Pacer(schedule, 400, None)).start(100, 0.0, new_budget=True)
    rates = paced(pacer, schedule, first=100)
    assert rates[0] < 0.1
    assert rates[9:] == pytest.approx([(1 + math.cos(math.pi * n / 391)) / 2 for n in range(100, 391)], abs=0.002)


def test_a_resume_is_exact_within_warm_up_and_within_decay():
    def breaking(event):
        assert event["step"] not in (1, 6)

    with pytest.raises(AssertionError):
        train(PAIRS, steps=10, out="run", on_step=breaking, **COSINE)
    with pytest.raises(AssertionError):
        seqsmith.resume("run", on_step=breaking, quiet=True)
    assert weights(seqsmith.resume("run", quiet=True)) == weights(train(PAIRS, steps=10, **COSINE))


@pytest.mark.parametrize(
    ("flag", "phrase"),
    [
        ("--schedule=cosine", "Add --steps, --epochs or --time"),
        ("--warmup=10%", "Add --steps, --epochs or --time"),
        ("--warmup=0.1", "such as 10%"),
        ("--warmup=100%", "below 100%"),
    ],
)
def test_what_cannot_be_scheduled_is_refused(cli, toy_file, flag, phrase):
    assert cli("train", toy_file, flag, *SMALL_FLAGS).is_refusal(phrase)
