import copy

import pytest
import torch
from safetensors.torch import load_file
from torch.testing import assert_close
from toy import checkpoints, random_batch, random_network, reversals, train

from seqsmith.data.batches.batch import Batch, Rows
from seqsmith.hardware import Hardware
from seqsmith.training.averaging import WeightAverage
from seqsmith.training.muon import orthogonalize
from seqsmith.training.optimizer import Optimizer, Rule
from seqsmith.training.pacing import Pacer, Plateau
from seqsmith.training.schedule import Course, Schedule
from seqsmith.training.update import Updater

BATCH = random_batch([4, 6], [1, 50])


def updater(network, kind="adamw", clip_norm=0.0, precision="fp32"):
    return Updater(
        network, Optimizer(network, Rule(kind, 0.1)), Hardware(torch.device("cpu"), precision), 0.1, clip_norm
    )


def step(update, lr, parts=(BATCH,)):
    return update.apply(update.accumulate(list(parts), 51), 51, lr)


def gradients(network):
    return torch.cat([parameter.grad.flatten() for parameter in network.parameters()])


def test_accumulated_parts_give_the_gradient_of_the_whole_batch():
    network = random_network()
    sides = [rows.split(rows.ids) for rows in (BATCH.sources, BATCH.targets)]
    parts = [Batch(Rows.of([source]), Rows.of([target])) for source, target in zip(*sides, strict=True)]
    whole = step(updater(network), 0)
    expected = gradients(network)
    split = step(updater(network), 0, parts)
    assert_close(gradients(network), expected)
    assert (split.tokens, split.nll) == (51, pytest.approx(whole.nll))


def test_clipping_bounds_the_norm_and_reports_it_unclipped():
    network = random_network()
    assert step(updater(network, clip_norm=0.5), 0).gradient_norm > 1
    assert gradients(network).norm() == pytest.approx(0.5, rel=1e-4)


def test_adamw_equals_torchs_with_no_decay_of_biases_and_norms():
    network = random_network()
    twin = copy.deepcopy(network)
    groups = [
        {"params": [each for each in twin.parameters() if (each.ndim > 1) == decays], "weight_decay": 0.1 * decays}
        for decays in (True, False)
    ]
    ours, theirs = updater(network), torch.optim.AdamW(groups, lr=0.01, betas=(0.9, 0.98))
    for _ in range(3):
        step(ours, 0.01)
        for parameter, other in zip(network.parameters(), twin.parameters(), strict=True):
            other.grad = parameter.grad.clone()
        theirs.step()
    assert_close(network.state_dict(), twin.state_dict())


@pytest.mark.parametrize("shape", [(16, 16), (16, 24), (16, 64), (48, 16)])
def test_orthogonalizing_keeps_the_directions_and_evens_their_sizes(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(3, *shape), full_matrices=False)
    result = orthogonalize(left * (1e-3 * torch.logspace(0, -1.8, 16)) @ right)
    sizes = left.mT @ result @ right.mT
    assert_close(sizes, sizes.diagonal(dim1=1, dim2=2).diag_embed(), atol=0.01, rtol=0)
    assert (sizes.diagonal(dim1=1, dim2=2) - 1).abs().max() < 0.3
    assert not orthogonalize(torch.zeros(1, *shape)).any()


@pytest.mark.parametrize("kind", ["adamw", "muon"])
def test_both_optimizers_move_every_weight_and_fit_a_batch(kind):
    network = random_network()
    before, update = copy.deepcopy(network.state_dict()), updater(network, kind)
    losses = [step(update, 0.02).nll for _ in range(60)]
    assert losses[-1] < losses[0] / 4
    assert not any(torch.equal(value, before[name]) for name, value in network.state_dict().items())


def test_an_overflow_skips_the_step_and_halves_the_scale():
    network = random_network()
    before, update = copy.deepcopy(network.state_dict()), updater(network, precision="fp16")
    update.scale.value = 2.0**40
    assert step(update, 0.01).overflow
    assert update.scale.value == 2.0**39
    assert_close(network.state_dict(), before, atol=0, rtol=0)


def test_warm_up_constant_and_linear_decay():
    schedule = Schedule("wsd", peak=2.0, warmup=2, course=Course(decay_start=4, end=7))
    assert [schedule.next_rate(step) for step in range(1, 8)] == pytest.approx([1, 2, 2, 2, 1.5, 1, 0.5])


def test_inverse_square_root():
    schedule = Schedule("inverse-sqrt", peak=2.0, warmup=4)
    assert [schedule.next_rate(step) for step in (1, 2, 5, 17)] == pytest.approx([0, 0.5, 2, 1])


@pytest.mark.parametrize("later_step_seconds", [0.05, 0.1, 0.3])
def test_the_clock_ends_the_decay_in_time_when_the_machine_changes_speed(later_step_seconds):
    schedule, now, rates = Schedule("wsd", peak=1.0, warmup=0), 0.0, []
    pacer = Pacer(schedule, None, 100.0)
    pacer.closing_seconds = 5
    while not pacer.is_over(len(rates)):
        rates.append(schedule.next_rate(len(rates) + 1))
        took = 0.1 if now < 50 else later_step_seconds
        now += took
        pacer.after_step(len(rates), now, took)
    assert 90 < now < 95.1
    assert rates == sorted(rates, reverse=True)
    assert rates[-1] < 0.02


@pytest.mark.parametrize("stalled_step", [2, 5, 100])
def test_one_stalled_step_neither_ends_training_nor_spends_the_rate(stalled_step):
    schedule, now, rates = Schedule("wsd", peak=1.0, warmup=0), 0.0, []
    pacer = Pacer(schedule, None, 60.0)
    while not pacer.is_over(len(rates)):
        rates.append(schedule.next_rate(len(rates) + 1))
        took = 31 if len(rates) == stalled_step else 0.1
        now += took
        pacer.after_step(len(rates), now, took)
    assert 59 < now < 60.1
    assert rates[stalled_step + 20] > 0.7


def test_patience_waits_while_either_the_score_or_the_loss_improves():
    plateau, waits = Plateau(), []
    for score, loss in [(1, 3.0), (0, 2.0), (2, 2.5), (2, 1.999), (1, 2.1)]:
        plateau.observe(score, -loss)
        waits.append(plateau.waited)
    assert waits == [0, 0, 0, 1, 2]


def test_the_average_follows_recent_weights_and_gives_the_network_back():
    weight = torch.zeros(1)
    average = WeightAverage({"weight": weight})
    for step in range(1, 1001):
        weight.fill_(step)
        average.update(step)
    with average.applied():
        assert 880 < weight.item() < 950
    assert weight.item() == 1000


def test_training_zeroes_a_momentum_that_gets_no_more_gradient_before_its_square_is_subnormal(monkeypatch):
    accumulate, sums = Updater.accumulate, {}

    def only_once(updater, *arguments):
        if updater in sums:
            updater.network.zero_grad(set_to_none=False)
        else:
            sums[updater] = accumulate(updater, *arguments)
        return sums[updater]

    monkeypatch.setattr(Updater, "accumulate", only_once)
    # Decay alone would leave 0.9 ** 300, about 1e-14, of the first gradient.
    run = train(reversals(100), optimizer="muon", steps=300, eval_every=300, metric="loss")
    state = load_file(checkpoints(run)[-1].path / "training.safetensors")
    kinds = {name.rsplit(".")[-1] for name, values in state.items() if values.any()}
    assert "square" in kinds
    assert not kinds & {"momentum", "mean"}


def test_zeroing_takes_vanishing_weights_and_leaves_small_ones():
    optimizer = Optimizer(random_network(), Rule("muon"))
    weights = next(iter(optimizer.parameters.values())).detach().view(-1)
    weights[:3] = torch.tensor([1e-20, -1e-40, -1e-9])
    optimizer.zero_vanishing_values()
    assert weights[:3].tolist() == [0, 0, pytest.approx(-1e-9, abs=1e-15)]


@pytest.mark.parametrize("gradient", [1e-11, 1e-13, 1e-15, 1e-17])
def test_zeroing_never_leaves_adam_a_mean_without_its_square(gradient):
    optimizer = Optimizer(random_network(), Rule("adamw", epsilon=1e-30))
    name, weights = next(iter(optimizer.parameters.items()))
    weights.grad = torch.full_like(weights, gradient)
    optimizer.step(0.01)
    optimizer.zero_vanishing_values()
    state = optimizer.tensors()
    assert not state[f"{name}.mean"][state[f"{name}.square"] == 0].any()
