"""Each fast piece against plain PyTorch, in values and in gradients."""

import random

import pytest
import torch
import torch.nn.functional as F
from plain_transformer import plain_logits
from torch.testing import assert_close
from toy import random_batch, random_network

from seqsmith.data.batches.few_shapes import with_filler_rows
from seqsmith.models import dropout as cheap
from seqsmith.models.decoding.candidates import best_candidates, log_normalizers
from seqsmith.models.loss import smoothed_loss, target_log_probabilities
from seqsmith.models.output_layer import logits_by
from seqsmith.models.transformer.dot_product import LONGEST_FOR_PRODUCTS, attend

LONG = LONGEST_FOR_PRODUCTS + 5


def assert_same_with_gradients(fast, plain, inputs, **tolerance):
    assert_close(fast, plain, **tolerance)
    direction = torch.randn_like(plain)
    assert_close(
        torch.autograd.grad(fast, inputs, direction), torch.autograd.grad(plain, inputs, direction), **tolerance
    )


@pytest.mark.parametrize("lengths", [([5, 1, 9, 3], [2, 7, 1, 4]), ([4], [1]), ([LONG, 3], [6, LONG])])
def test_the_packed_transformer_equals_torchs_own(lengths):
    network, batch = random_network(), random_batch(*lengths)
    logits, targets = plain_logits(network, batch), torch.from_numpy(batch.targets.ids)
    loss = network(batch, 0.1)
    assert_close(loss.nll, F.cross_entropy(logits, targets, reduction="sum"))
    assert_close(
        network.log_probabilities(batch), -F.cross_entropy(logits, targets, reduction="none"), atol=1e-4, rtol=1e-4
    )
    plain = F.cross_entropy(logits, targets, label_smoothing=0.1)
    assert_same_with_gradients(loss.objective / len(targets), plain, list(network.parameters()), atol=2e-5, rtol=1e-4)


@pytest.mark.parametrize("length", [7, LONG])
@pytest.mark.parametrize("causal", [False, True])
def test_both_attentions_equal_the_formula(length, causal):
    torch.manual_seed(0)
    queries, keys, values = inputs = [torch.randn(2, 3, length, 8, requires_grad=True) for _ in range(3)]
    mask = torch.zeros(2, 3, 1, length)
    mask[0, ..., -2:] = -torch.inf
    added = torch.full((length, length), -torch.inf).triu(1) if causal else mask
    plain = (queries @ keys.mT / 8**0.5 + added).softmax(-1) @ values
    assert_same_with_gradients(attend(*inputs, None if causal else mask, causal=causal), plain, inputs)


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
@pytest.mark.parametrize(("rows", "vocabulary", "scale"), [(5, 11, 1), (300, 20_000, 1), (5, 11, 200)])
def test_the_blockwise_loss_equals_cross_entropy(rows, vocabulary, scale, smoothing):
    torch.manual_seed(0)
    hidden = (scale * torch.randn(rows, 8, dtype=torch.double)).requires_grad_()
    weight = torch.randn(vocabulary, 8, dtype=torch.double, requires_grad=True)
    targets = torch.randint(vocabulary, (rows,))
    objective, nll = smoothed_loss(hidden, weight, targets, smoothing)
    each = F.cross_entropy(hidden @ weight.T, targets, reduction="none")
    assert_close(nll, each.sum())
    assert_close(target_log_probabilities(hidden, weight, targets), -each.float(), atol=1e-4, rtol=1e-5)
    plain = F.cross_entropy(hidden @ weight.T, targets, reduction="sum", label_smoothing=smoothing)
    assert_same_with_gradients(objective, plain, [hidden, weight])


def test_cheap_dropout_is_dropout_with_a_fresh_mask_each_time():
    torch.manual_seed(0)
    first, second = (cheap.dropout(torch.ones(500, 200), 0.25) for _ in range(2))
    assert first.unique().tolist() == pytest.approx([0, 1 / 0.75])
    assert (first == 0).float().mean() == pytest.approx(0.25, abs=0.005)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.25**2, abs=0.005)
    assert ((first[:, 1:] == 0) & (first[:, :-1] == 0)).float().mean() == pytest.approx(0.25**2, abs=0.005)


def test_cheap_dropout_has_the_gradient_of_its_mask_and_follows_the_seed():
    residual, values = inputs = [torch.randn(6, 8, requires_grad=True) for _ in range(2)]
    torch.manual_seed(3)
    mask = cheap.dropout(torch.ones(6, 8), 0.5)
    torch.manual_seed(3)
    assert_same_with_gradients(cheap.add_with_dropout(residual, values, 0.5), residual + values * mask, inputs)


def test_dropout_acts_in_training_only():
    network, batch = random_network(dropout=0.3), random_batch([5, 3], [4, 6])
    assert network(batch).nll != network(batch).nll
    assert network.eval()(batch).nll == random_network()(batch).nll


def test_activation_checkpointing_changes_no_gradient():
    network, batch, losses = random_network(dropout=0.2), random_batch([5, 3], [4, 6]), []
    for _ in range(2):
        torch.manual_seed(0)
        losses.append(network(batch).objective)
        network.recompute_activations()
    assert_same_with_gradients(*losses, list(network.parameters()))


def test_rounding_to_few_shapes_changes_neither_loss_nor_gradient():
    network, batch = random_network(), random_batch([5, 1, 9, 3, 11], [2, 7, 1, 4, 13])
    plain, network.few_shapes = network(batch, 0.1), True
    rounded = network(batch, 0.1)
    assert rounded.nll.item() == pytest.approx(plain.nll.item())
    assert_same_with_gradients(rounded.objective, plain.objective, list(network.parameters()), atol=1e-4, rtol=1e-4)


def test_hundreds_of_batches_come_to_a_few_shapes():
    generator, shapes = random.Random(0), set()
    for _ in range(300):
        lengths = [generator.randint(5, 15) for _ in range(generator.randint(80, 120))]
        rows = with_filler_rows(random_batch(lengths, lengths), 2).sources
        shapes.add((len(rows), len(rows.ids)))
    assert len(shapes) <= 8


@pytest.mark.parametrize(("hypotheses", "vocabulary"), [(1, 7), (5, 1024), (5, 3001), (1, 9000), (200, 50)])
def test_picking_by_chunks_equals_topk_of_log_softmax(hypotheses, vocabulary):
    torch.manual_seed(0)
    logits, totals = 5 * torch.randn(6, hypotheses, vocabulary), torch.randn(6, hypotheses)
    logits[0, :, -1], logits[1, :, :3], totals[2, 1:] = 40, -torch.inf, -torch.inf
    expected, places = (logits.log_softmax(-1) + totals[..., None]).flatten(1).topk(min(10, vocabulary))
    found, parents, tokens = best_candidates(logits, totals - log_normalizers(logits), 10)
    assert_close(found, expected)
    assert (parents * vocabulary + tokens)[found.isfinite()].tolist() == places[found.isfinite()].tolist()


@pytest.mark.parametrize("longest", [11, LONG])
def test_bf16_on_a_cpu_keeps_the_loss_and_the_gradient_of_fp32(longest):
    network, batch = random_network(), random_batch([5, 1, 9, 3, longest], [2, 7, 1, 4, longest + 2])
    exact = network(batch, 0.1)
    with torch.autocast("cpu", torch.bfloat16):
        half = network(batch, 0.1)
    assert half.nll.item() == pytest.approx(exact.nll.item(), rel=0.01)
    expected, actual = (
        torch.cat([each.flatten() for each in torch.autograd.grad(loss.objective, list(network.parameters()))])
        for loss in (exact, half)
    )
    assert (actual - expected).norm() < 0.1 * expected.norm()


def test_in_bf16_the_loss_of_confident_tokens_is_within_a_rounding():
    weight, targets = torch.eye(40), torch.arange(40)
    hidden = weight * torch.linspace(6, 14, 40)
    with torch.autocast("cpu", torch.bfloat16):
        _, nll = smoothed_loss(hidden, weight, targets, 0.0)
    assert nll.item() / 40 == pytest.approx(F.cross_entropy(hidden, targets).item(), abs=2**-9)


def test_filling_only_the_tokens_gives_few_counts_and_wastes_little():
    generator, counts = random.Random(0), set()
    for _ in range(300):
        lengths = [generator.randint(4, 20) for _ in range(generator.randint(80, 100))]
        rows = with_filler_rows(random_batch(lengths, lengths), 2, tokens_only=True).sources
        assert (len(rows.ids) < 1.14 * sum(lengths), rows.lengths.max()) == (True, max(lengths))
        counts.add(len(rows.ids))
    assert len(counts) <= 8


@pytest.mark.parametrize("rows", [1, 7, 300])
def test_a_packed_output_layer_equals_the_product_and_its_normalizers_logsumexp(rows):
    torch.manual_seed(0)
    hidden, weight = torch.randn(rows, 3, 48), torch.randn(6001, 48)
    logits = logits_by(weight)(hidden)
    assert_close(logits, F.linear(hidden, weight), atol=1e-4, rtol=1e-5)
    assert_close(log_normalizers(logits), logits.logsumexp(-1))


def test_the_loss_through_a_packed_output_layer_equals_cross_entropy():
    torch.manual_seed(0)
    inputs = [torch.randn(rows, 48, requires_grad=True) for rows in (801, 6001)]
    targets = torch.randint(6001, (801,))
    plain = F.cross_entropy(inputs[0] @ inputs[1].T, targets, reduction="sum", label_smoothing=0.1)
    losses = smoothed_loss(*inputs, targets, 0.1)[0], plain
    assert_close(*([loss, *torch.autograd.grad(loss, inputs)] for loss in losses), atol=1e-4, rtol=1e-4)
