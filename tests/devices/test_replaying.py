"""A replayed pass computes what a plain one does."""

import copy
from itertools import pairwise

import pytest
import torch
from tiny_models import LANGUAGES, MAKERS, PAIRS
from toy import random_batch, random_network, record, reversals, train

import seqsmith
from seqsmith.hardware import choose_hardware
from seqsmith.models.backwards import Backwards
from seqsmith.models.transformer.model import Transformer
from seqsmith.training import replaying
from seqsmith.training.optimizer import Optimizer, Rule
from seqsmith.training.update import Updater

# Two shapes, once they are rounded up, but other rows each time.
BATCHES = [
    random_batch(lengths, lengths[::-1])
    for lengths in ([5, 1, 9, 30], [3, 2, 4], [6, 29, 2, 8], [4, 3, 2], [7, 7, 1, 30], [2, 4, 3], [30, 2, 8, 5])
]


@pytest.fixture
def replays(monkeypatch):
    replay, calls = torch.cuda.CUDAGraph.replay, []
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: calls.append(None) or replay(graph))
    return calls


def losses_and_gradients(network, hardware):
    """Of updates in two parts each, with a seed and a count of tokens of their own."""
    network = copy.deepcopy(network).to(hardware.device)
    updater, found = Updater(network, Optimizer(network, Rule("adamw")), hardware, 0.1, 1.0), []
    for step, parts in enumerate(pairwise(BATCHES)):
        hardware.seed(step)
        sums = updater.accumulate(parts, 50 + 10 * step)
        found += [sums, torch.cat([parameter.grad.flatten() for parameter in network.parameters()])]
    return found


def assert_close(actual, expected):
    for mine, theirs in zip(actual, expected, strict=True):
        assert (mine - theirs).norm() <= 1e-3 * theirs.norm()


@pytest.mark.parametrize("wrap", [lambda network: network, Backwards], ids=["forwards", "backwards"])
def test_replays_give_the_plain_gradients_with_the_same_dropout(cuda, precision, wrap, replays, monkeypatch):
    network, hardware = wrap(random_network(dropout=0.2)), choose_hardware(cuda, precision, print)
    if precision == "fp16":
        monkeypatch.setattr(Updater, "_scale", 8.0)
    replayed = losses_and_gradients(network, hardware)
    assert len(replays) == 10
    # Padded alike, so that the same units are dropped.
    monkeypatch.setattr(replaying, "_MOST_GRAPHS", 0)
    network.few_shapes = True
    assert_close(replayed, losses_and_gradients(network, hardware))
    assert len(replays) == 10


def test_a_network_that_reads_from_the_device_trains_without_replays(cuda, replays, monkeypatch):
    network, hardware = random_network(dropout=0.2), choose_hardware(cuda, "fp32", print)
    network.few_shapes = True
    expected, encode = losses_and_gradients(network, hardware), Transformer.encode
    replays.clear()
    monkeypatch.setattr(Transformer, "encode", lambda self, source: source.ids.tolist() and encode(self, source))
    assert_close(losses_and_gradients(network, hardware), expected)
    assert not replays


@pytest.mark.parametrize("lora", [None, 4])
@pytest.mark.parametrize("name", MAKERS)
def test_each_family_learns_the_same_when_replayed(cuda, name, lora, tiny, replays, monkeypatch):
    def loss():
        settings = {"steps": 8, "lr": 0.003, "batch_size": 16, "dropout": 0, "metric": "loss", "max_length": 4}
        settings |= {"lora": lora, "device": cuda, "precision": "fp32", "quiet": True} | LANGUAGES.get(name, {})
        return seqsmith.train(PAIRS, model=tiny(name), out=f"after-{len(replays)}", **settings).best["loss"]

    replayed = loss()
    assert len(replays) >= 6
    monkeypatch.setattr(replaying, "_MOST_GRAPHS", 0)
    assert replayed == pytest.approx(loss(), rel=1e-3)


def test_a_run_whose_recordings_do_not_fit_goes_on_without_them(cuda, replays, monkeypatch):
    def too_large(*arguments):
        if torch.cuda.is_current_stream_capturing():
            torch.empty(2**42, dtype=torch.uint8, device=cuda)
        return encode(*arguments)

    encode = Transformer.encode
    monkeypatch.setattr(Transformer, "encode", too_large)
    run = train(reversals(400), steps=20, batch_tokens=256, dropout=0.1, metric="loss", device=cuda)
    assert (record(run)["step"], replays) == (20, [])
    assert "out-of-memory" not in run.log
    assert run.best["loss"] < run.events[0]["loss"]
