"""The transducer's sums against every path spelled out, and its search against every output."""

import itertools
import math

import pytest
import torch
from torch.testing import assert_close

from seqsmith.data.batches.batch import Batch, Rows
from seqsmith.data.tokenizers.symbols import EOS, UNK
from seqsmith.models.backwards import Backwards
from seqsmith.models.decoding.search import beam_search
from seqsmith.models.transducer.arrays import source_arrays
from seqsmith.models.transducer.model import Transducer
from seqsmith.settings.schema import Decoding

TAG, A, B, C, NEW = 4, 5, 6, 7, 8  # NEW lies beyond the vocabulary
SOURCES = [[TAG, A, B, EOS], [C, EOS], [UNK, TAG, B, NEW, A, B, EOS], [EOS]]
TARGETS = [[A, B, C, EOS], [EOS], [B, NEW, A, UNK, EOS], [C, C, EOS]]
BATCH = Batch(Rows.of(SOURCES), Rows.of(TARGETS))


@pytest.fixture
def network():
    torch.manual_seed(0)
    made = Transducer(8, NEW, A).double().eval()
    with torch.no_grad():
        for parameter in made.parameters():
            parameter.add_(torch.randn_like(parameter), alpha=0.5)
    return made


def by_every_path(network, source, target):
    arrays = list(map(torch.from_numpy, source_arrays(Rows.of([source]), A)))
    states, tags = network.encode(*arrays)
    symbols, read = arrays[0][:, 0].tolist(), [EOS, *target[:-1]]
    outputs, _ = network.read_output(torch.tensor(read)[:, None], tags)

    def match(step, place):
        pairs = zip(read[step::-1] + [EOS] * 4, symbols[:place][::-1] + [EOS] * 4, range(4), strict=False)
        return len(list(itertools.takewhile(lambda each: each[0] == each[1], pairs)))

    def rest(step, place):
        wanted, at_end = target[step], symbols[place] == EOS
        edits, spelled = network.choices(
            states[place], outputs[step], torch.tensor([match(step, place)]), torch.tensor([at_end])
        )
        delete, insert, copy, substitute = edits[:, 0].exp()
        if wanted == EOS:
            return delete if at_end else delete * rest(step, place + 1)
        symbol = 0 if wanted == NEW else spelled[0, [UNK, A, B, C].index(wanted)].exp()
        total = insert * symbol * rest(step + 1, place)
        if at_end:
            return total
        advance = substitute * symbol + copy * (symbols[place] == wanted)
        return total + delete * rest(step, place + 1) + advance * rest(step + 1, place + 1)

    return rest(0, 0).log()


def test_the_likelihood_and_its_gradient_are_those_of_every_path(network):
    expected = torch.stack([by_every_path(network, *row) for row in zip(SOURCES, TARGETS, strict=True)])
    by_token = network.log_probabilities(BATCH).split(BATCH.targets.lengths.tolist())
    assert_close(torch.stack([each.sum() for each in by_token]), expected)
    weights, loss = list(network.parameters()), network(BATCH).objective
    assert_close(loss, -expected.sum())
    assert_close(torch.autograd.grad(loss, weights), torch.autograd.grad(-expected.sum(), weights), atol=1e-5, rtol=0)


@torch.no_grad()
def test_each_step_of_decoding_is_a_distribution_and_agrees_with_the_likelihood(network):
    source, target = SOURCES[2], TARGETS[2]
    decoder, newest, found = network.start_decoding(Rows.of([source])), None, []
    for token in target:
        logs = decoder.step(newest)[0, 0]
        assert logs.exp().sum().item() == pytest.approx(1)
        found.append(logs[token])
        newest = torch.tensor([[token]])
    assert_close(torch.stack(found), network.log_probabilities(Batch(Rows.of([source]), Rows.of([target]))))


@pytest.mark.parametrize("backwards", [False, True])
@torch.no_grad()
def test_a_wide_beam_finds_the_best_of_all_outputs(network, backwards):
    network = Backwards(network) if backwards else network
    found = beam_search(network, BATCH.sources, [3, 2, 3, 1], Decoding(beam=200, nbest=4, length_penalty=0))
    for source, cap, hypotheses in zip(SOURCES, [3, 2, 3, 1], found, strict=True):
        letters = [A, B, C] + [NEW] * (NEW in source)
        outputs = [[*ids] for size in range(cap + 1) for ids in itertools.product(letters, repeat=size)]
        batch = Batch(Rows.of([source] * len(outputs)), Rows.of([[*ids, EOS] for ids in outputs]))
        totals = [each.sum() for each in batch.targets.split(network.log_probabilities(batch).numpy())]
        best = sorted(zip(totals, outputs, strict=True), reverse=True)[:4]
        assert [each.ids[:: -1 if backwards else 1] for each in hypotheses] == [ids for _, ids in best]
        assert [each.score for each in hypotheses] == pytest.approx([total for total, _ in best], abs=1e-5)


@torch.no_grad()
def test_each_written_symbol_is_aligned_to_the_symbols_and_not_the_tags(network):
    (aligned,) = network.attention(Batch(Rows.of(SOURCES[2:3]), Rows.of(TARGETS[2:3]))).values()
    assert_close(aligned[0, 0].sum(1), torch.ones(5), atol=1e-5, rtol=0)
    assert aligned[..., :2].sum() == 0
    # Only a copy can write the unknown letter, and only the source's end can stop.
    assert (aligned[0, 0, 1, 3].item(), aligned[0, 0, -1, -1].item()) == pytest.approx((1, 1))


@torch.no_grad()
def test_a_long_row_keeps_its_probability_in_single_precision(network):
    batch = Batch(Rows.of([[A, B, C] * 40 + [EOS]]), Rows.of([[C, A] * 60 + [EOS]]))
    exact = network.log_probabilities(batch).sum().item()
    assert math.isclose(network.float().log_probabilities(batch).sum().item(), exact, rel_tol=1e-4)
