"""A device computes what the CPU does."""

import random

import pytest
import torch
from toy import gradient_on, random_batch, random_network

from seqsmith.hardware import choose_hardware
from seqsmith.models.decoding.sampling import sample
from seqsmith.models.decoding.search import beam_search
from seqsmith.settings.schema import Decoding
from seqsmith.training.device_check import disagreement_with_cpu

BATCH = random_batch([5, 1, 9, 30], [2, 17, 1, 4])
TOLERANCES = {"fp32": 1e-3, "fp16": 0.05, "bf16": 0.2}


@pytest.mark.parametrize("few_shapes", [False, True])
@pytest.mark.parametrize("batch", [BATCH, random_batch([300, 2, 70], [65, 200, 3])], ids=["short", "long"])
def test_gradients_agree(device, precision, batch, few_shapes):
    network = random_network()
    expected, network.few_shapes = gradient_on("cpu", "fp32", network, batch), few_shapes
    assert (gradient_on(device, precision, network, batch) - expected).norm() <= TOLERANCES[precision] * expected.norm()


@pytest.mark.parametrize("settings", [{"beam": 1}, {"nbest": 2, "no_repeat_ngram": 2}])
@torch.no_grad()
def test_beam_search_agrees(device, settings):
    def outputs(network):
        rows = beam_search(network, BATCH.sources, [9, 3, 32, 9], Decoding(**settings))
        return [[each.ids for each in row] for row in rows]

    assert outputs(random_network(3000).to(device)) == outputs(random_network(3000))


@torch.no_grad()
def test_samples_agree(device):
    def outputs(network):
        decoding, generators = Decoding(sample=True, top_p=0.9), [random.Random(row) for row in range(4)]
        return [each.ids for each in sample(network, BATCH.sources, [9] * 4, decoding, generators)]

    assert outputs(random_network().to(device)) == outputs(random_network())


@torch.no_grad()
def test_the_logits_of_decoding_keep_full_precision(device, precision):
    network = random_network().to(device)
    with choose_hardware(device, precision, print).autocast():
        logits = network.start_decoding(BATCH.sources).step(None)
    assert logits.dtype == torch.float32
    assert not torch.equal(logits, logits.half().float())


def test_the_start_up_comparison_passes(device):
    assert disagreement_with_cpu(torch.device(device)) is None
