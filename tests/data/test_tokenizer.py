import random
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy import reversals

from seqsmith.data.pairs import Pair
from seqsmith.data.tokenizers.symbols import EOS, UNK, SymbolTokenizer
from seqsmith.planning.units import choose_units, plan_tokenizer
from seqsmith.settings.schema import Vocabulary

AWKWARD = [
    "tʰa ma⁵⁵ t͡ɕ͈ a̠",
    "no\u00a0break  two spaces ",
    " </s> <pad> <unk> <s>",
    "▁ a▁b ▁▁ @@ null nan",
    "한국어 ㄱㅏ ᆯ지 樂",
    "tab\there\nand a line",
    "e\u0301 é ⁇ ▅",
]


def tokenizer_for(targets, units, features=()):
    pairs = [Pair("source", (target,)) for target in targets]
    return plan_tokenizer(Vocabulary(source_units=units, target_units=units), pairs, len(pairs), features, None)[0]


def learn_target(tokenizer, text):
    with tokenizer.growing():
        return tokenizer.encode_target(text)


def sentences(count):
    generator = random.Random(0)
    words = [word for word, _ in reversals(3000)]
    return [" ".join(generator.choices(words, k=10)) for _ in range(count)]


@pytest.mark.parametrize("units", ["char", "word", "subword"])
def test_targets_round_trip_exactly_also_after_saving(units, tmp_path):
    tokenizer = tokenizer_for(AWKWARD * 5, units)
    encoded = [learn_target(tokenizer, text) for text in AWKWARD]
    tokenizer.save(tmp_path)
    loaded = SymbolTokenizer.load(tmp_path)
    assert [loaded.encode_target(text) for text in AWKWARD] == encoded
    assert [loaded.decode(ids) for ids in encoded] == AWKWARD
    assert all(min(ids[:-1]) > UNK and ids[-1] == EOS for ids in encoded)


@pytest.mark.parametrize("units", ["char", "word", "subword"])
def test_any_text_round_trips(units):
    tokenizer = tokenizer_for(sentences(50), units)

    @settings(max_examples=200, derandomize=True, deadline=None, database=None)
    @given(st.text(st.characters(codec="utf-8") | st.sampled_from(" ▁abc")))
    def check(text):
        assert tokenizer.decode(learn_target(tokenizer, text)) == text

    check()


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_hangul_is_jamo_inside_and_returns_in_the_targets_own_form(form):
    target = unicodedata.normalize(form, "한국어")
    tokenizer = tokenizer_for([target], "char")
    assert tokenizer.names(learn_target(tokenizer, target))[:-1] == list(
        "\u1112\u1161\u11ab\u1100\u116e\u11a8\u110b\u1165"
    )
    assert tokenizer.decode(learn_target(tokenizer, target)) == target


def test_composed_and_decomposed_sources_are_the_same_and_unseen_syllables_are_spelled():
    tokenizer = plan_tokenizer(Vocabulary(), [Pair("한국", ("x",))], 1, [], None)[0]
    with tokenizer.growing():
        ids = tokenizer.encode_source(Pair("한국"))
    assert tokenizer.encode_source(Pair(unicodedata.normalize("NFD", "한국"))) == ids
    assert UNK not in tokenizer.encode_source(Pair("훈각"))


def test_a_feature_is_one_symbol_apart_from_the_same_letters():
    tokenizer = tokenizer_for(["V"], "char", features=["V", "PST"])
    with tokenizer.growing():
        feature, other, letter, _ = tokenizer.encode_source(Pair("V", (), ("V", "PST")))
    assert len({feature, other, letter}) == 3
    assert feature in tokenizer.never_generated
    assert letter not in tokenizer.never_generated


@pytest.mark.parametrize(
    ("texts", "units"),
    [
        ([source for source, _ in reversals(500)], "char"),
        ([target for _, target in reversals(500)], "word"),
        (["t͡ɕʰ a̠ ŋ", "k ɯ ɭ", "sʰ u n"], "word"),
        (["one two three", "two two one"] * 200, "word"),
        ([f"{a} {b}" for (a, _), (b, _) in zip(reversals(500), reversals(500, seed=1), strict=True)], "char"),
        ([f"{number * 37 % 9973} + {number * 91 % 997}" for number in range(900)], "char"),
        (sentences(600), "subword"),
    ],
)
def test_units_follow_the_shape_of_the_text(texts, units):
    assert choose_units(texts) == units


@pytest.mark.parametrize("units", ["char", "subword"])
def test_an_added_token_is_one_symbol_wherever_it_stands(units):
    settings, text = (
        Vocabulary(source_units=units, target_units=units, add_tokens=["#@이름#"]),
        "#@이름#이 말한 #@이름#",
    )
    tokenizer = plan_tokenizer(settings, [Pair(text, (text,))], 1, [], None)[0]
    ids = learn_target(tokenizer, text)
    assert tokenizer.names(ids).count("#@이름#") == 2
    assert tokenizer.decode(ids) == text
