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
from seqsmith.models.decoding.terms import OPENING, Terms, fewest_tokens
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


def test_top_k_draws_from_the_likeliest_tokens_alone():
    network, tokens = random_network(9), [EOS, *range(4, 9)]
    likeliest = sorted(tokens, key=lambda token: -forced(network, SOURCES[0], [token])[0])[:3]
    assert {[*each.ids, EOS][0] for each in draw(network, 200, top_k=3, temperature=50)} == set(likeliest)
    assert draw(network, 20, top_k=1000) == draw(network, 20)


def test_no_output_ends_before_its_least_length_or_passes_its_cap():
    network = random_network(9)
    for least in (0, 2):
        assert min(len(each.ids) for each in draw(network, 50, temperature=50, min_length=least)) == least
    for cap, row in zip(CAPS, search(network, nbest=4, length_penalty=0, min_length=5), strict=True):
        assert all(min(5, cap) <= len(each.ids) <= cap for each in row)


@pytest.mark.parametrize("beam", [1, 100])
def test_the_repetition_penalty_is_that_of_transformers(beam):
    from transformers import RepetitionPenaltyLogitsProcessor

    def next_scores(ids):
        decoder = network.start_decoding(Rows.of([source]))
        logits = [decoder.step(each) for each in (None, *torch.tensor(ids).view(-1, 1, 1))][-1][:, 0]
        scores = logits.log_softmax(-1) if beam > 1 else logits
        return RepetitionPenaltyLogitsProcessor(1.7)(torch.tensor([ids], dtype=torch.long), scores)[0]

    network, source, greedy = random_network(7, 1), [4, 6, 5, EOS], []
    found = search(network, [source], [4], beam=beam, min_length=4, repetition_penalty=1.7, length_penalty=0)[0][0]
    assert found != search(network, [source], [4], beam=beam, min_length=4, length_penalty=0)[0][0]
    if beam == 1:
        for _ in range(4):
            greedy.append(4 + int(next_scores(greedy)[4:].argmax()))
        assert found.ids == greedy
    else:
        steps = [next_scores(found.ids[:at])[token] for at, token in enumerate([*found.ids, EOS])]
        assert found.score == pytest.approx(float(sum(steps)), abs=1e-4)


def holds(ids, term):
    written = [OPENING, *ids]
    return any(written[at : at + len(each)] == each for each in term for at in range(len(written)))


def random_terms(generator):
    def spelling():
        return generator.choices(range(4, 9), k=generator.randint(1, 3))

    return [
        [spelling(), *generator.choice([[], [spelling()], [[OPENING, *spelling()]]])]
        for _ in range(generator.randint(0, 3))
    ]


@pytest.mark.parametrize("settings", [{}, {"no_repeat_ngram": 1}, {"nbest": 3, "length_penalty": 0}])
@pytest.mark.parametrize("seed", range(10))
def test_every_output_holds_its_terms_even_in_the_least_room(settings, seed):
    network, generator, decoding = random_network(9, seed), random.Random(seed), Decoding(**settings)
    terms = [random_terms(generator) for _ in SOURCES]
    caps = [max(1, fewest_tokens(each) + generator.choice([0, 0, 1, 6])) for each in terms]
    found = beam_search(network, Rows.of(SOURCES), caps, decoding, Terms(terms, [7, 8]))
    for source, cap, its_terms, row in zip(SOURCES, caps, terms, found, strict=True):
        (alone,) = beam_search(network, Rows.of([source]), [cap], decoding, Terms([its_terms], [7, 8]))
        assert [each.ids for each in row] == [each.ids for each in alone]
        assert len({tuple(each.ids) for each in row}) == len(row)
        for each in row:
            assert len(each.ids) <= cap and all(holds(each.ids, term) for term in its_terms)
            assert each.log_probability(decoding) == pytest.approx(
                float(forced(network, source, each.ids).sum()), abs=1e-3
            )


@pytest.mark.parametrize("seed", range(3))
def test_a_wide_beam_finds_the_best_output_that_holds_the_terms(seed):
    network, source, terms = random_network(7, seed), [4, 6, 5, EOS], [[[5, 4], [OPENING, 4, 4]], [[6]]]
    everything = [list(ids) for length in range(5) for ids in product(range(4, 7), repeat=length)]
    allowed = [ids for ids in everything if all(holds(ids, term) for term in terms)]
    (found,) = beam_search(network, Rows.of([source]), [4], Decoding(beam=200, nbest=5), Terms([terms]))
    assert [each.ids for each in found] == sorted(allowed, key=lambda ids: -forced(network, source, ids).mean())[:5]


def test_a_term_is_not_made_into_a_longer_word():
    def followers(word_parts):
        terms = Terms([[[[5]]]] * len(SOURCES), word_parts)
        found = beam_search(random_network(9), Rows.of(SOURCES), CAPS, Decoding(nbest=8), terms)
        return {[*each.ids, EOS][each.ids.index(5) + 1] for row in found for each in row}

    assert followers([4, 5, 6, 7]) <= {8, EOS} < followers([]) | {8, EOS}
