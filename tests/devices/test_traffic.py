"""How often the host waits for a device, and copies to it."""

import random
from collections import Counter

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from toy import random_batch, random_network, reversals, train

from seqsmith.models.decoding.sampling import sample
from seqsmith.models.decoding.search import beam_search
from seqsmith.models.transformer.incremental import CachedDecoder
from seqsmith.settings.schema import Decoding
from seqsmith.training.stepping import Stepper

aten = torch.ops.aten
SOURCES = random_batch([5, 1, 9, 30], [1] * 4).sources


class Traffic(TorchDispatchMode):
    """Counts waits, and pinned copies. Any other copy is a wait."""

    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kind, result = operator.overloadpacket, operator(*args, **kwargs or {})
        if kind in (aten._to_copy, aten.copy_):
            source = args[kind is aten.copy_]
            at_once = (kwargs or {}).get("non_blocking") or args[2:] == (True,)
            if source.is_cpu != result.is_cpu and source.ndim + result.is_cpu:
                self.counts["copies" if at_once and source.is_cpu and source.is_pinned() else "waits"] += 1
        elif kind in (aten._local_scalar_dense, aten.nonzero, aten.masked_select, aten.equal):
            self.counts["waits"] += not args[0].is_cpu
        elif kind in (aten.index, aten.index_put_) and not args[0].is_cpu:
            self.counts["waits"] += any(
                each is not None and (each.is_cpu or each.dtype == torch.bool) for each in args[1]
            )
        return result


@pytest.fixture(autouse=True)
def _a_device_with_its_own_memory(device):
    if device == "mps":
        pytest.skip("an Apple GPU shares the host's memory")


def test_the_counts_see_each_kind_of_wait(device):
    with Traffic() as traffic:
        values = torch.arange(3).to(device)
        assert (values.tolist(), values[0].item(), len(values[values > 0]), len(values.nonzero())) == (
            [0, 1, 2],
            0,
            2,
            2,
        )
    assert traffic.counts == {"waits": 5}


@pytest.mark.parametrize("optimizer", ["muon", "adamw"])
def test_a_training_step_copies_once_and_waits_once(device, precision, optimizer, monkeypatch):
    step, counts = Stepper.step, []

    def counted(*arguments):
        with Traffic() as traffic:
            agreed = step(*arguments)
        counts.append(+traffic.counts)
        return agreed

    monkeypatch.setattr(Stepper, "step", counted)
    train(
        reversals(300),
        steps=6,
        metric="loss",
        dropout=0.1,
        join_rows=0.5,
        optimizer=optimizer,
        device=device,
        precision=precision,
    )
    assert counts == [{"copies": 1, "waits": 1}] * 6


@pytest.mark.parametrize("settings", [{"beam": 1}, {"beam": 4, "no_repeat_ngram": 2}, {"sample": True, "top_p": 0.9}])
@torch.no_grad()
def test_a_decoding_step_waits_once(device, settings, monkeypatch):
    network, caps, decoding = random_network(3000).to(device), [3, 9, 12, 14], Decoding(**settings)
    step, steps = CachedDecoder.step, []
    monkeypatch.setattr(CachedDecoder, "step", lambda *arguments: steps.append(None) or step(*arguments))
    with Traffic() as traffic:
        if decoding.sample:
            sample(network, SOURCES, caps, decoding, [random.Random(row) for row in range(4)])
        else:
            beam_search(network, SOURCES, caps, decoding)
    assert traffic.counts["waits"] == len(steps) > 10
