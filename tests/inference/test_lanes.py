"""Two threads that each decode their own rows give what one thread gives."""

import threading

import pytest
import torch
from toy import reversals

import seqsmith
from seqsmith.inference import network_predictor
from seqsmith.lanes import in_lanes, lane_count
from seqsmith.models.transformer.model import Transformer


@pytest.fixture(autouse=True)
def two_threads():
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(threads)


@pytest.mark.parametrize(("threads", "most", "lanes"), [(2, 0, 1), (2, 9, 2), (6, 4, 3), (5, 4, 1), (16, 9, 4)])
def test_lanes_have_equal_shares_of_the_threads(threads, most, lanes):
    torch.set_num_threads(threads)
    assert lane_count(most) == lanes
    assert in_lanes(lambda item: (item, torch.get_num_threads()), "abc", lanes) == [
        (item, threads // lanes) for item in "abc"
    ]
    assert torch.get_num_threads() == threads


def test_decoding_in_lanes_equals_decoding_in_one_batch(trained, monkeypatch):
    model, words = seqsmith.load(trained), [word for word, _ in reversals(60, seed=5)]
    expected = model.predict(words)
    threads, start = set(), Transformer.start_decoding

    def noting(*arguments):
        threads.add(threading.current_thread())
        return start(*arguments)

    monkeypatch.setattr(Transformer, "start_decoding", noting)
    monkeypatch.setattr(network_predictor, "_CPU_TOKENS", 256)
    assert model.predict(words) == expected
    assert threads
    assert threading.main_thread() not in threads
