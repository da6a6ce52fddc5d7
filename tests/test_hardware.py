"""What is done for GPUs and can be seen without one. tests/devices has the rest."""

import pytest
import torch
import torch.nn.functional as F
from toy import gradient_on, random_batch, random_network, reversals, train

import seqsmith
from seqsmith.hardware import Hardware, is_out_of_memory
from seqsmith.models.loss import smoothed_loss
from seqsmith.runs.record import NetworkFacts
from seqsmith.training import device_check, recording, state
from seqsmith.training.optimizer import Optimizer


@pytest.mark.parametrize(("precision", "tolerance"), [("fp16", 0.05), ("bf16", 0.2)])
def test_half_precision_on_a_cpu_keeps_the_gradient(precision, tolerance):
    network, batch = random_network(), random_batch([5, 1, 9, 30], [2, 17, 1, 4])
    expected = gradient_on("cpu", "fp32", network, batch)
    assert (gradient_on("cpu", precision, network, batch) - expected).norm() <= tolerance * expected.norm()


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


def test_the_gradient_of_the_head_may_pass_the_range_of_fp16():
    hidden, targets = torch.full((4000, 8), 100.0), torch.zeros(4000, dtype=torch.long)
    weight = torch.zeros(16, 8, requires_grad=True)
    (expected,) = torch.autograd.grad(F.cross_entropy(hidden @ weight.T, targets, reduction="sum"), weight)
    with torch.autocast("cpu", torch.float16):
        objective, _ = smoothed_loss(hidden, weight, targets, 0.0)
    assert expected.abs().max() > torch.finfo(torch.float16).max
    torch.testing.assert_close(torch.autograd.grad(objective, weight)[0], expected, rtol=0.01, atol=0)


@pytest.mark.parametrize(("kind", "keeps_fp16"), [("t5", False), ("gemma3_text", False), ("bart", True)])
def test_models_that_overflow_never_get_fp16(kind, keeps_fp16):
    told, facts = [], NetworkFacts("huggingface", type=kind)
    safe = Hardware(torch.device("cpu"), "fp16").safe_for(facts, asked=True, notify=told.append)
    assert (safe.precision == "fp16", not told) == (keeps_fp16, keeps_fp16)


def test_an_apple_gpus_words_for_lack_of_memory_are_known():
    assert is_out_of_memory(RuntimeError("Invalid buffer size: 24.00 GB"))
    assert is_out_of_memory(RuntimeError("MPS backend out of memory (MPS allocated: 17.9 GB)"))
    assert not is_out_of_memory(RuntimeError("shape '[2, 3]' is invalid for input of size 5"))


def test_scores_that_are_not_finite_are_not_blamed_on_undertraining(trained, capsys):
    model = seqsmith.load(trained)
    next(model._loaded.predictor.network.parameters()).data.fill_(torch.nan)
    assert model.predict("abc") == ""
    said = capsys.readouterr().err
    assert ("not finite" in said, "undertrained" in said) == (True, False)


def test_with_little_host_memory_a_run_is_saved_in_parts_and_never_copied_whole(monkeypatch):
    settings = {"metric": "loss", "steps": 4}
    roomy = train(reversals(100), out="roomy", **settings)
    monkeypatch.setattr(recording, "_MOST_MEMORY_FOR_A_COPY", 0)
    monkeypatch.setattr(state, "_FILE_BYTES", 20_000)
    monkeypatch.setattr(state, "_copies", pytest.fail)
    tight = train(reversals(100), out="tight", **settings)
    assert list(tight.path.rglob("training-2.safetensors"))
    assert seqsmith.resume(tight, steps=8, quiet=True).best == seqsmith.resume(roomy, steps=8, quiet=True).best
