import numpy as np
import pytest
from toy import SMALL, checkpoints, inflections, reversals, train, validations, weights

import seqsmith

PAIRS = reversals(100)
SETTINGS = {"steps": 6, "eval_every": 2, "beam": 1}


def test_callbacks_hear_of_everything_and_change_nothing():
    steps, scores = [], []

    def on_validation(event):
        scores.append(event | {"loads": seqsmith.load(event["run"]).predict("abc")})
        return [event]  # as a plot does

    run = train(PAIRS, on_step=steps.append, on_validation=on_validation, **SETTINGS)
    assert [each["step"] for each in steps] == [1, 2, 3, 4, 5, 6]
    assert all(each["loss"] > 0 and each["lr"] > 0 and each["run"] == str(run.path) for each in steps)
    assert [(each["step"], each["loss"]) for each in scores] == [(e["step"], e["loss"]) for e in validations(run)[1:]]
    assert weights(run) == weights(train(PAIRS, out="plain", **SETTINGS))


@pytest.mark.parametrize(("name", "last"), [("on_step", 3), ("on_validation", 4)])
def test_true_ends_a_run_in_good_order(name, last):
    run = train(PAIRS, **SETTINGS, **{name: lambda event: np.int64(event["step"]) >= 3})
    assert (run.status, run.step, validations(run)[-1]["step"]) == ("finished", last, last)
    assert f"ended training at step {last}" in seqsmith.describe(run)["methods"]
    heard = []
    assert seqsmith.resume(run, steps=7, on_step=heard.append, quiet=True).step == 7
    assert heard[0]["step"] == last + 1


def test_an_exception_is_passed_on_once_the_run_is_saved():
    with pytest.raises(ZeroDivisionError):
        train(PAIRS, out="run", on_step=lambda event: 1 / (event["step"] - 3), **SETTINGS)
    assert checkpoints("run")[-1].step == 3
    assert weights(seqsmith.resume("run", quiet=True)) == weights(train(PAIRS, **SETTINGS))


def test_each_seed_calls_back():
    heard = []
    group = train(PAIRS, seeds=[1, 2], steps=1, beam=1, on_step=heard.append)
    assert [each["run"] for each in heard] == [str(each.path) for each in group.members]


@pytest.mark.parametrize("how", [{"detach": True}, {"devices": 2}, {"folds": 2}, {"model": "best"}, {"trials": 2}])
def test_what_trains_elsewhere_refuses_them(how, tmp_path):
    words = [row[:2] for row in inflections(100)]
    with pytest.raises(seqsmith.UserError, match="called in this process"):
        (seqsmith.search if "trials" in how else seqsmith.train)(words, on_step=print, out="run", steps=1, **how)
    assert not (tmp_path / "run").exists()


def test_a_callback_must_be_a_function():
    with pytest.raises(seqsmith.UserError, match="`on_step` cannot be of the type list"):
        seqsmith.train(PAIRS, on_step=[print], **SMALL)
