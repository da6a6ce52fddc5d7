"""`seqsmith attention --data`."""

import unicodedata
from pathlib import Path
from statistics import fmean

import pytest

import seqsmith
from seqsmith.analyses.segments import parts_by

SHEET = "word,forced,place,group\nabc,A A,1,x\nbadeg,,-1,x\ncab,B A C,C,$y_$\nfeda,A D,7,$y_$\n"
FLAGS = ["--data=words.csv", "--source=word", "--out=long.csv"]


@pytest.fixture(autouse=True)
def _sheet(_own_folders):
    Path("words.csv").write_text(SHEET)


def table(run, **settings):
    return seqsmith.attention_table(run, data="words.csv", source="word", **settings)


def test_the_long_table_holds_each_weight_of_each_word(trained):
    rows = [row for row in table(trained, head=2)["rows"] if row["word"] == "abc"]
    expected = seqsmith.load(trained).attention("abc").cross.weights[0, 1]
    assert [row["weight"] for row in rows] == pytest.approx(expected.flatten().tolist(), abs=1e-5)
    assert rows[1] == {"word": "abc", "forced": "A A", "place": "1", "group": "x"} | {
        "run": "run",
        "seed": 1,
        "step": rows[0]["step"],
        "kind": "cross",
        "layer": 1,
        "head": 2,
        "output_position": 1,
        "output_symbol": "C",
        "input_position": 2,
        "input_symbol": "b",
        "weight": pytest.approx(expected[0, 1], abs=1e-5),
    }


@pytest.mark.parametrize(
    ("settings", "picked"),
    [
        ({"at": "2"}, {"abc": (2, "B"), "badeg": (2, "E"), "cab": (2, "A"), "feda": (2, "D")}),
        ({"at": -1}, {"abc": (3, "A"), "badeg": (5, "B"), "cab": (3, "C"), "feda": (4, "F")}),
        ({"at": "D"}, {"badeg": (3, "D"), "feda": (2, "D")}),
        ({"at_column": "place", "target": "forced"}, {"abc": (1, "A"), "badeg": (5, "B"), "cab": (3, "C")}),
    ],
)
def test_one_row_is_picked_for_each_word(trained, capsys, settings, picked):
    rows = table(trained, **settings)["rows"]
    assert {(row["word"], (row["output_position"], row["output_symbol"])) for row in rows} == set(picked.items())
    assert ("[rows-dropped]" in capsys.readouterr().err) == (len(picked) < 4)


def test_weights_are_summed_by_syllable_and_by_class(trained):
    b, a, d, e, g, end = seqsmith.load(trained).attention("badeg").cross.weights[0].mean(0)[0].tolist()
    Path("classes.csv").write_text('segments,class\n"a, e",vowel\nb d,front\n')
    for settings, sums in (
        ({"sum": "syllable", "from_end": True}, {-2: b + a, -1: d + e + g, "end": end}),
        ({"sum": "classes.csv"}, {"front": b + d, "vowel": a + e, "other": g, "end": end}),
    ):
        rows = [row for row in table(trained, at=1, **settings)["rows"] if row["word"] == "badeg"]
        assert {row["input_part"]: row["weight"] for row in rows} == pytest.approx(sums, abs=1e-5)


@pytest.mark.parametrize(
    ("symbols", "numbers"),
    [
        ("strainté", [1, 1, 1, 1, 1, 1, 2, 2]),
        ("as.ta", [1, 1, 1, 2, 2]),
        (unicodedata.normalize("NFD", "국어"), [1, 1, 1, 2, 2]),
        ("pst", [1, 1, 1]),
    ],
)
def test_syllables(symbols, numbers):
    assert parts_by("syllable", print, from_end=False)(list(symbols)) == numbers


def test_a_class_takes_jamo_as_they_are_typed():
    Path("classes.tsv").write_bytes("ㄱ ㅋ\tvelar\n".encode())
    parts = parts_by("classes.tsv", print, from_end=False)
    assert parts(list(unicodedata.normalize("NFD", "국"))) == ["velar", "other", "velar"]


def test_groups_are_contrasted_with_each_word_counted_once(cli, seeds):
    rows = table(seeds, target="word", at=1, sum="position")["rows"]
    means = {
        word: fmean(row["weight"] for row in rows if (row["word"], row["input_part"]) == (word, 1))
        for word in ("abc", "badeg", "cab", "feda")
    }
    flags = ["--target=word", "--at", "1", "--sum=position", "--by=group", "--summary=short.csv", "--plot=plot.png"]
    contrasts = cli("attention", seeds, *FLAGS, *flags, "--json").json
    first, second = contrasts[:2]
    own = sorted([means["cab"], means["feda"]])
    assert (first["group"], first["words"], first["difference"], second["group"]) == ("x", 2, None, "$y_$")
    assert [second[name] for name in ("low", "weight", "high")] == pytest.approx([own[0], fmean(own), own[1]], abs=1e-4)
    assert second["difference"] == pytest.approx(fmean(own) - fmean([means["abc"], means["badeg"]]), abs=1e-4)
    assert [(each["words"], each["low"]) for each in contrasts if each["input_part"] == 5] == [(1, None)]
    assert len(Path("short.csv").read_text().splitlines()) == 1 + len(contrasts)
    assert len(Path("long.csv").read_text().splitlines()) == 1 + len(rows)
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_sheet_that_repeats_its_words_has_the_same_contrasts(trained):
    once = table(trained, at=1, by="group")["contrasts"]
    Path("words.csv").write_text(SHEET + SHEET.partition("\n")[2] * 3)
    assert table(trained, at=1, by="group")["contrasts"] == once


def test_classes_that_hold_no_segment_of_the_words_are_refused(cli, trained):
    Path("classes.csv").write_text("class,segments\nvowel,a e\nfront,b d\n")
    assert cli("attention", trained, *FLAGS, "--sum=classes.csv").is_refusal("none of the segments", "first column")


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("--at -40", "No word's output"),
        ("--at 1 --at-column place", "give only one"),
        ("--sum sylable", "--sum cannot be 'sylable'"),
        ("--by absent", "no column 'absent'"),
        ("--plot plot.png", "add --by"),
        ("--layer 9", "layer"),
        ("--text abc", "either one --text"),
    ],
)
def test_refusals(cli, trained, flags, phrase):
    assert cli("attention", trained, *FLAGS, *flags.split()).is_refusal(phrase)
