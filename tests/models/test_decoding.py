import random
from collections import Counter
from itertools import product

import pytest
import torch
from toy import random_network, random_rows

from seqsmith.data.batches.batch import Batch, Rows
from seqsmith.data.tokenizers.symbols import EOS
from seqsmith.models.decoding.sampling import sample
from seqsmith.models.decoding.search import beam_search
from seqsmith.settings.schema import Decoding

SOURCES, CAPS = random_rows([3, 9, 1, 6, 12], vocabulary=9), [4, 11, 2, 9, 14]


@pytest.fixture(autouse=True)
def _no_gradients():
    with torch.no_grad():
        yield


def search(network, sources=SOURCES, caps=CAPS, **settings):
    return beam_search(network, Rows.of(sources), caps, Decoding(**settings))


def forced(network, source, ids):
    """Log-probabilities of `ids` and the end token, computed with no cache."""
    return network.log_probabilities(Batch(Rows.of([source]), Rows.of([[*ids, EOS]])))


def test_extreme_settings_of_sampling_are_greedy_or_uniform():
    def drawn(**settings):
        generators = [random.Random(row) for row in range(len(SOURCES))]
        found = sample(network, Rows.of(SOURCES), CAPS, Decoding(sample=True, **settings), generators)
        return [each.ids for each in found]

    network = random_network(9)
    assert drawn(temperature=1e-50) == drawn(top_p=1e-50) == [row[0].ids for row in search(network, beam=1)]
    assert drawn(temperature=1e50) == drawn(temperature=1e6)


@pytest.mark.parametrize("penalty", [0.0, 1.0])
def test_cached_scores_equal_uncached_ones(penalty):
    network = random_network(9)
    for source, cap, hypotheses in zip(SOURCES, CAPS, search(network, nbest=3, length_penalty=penalty), strict=True):
        assert len({tuple(each.ids) for each in hypotheses}) == 3
        assert [each.score for each in hypotheses] == sorted((each.score for each in hypotheses), reverse=True)
        for each in hypotheses:
            assert len(each.ids) <= cap
            expected = forced(network, source, each.ids).sum() / (len(each.ids) + 1) ** penalty
            assert each.score == pytest.approx(expected.item(), abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_beam_one_is_greedy(seed):
    network = random_network(9, seed)
    for source, cap, (found,) in zip(SOURCES, CAPS, search(network, beam=1), strict=True):
        ids = []
        while len(ids) < cap:
            scores = {token: forced(network, source, [*ids, token])[len(ids)] for token in (EOS, *range(4, 9))}
            if max(scores, key=scores.get) == EOS:
                break
            ids.append(max(scores, key=scores.get))
        assert found.ids == ids


@pytest.mark.parametrize("seed", range(3))
def test_a_wide_beam_finds_the_true_best(seed):
    network, source = random_network(7, seed), [4, 6, 5, EOS]
    everything = [list(ids) for length in range(4) for ids in product(range(4, 7), repeat=length)]
    ranked = sorted(everything, key=lambda ids: -forced(network, source, ids).mean())
    assert [each.ids for each in search(network, [source], [3], beam=100, nbest=5)[0]] == ranked[:5]
    assert [each.ids for each in search(network, [source], [3], beam=100, nbest=100)[0]] == ranked


@pytest.mark.parametrize("settings", [{"beam": 1}, {"beam": 4, "nbest": 2}, {"beam": 3, "no_repeat_ngram": 2}])
@pytest.mark.parametrize("seed", range(3))
def test_a_row_does_not_depend_on_its_batch(settings, seed):
    network = random_network(9, seed)
    alone = [search(network, [source], [cap], **settings)[0] for source, cap in zip(SOURCES, CAPS, strict=True)]
    together = search(network, **settings)
    assert [[each.ids for each in row] for row in together] == [[each.ids for each in row] for row in alone]


def test_finished_rows_leave_the_batch():
    network, rows_seen = random_network(9), []
    network.decoder_norm.register_forward_hook(lambda _module, _inputs, output: rows_seen.append(len(output)))
    search(network)
    assert rows_seen == sorted(rows_seen, reverse=True)
    assert rows_seen[0] == 5 > rows_seen[-1]


@pytest.mark.parametrize("size", [1, 2, 3])
def test_blocked_ngrams_never_repeat(size):
    def repeats(**settings):
        rows = search(random_network(9), nbest=4, length_penalty=3, **settings)
        grams = [list(zip(*(each.ids[start:] for start in range(size)), strict=False)) for row in rows for each in row]
        return any(len(set(each)) < len(each) for each in grams)

    assert repeats()
    assert not repeats(no_repeat_ngram=size)


def draw(network, count, **settings):
    generators = [random.Random(seed) for seed in range(count)]
    return sample(network, Rows.of([SOURCES[0]] * count), [3] * count, Decoding(sample=True, **settings), generators)


@pytest.mark.parametrize("temperature", [1.0, 2.0])
def test_samples_follow_the_networks_probabilities(temperature):
    network, tokens = random_network(9), [EOS, *range(4, 9)]
    scores = torch.stack([forced(network, SOURCES[0], [token])[0] for token in tokens])
    drawn = draw(network, 3000, temperature=temperature)
    firsts = Counter([*each.ids, EOS][0] for each in drawn)
    expected = (scores / temperature).softmax(0).tolist()
    assert [firsts[token] / 3000 for token in tokens] == pytest.approx(expected, abs=0.03)
    for each in drawn[:10]:
        assert each.score == pytest.approx(forced(network, SOURCES[0], each.ids).mean().item(), abs=1e-4)


def test_a_tiny_top_p_is_greedy():
    network = random_network(9)
    greedy = search(network, SOURCES[:1], [3], beam=1)[0][0]
    assert [each.ids for each in draw(network, 20, top_p=1e-6)] == [greedy.ids] * 20
