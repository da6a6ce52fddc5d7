"""Two threads that each compute their own rows give what one thread gives."""

import threading

import pytest
import torch
from torch.testing import assert_close
from toy import random_batch, random_network, reversals, train, weights

import seqsmith
from seqsmith.hardware import Hardware
from seqsmith.inference import network_predictor
from seqsmith.lanes import in_lanes, lane_count
from seqsmith.models.transformer.model import Transformer
from seqsmith.training.optimizer import Optimizer, Rule
from seqsmith.training.update import Updater

ENOUGH_FOR_TWO = {"batch_tokens": 2400, "metric": "loss"}


@pytest.fixture(autouse=True)
def two_threads():
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(threads)


def noting_threads(monkeypatch, method):
    """Gives the set of threads, but for the main one, that call it from now on."""
    seen, original = set(), getattr(Transformer, method)

    def noting(*arguments):
        seen.update({threading.current_thread()} - {threading.main_thread()})
        return original(*arguments)

    monkeypatch.setattr(Transformer, method, noting)
    return seen


@pytest.mark.parametrize(("threads", "most", "lanes"), [(2, 0, 1), (2, 9, 2), (6, 4, 3), (5, 4, 1), (16, 9, 4)])
def test_lanes_have_equal_shares_of_the_threads(threads, most, lanes):
    torch.set_num_threads(threads)
    assert lane_count(most) == lanes
    assert in_lanes(lambda item: (item, torch.get_num_threads()), "abc", lanes) == [
        (item, threads // lanes) for item in "abc"
    ]
    assert torch.get_num_threads() == threads


def test_gradients_and_updates_in_lanes_equal_those_of_one_thread():
    parts = [random_batch([5, 3], [4, 6]), random_batch([2], [7]), random_batch([4, 4, 9], [3, 2, 2])]

    def after_three_steps(shares):
        network = random_network()
        updater = Updater(network, Optimizer(network, Rule("muon")), Hardware(torch.device("cpu")), 0.1, 1.0)
        losses = [updater.apply(updater.accumulate(shares, 24), 24, lr=1e-3).objective for _ in range(3)]
        return losses, [each.grad for each in network.parameters()]

    assert_close(after_three_steps([parts[:1], parts[1:]]), after_three_steps([parts]), atol=1e-3, rtol=1e-3)


def test_a_run_in_lanes_resumes_bit_for_bit_with_every_kind_of_chance(monkeypatch, tmp_path):
    lanes = noting_threads(monkeypatch, "forward")
    chance = {"dropout": 0.2, "attention_dropout": 0.1, "join_rows": 0.5, "shortlist": 1, "source_units": "word"}
    settings, rows = ENOUGH_FOR_TWO | chance | {"steps": 6}, reversals(1000)

    def interrupt(step):
        if step["step"] == 3:
            raise ZeroDivisionError

    whole = train(rows, out=tmp_path / "whole", **settings)
    with pytest.raises(ZeroDivisionError):
        train(rows, out=tmp_path / "broken", on_step=interrupt, **settings)
    assert weights(seqsmith.resume(tmp_path / "broken", quiet=True)) == weights(whole)
    assert lanes


def test_a_lane_that_runs_out_of_memory_leaves_the_work_to_one_thread(monkeypatch):
    forward, refused = Transformer.forward, []

    def only_in_the_main_thread(*arguments):
        if threading.current_thread() is not threading.main_thread():
            refused.append(None)
            raise MemoryError
        return forward(*arguments)

    monkeypatch.setattr(Transformer, "forward", only_in_the_main_thread)
    assert train(reversals(1000), steps=4, **ENOUGH_FOR_TWO).step == 4
    assert 1 <= len(refused) <= 4  # in the rehearsal, and in the first step


def test_decoding_in_lanes_equals_decoding_in_one_batch(trained, monkeypatch):
    model, words = seqsmith.load(trained), [word for word, _ in reversals(60, seed=5)]
    expected = model.predict(words)
    lanes = noting_threads(monkeypatch, "start_decoding")
    monkeypatch.setattr(network_predictor, "_CPU_TOKENS", 256)
    assert model.predict(words) == expected
    assert lanes
