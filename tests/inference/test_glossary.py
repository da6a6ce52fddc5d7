from pathlib import Path

import pytest
from tiny_models import NAME, PAIRS
from toy import inflections, train, write_tsv

import seqsmith
from seqsmith.inference.glossary import Glossary

TERMS = [
    ("dog", "Hund"),
    ("hot dog", "Würstchen"),
    ("US", "USA"),
    ("C++", "C++"),
    ("bank", "Bank"),
    ("bank", "Ufer"),
    ("말", "horse"),
    ("서울", "Seoul"),
    ("大学", "university"),
]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("A Dog, and the dog.", [("Hund",)]),
        ("dogs and a bulldog", []),
        ("a hot  dog for the dog", [("Würstchen",), ("Hund",)]),
        ("tell us of the US", [("USA",)]),
        ("tell us", []),
        ("C++ at the bank", [("C++",), ("Bank", "Ufer")]),
        ("서울에서는 말을 탄다", [("Seoul",), ("horse",)]),
        ("정말 말했다", []),
        ("\u1109\u1165\u110b\u116e\u11af", [("Seoul",)]),
        ("我在大学工作", [("university",)]),
    ],
)
def test_terms_are_found_as_words(source, expected):
    assert Glossary(str(write_tsv(Path("terms.tsv"), TERMS)), print).find(source) == expected


@pytest.fixture
def terms():
    return write_tsv(Path("terms.tsv"), [("abc", "H H"), ("fed", "A G"), ("hag", "Z"), ("cab", "A C")])


@pytest.mark.parametrize("flags", [[], ["--beam=1"], ["--by-sentence"]])
def test_a_term_brings_its_translation_and_other_inputs_stay_as_they_were(cli, trained, terms, flags):
    Path("in.txt").write_text("abc\ngab\n\ncab\nfed\nhag\n")
    result = cli("predict", trained.path, "in.txt", "--glossary", terms, *flags)
    first, other, blank, natural, last, unspellable = result.out.splitlines()
    assert ("H H" in first, other, blank, natural, "A G" in last, unspellable) == (
        True,
        "B A G",
        "",
        "B A C",
        True,
        "G A H",
    )
    assert "1 input (number 6)" in result.err and "'Z'" in result.err


def test_a_term_that_does_not_fit_is_left_out(trained, terms):
    assert len(seqsmith.load(trained).predict("abc", glossary=terms, max_length=1).split()) == 1


@pytest.mark.parametrize("name", ["t5", "kobart", "gpt2"])
def test_a_hugging_face_model_writes_the_terms(name, tiny):
    run = seqsmith.train(PAIRS, model=tiny(name), add_tokens=NAME, steps=1, metric="loss", max_length=12, quiet=True)
    terms = write_tsv(Path("terms.tsv"), [("ab", "H G"), ("cd", "B")])
    output = seqsmith.load(run).predict("ab cd", glossary=terms)
    assert "H G" in output and "B" in output


def test_the_earlier_turns_of_a_chat_bring_no_terms(trained, terms):
    def turns(*texts):
        return [
            {"role": role, "content": text} for role, text in zip(("user", "assistant", "user"), texts, strict=True)
        ]

    model, earlier = seqsmith.load(trained), turns("fed", "a", "b")
    assert model.predict(earlier, glossary=terms) == model.predict(earlier)
    assert "A G" not in model.predict(earlier)
    assert "A G" in model.predict(turns("b", "a", "fed"), glossary=terms)


def test_a_vote_of_a_transducer_and_a_backward_transformer_writes_the_terms():
    rows, settings = inflections(40), {"features": 3, "steps": 2, "metric": "loss"}
    runs = [
        seqsmith.train(rows, model="transducer", width=16, quiet=True, **settings),
        train(rows, backwards=True, **settings),
    ]
    terms = write_tsv(Path("terms.tsv"), [("pata", "kilo"), ("mu", "su")])
    for each in (*runs, runs):
        assert "kilo" in seqsmith.load(each).predict("pata", features="PL", glossary=terms)


def test_refusals_name_their_cause(cli, trained, terms):
    Path("in.txt").write_text("abc\n")
    ask = ("predict", trained.path, "in.txt")
    assert cli(*ask, "--glossary=none.tsv").is_refusal("none.tsv")
    assert cli(*ask, "--glossary", terms, "--sample").is_refusal("leave --sample out")
    assert cli(*ask, "--glossary", terms, "--keep-columns", "--out", terms).is_refusal("overwrite")
    assert cli(*ask, "--top-k=3").is_refusal("add --sample")
    assert cli(*ask, "--min-length=9", "--max-length=3").is_refusal("--min-length 9")


def test_a_postprocess_may_take_the_source(trained):
    Path("tidy.py").write_text("def both(output, source): return f'{source}={output}'")
    model = seqsmith.load(trained)
    assert model.predict(["abc", "gab"], postprocess="tidy.py:both") == ["abc=C B A", "gab=B A G"]
    assert model.predict("ab\ngab", postprocess="tidy.py:both", by_sentence=True) == "ab\ngab=B A B A G"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("map.json", '{"dog": "Hund", "house": "Haus"}'),
        ("headed.csv", "term,translation\ndog,Hund\nhouse,Haus\n"),
        ("wide.csv", "번호,분야,용어,번역,비고\n1,pets,dog,Hund,old\n2,homes,house,Haus,new\n"),
    ],
)
def test_files_as_teams_keep_them(name, text):
    Path(name).write_text(text, encoding="utf-8")
    told = []
    assert Glossary(name, told.append).find("The term for a dog house") == [("Hund",), ("Haus",)]
    assert "2 rows; the first is 'dog' → 'Hund'" in told[-1].message
    assert not any("--" in each.fix for each in told)


def test_an_unclear_glossary_is_not_cured_by_the_flags_of_the_data(cli, trained):
    Path("wide.csv").write_text("id,english,german,note\n1,dog,Hund,an old one\n2,house,Haus,a new one\n")
    Path("in.txt").write_text("abc\n")
    result = cli("predict", trained.path, "in.txt", "--glossary=wide.csv")
    assert result.is_refusal("wide.csv", "term and translation")
    assert "--source" not in result.err
    with pytest.raises(seqsmith.UserError, match="save it in a file"):
        seqsmith.load(trained).predict("abc", glossary={"abc": "H"})
