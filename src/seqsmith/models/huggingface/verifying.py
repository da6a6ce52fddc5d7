"""Compare each fast path with the model's own plain computation, and turn off those that differ."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from seqsmith.data.batches.batch import Batch, Rows

if TYPE_CHECKING:
    from seqsmith.models.huggingface.network import PretrainedNetwork

BLOCKWISE_LOSS, CHEAP_DROPOUT, CACHED_DECODING = "blockwise loss", "cheap dropout", "cached decoding"
_TOLERANCE = 5e-3  # nats
_MAGNIFIED = 16


@torch.no_grad()
def turn_off_unequal_paths(network: PretrainedNetwork, batch: Batch) -> list[str]:
    """`batch` should hold rows of unequal lengths, so that padding is tried too."""
    was_training = network.training
    network.eval()
    expected = network.plain_logits(batch).log_softmax(-1)

    def compare(name: str, fast: Callable[[], Tensor], plain: Tensor) -> None:
        try:
            equal = torch.allclose(fast(), plain, atol=_TOLERANCE, rtol=1e-3)
        except Exception:  # a model that cannot take the path at all
            equal = False
        if not equal:
            network.plain.add(name)

    # Magnified, or the small logits of random weights would hide a cap on large ones.
    with network.model.get_output_embeddings().register_forward_pre_hook(lambda _, inputs: inputs[0] * _MAGNIFIED):
        compare(BLOCKWISE_LOSS, lambda: network.log_probabilities(batch), network.plain_log_probabilities(batch))
    places = torch.from_numpy(batch.targets.positions < batch.targets.lengths.min())
    compare(CACHED_DECODING, lambda: _step_by_step(network, batch.sources, batch.targets), expected[places])
    if network.device.type == "cpu":
        with _training_without_chance(network):
            compare(CHEAP_DROPOUT, lambda: network.plain_logits(batch).log_softmax(-1), expected)
    network.train(was_training)
    return sorted(network.plain)


@contextmanager
def _training_without_chance(network: PretrainedNetwork) -> Iterator[None]:
    rates = {module: module.layerdrop for module in network.modules() if hasattr(module, "layerdrop")}
    network.train().dropout_strength = 0.0
    for module in rates:
        vars(module)["layerdrop"] = 0.0
    try:
        yield
    finally:
        network.dropout_strength = 1.0
        for module, rate in rates.items():
            module.layerdrop = rate


def _step_by_step(network: PretrainedNetwork, sources: Rows, targets: Rows) -> Tensor:
    """The first steps of decoding the targets, with each row's one hypothesis made two, as a beam would."""
    decoder = network.start_decoding(sources)
    steps = [decoder.step(None)[:, 0]]
    decoder.select(torch.arange(len(sources), device=network.device).repeat_interleave(2), None)
    for place in range(targets.lengths.min() - 1):
        tokens = torch.from_numpy(targets.ids[targets.starts + place]).to(network.device)
        steps.append(decoder.step(tokens[:, None].repeat(1, 2))[:, 1])
    return torch.stack(steps, dim=1).flatten(0, 1).log_softmax(-1)
