"""Training beside real processes that keep its cores busy."""

import os
import subprocess
import sys

import pytest
import torch
from toy import reversals, train

from seqsmith.hardware import Hardware
from seqsmith.training import cores
from seqsmith.training.update import Updater

pytestmark = pytest.mark.skipif(sys.platform != "linux" or os.cpu_count() < 2, reason="needs Linux and two cores")


@pytest.fixture
def two_threads():
    allowed, threads = os.sched_getaffinity(0), torch.get_num_threads()
    os.sched_setaffinity(0, sorted(allowed)[:2])
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(threads)
    os.sched_setaffinity(0, allowed)


@pytest.fixture
def threads_beside_others(two_threads, monkeypatch):
    """The number of threads at each step."""
    seen, apply = [], Updater.apply

    def noting(*arguments, **keywords):
        seen.append(torch.get_num_threads())
        return apply(*arguments, **keywords)

    monkeypatch.setattr(Updater, "apply", noting)
    monkeypatch.setattr(cores, "_LOOK", 0.1)
    monkeypatch.setattr(cores, "_LOOKS_BEFORE_TELLING", 1)
    others = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(2)]
    yield seen
    for other in others:
        other.kill()
        other.wait()


def test_a_timed_run_gives_up_busy_cores_and_leaves_the_threads_as_they_were(threads_beside_others, capsys):
    train(reversals(100), time="1h", steps=5, metric="loss", quiet=False)
    assert set(threads_beside_others) == {1}
    assert capsys.readouterr().err.count("[cores-busy]") == 1
    assert torch.get_num_threads() == 2


def test_another_run_keeps_its_threads_and_is_told_the_cure(threads_beside_others, capsys, monkeypatch):
    monkeypatch.setattr(cores, "_LOOK", 0.03)
    train(reversals(100), steps=10, metric="loss", quiet=False)
    assert set(threads_beside_others) == {2}
    assert "OMP_NUM_THREADS=1" in capsys.readouterr().err


def test_threads_come_back_once_the_cores_are_free(two_threads, monkeypatch):
    used = iter([0.0, 100.0, 100.0])
    monkeypatch.setattr(cores, "_seconds_used_by_others", lambda: next(used))
    monkeypatch.setattr(cores, "_LOOK", 0.0)
    with cores.CoreShare(Hardware(torch.device("cpu")), print, timed=True) as share:
        assert torch.get_num_threads() == 1
        share.look_if_due()
        assert torch.get_num_threads() == 2
