"""The same computations on each device that this machine has. `make gpu-check` runs these."""

import copy

import pytest
import torch
from toy import SMALL, random_batch, random_network, reversals

import seqsmith
from seqsmith.hardware import Hardware, choose_hardware
from seqsmith.models.search import beam_search
from seqsmith.settings.schema import Decoding
from seqsmith.training import device_check
from seqsmith.training.optimizer import Optimizer, Rule
from seqsmith.training.update import Updater

PRESENT = {"cpu": True, "cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
DEVICES = [
    pytest.param(name, marks=pytest.mark.skipif(not here, reason=f"no {name}")) for name, here in PRESENT.items()
]
BATCH = random_batch([5, 1, 9, 30], [2, 17, 1, 4])


def gradient(network, hardware):
    network = copy.deepcopy(network).to(hardware.device)
    updater = Updater(network, Optimizer(network, Rule("muon", 0.1)), hardware, 0.1, 1.0)
    updater.apply(*updater.accumulate([BATCH], 24), 24, lr=0.0)
    return torch.cat([parameter.grad.flatten().cpu() for parameter in network.parameters()])


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-3), ("fp16", 0.05), ("bf16", 0.2)])
@pytest.mark.parametrize("device", DEVICES)
def test_gradients_agree_with_the_cpu_in_full_precision(device, precision, tolerance):
    network = random_network()
    expected = gradient(network, Hardware(torch.device("cpu")))
    actual = gradient(network, choose_hardware(device, precision, print))
    assert (actual - expected).norm() <= tolerance * expected.norm()


@pytest.mark.parametrize("device", DEVICES[1:])
def test_beam_search_agrees_with_the_cpu(device):
    network, decoding = random_network(), Decoding(nbest=2, no_repeat_ngram=2)
    with torch.no_grad():
        found = [beam_search(network.to(each), BATCH.sources, [9] * 4, decoding) for each in ("cpu", device)]
    on_cpu, on_device = ([[each.ids for each in row] for row in rows] for rows in found)
    assert on_device == on_cpu


@pytest.mark.parametrize("device", DEVICES)
def test_a_run_learns_in_the_automatic_precision_and_predicts_on_the_cpu(device):
    pairs = [(word, word[0]) for word, _ in reversals(400)]
    run = seqsmith.train(pairs, steps=200, quiet=True, **SMALL | {"device": device, "precision": None})
    assert run.best["accuracy"] > 90
    assert seqsmith.load(run, device="cpu").predict(["cab", "hag"]) == ["c", "h"]
    assert seqsmith.load(run, device=device).predict("cab", sample=True, temperature=0.1, seed=0) == "c"


@pytest.mark.parametrize("device", DEVICES)
def test_the_start_up_comparison_passes(device):
    assert device_check.disagreement_with_cpu(torch.device(device)) is None


def test_a_device_whose_update_is_wrong_is_given_up_for_the_cpu(monkeypatch):
    # The CPU plays the doubted device, with an optimizer that works only for the reference run.
    working, told = [Optimizer.step], []
    monkeypatch.setattr(device_check, "_DOUBTED", ("cpu",))
    monkeypatch.setattr(device_check, "disagreement_with_cpu", device_check.disagreement_with_cpu.__wrapped__)
    monkeypatch.setattr(Optimizer, "step", lambda *arguments: working and working.pop()(*arguments))
    assert device_check.trusted_hardware("cpu", None, told.append).device.type == "cpu"
    assert [(each.code, "in an update" in each.message) for each in told] == [("device-mismatch", True)]


def test_a_cpu_predicts_in_fp32_whatever_is_asked(trained, capsys):
    half, exact = (seqsmith.load(trained, device="cpu", precision=each) for each in ("bf16", "fp32"))
    assert "predicts in fp32" in capsys.readouterr().err
    assert half.log_probability("abc", "c b a") == exact.log_probability("abc", "c b a")
