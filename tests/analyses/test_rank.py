"""`seqsmith rank`."""

import math
import statistics
from pathlib import Path

import numpy as np
import pytest
from toy import SMALL, checkpoints, inflections, write_tsv

import seqsmith
from seqsmith.metrics.association import correlation, pearson, spearman

WIDE = """\
word,right,wrong,liked,disliked,choice
abc,C B A,A B C,7,1,right
bad,D A B,D B A,"5,5",2,D B A
fed,D E F,D E E,6,NA,D E F
cab,B A C,,4,3,
hag,G A H,G A,3,4,right
"""
FLAGS = ["--data=wide.csv", "--source=word", "--candidate", "right", "wrong"]


@pytest.fixture(autouse=True)
def _sheet(_own_folders):
    Path("wide.csv").write_text(WIDE)


def test_each_candidate_has_its_probability_and_its_share(cli, trained):
    rows = cli("rank", trained, *FLAGS, "--json").json["rows"]
    added = ["run", "seed", "step", "candidate", "log_probability", "share", "column"]
    assert list(rows[0]) == [*WIDE.partition("\n")[0].split(","), *added]
    expected = seqsmith.load(trained).log_probability("bad", ["D A B", "D B A"])
    assert [row["log_probability"] for row in rows[2:4]] == pytest.approx(expected, abs=1e-4)
    assert rows[3]["share"] == pytest.approx(math.exp(expected[1]) / sum(map(math.exp, expected)), rel=1e-3)
    assert [(row["candidate"], row["share"]) for row in rows if row["word"] == "cab"] == [("B A C", 1)]


def test_in_a_long_sheet_the_rows_of_one_input_are_rivals(trained):
    forms = [("abc", "C B A"), ("bad", "D A B"), ("abc", "A B C"), ("bad", "D B A"), ("abc", "A B C")]
    sheet = [{"word": word, "form": form, "choice": " ".join(word[::-1].upper())} for word, form in forms]
    long = seqsmith.rank(trained, data=sheet, source="word", candidate="form", response="choice")
    wide = seqsmith.rank(trained, data="wide.csv", source="word", candidate=["right", "wrong"])["rows"]
    shares = [row["share"] for row in long["rows"]]
    assert shares == pytest.approx([wide[at]["share"] for at in (0, 2, 1, 3, 1)], rel=1e-3)
    assert long["correlations"][0]["pearson"] == pytest.approx(
        statistics.correlation(shares[:4], [1, 1, 0, 0]), abs=1e-3
    )


def test_a_group_is_each_seed_at_each_step_and_their_mean_is_correlated(cli, seeds):
    flags = ["--response", "liked", "disliked", "--plot=plot.svg", "--out=ranks.tsv", "--json"]
    found = cli("rank", f"{seeds.path}@all", *FLAGS, *flags).json
    models = [(row["run"], row["seed"], row["step"]) for row in found["rows"][::9]]
    assert models == [(f"group/seed-{seed}", seed, step) for seed in (4, 7) for step in (3, 6)]
    early = seqsmith.load(f"{seeds.members[1].path}@step-3").log_probability("abc", "C B A")
    assert found["rows"][18]["log_probability"] == pytest.approx(early, abs=1e-4)
    shares = np.array([row["share"] for row in found["rows"]]).reshape(2, 2, 9).mean(0)[1]
    overall, right, wrong = found["correlations"][3:]
    assert [(each["step"], each["column"], each["responses"]) for each in (overall, right, wrong)] == [
        (6, None, 7),
        (6, "right", 4),
        (6, "wrong", 3),
    ]
    expected = statistics.correlation(np.delete(shares, [5, 6]).tolist(), [7, 1, 5.5, 2, 6, 3, 4])
    assert overall["pearson"] == pytest.approx(expected, abs=1e-3)
    assert (len(Path("ranks.tsv").read_text().splitlines()), "<svg" in Path("plot.svg").read_text()) == (37, True)


def test_a_choice_counts_for_its_candidate_and_against_the_rivals(cli, seeds):
    found = cli("rank", seeds.members[0], *FLAGS, "--response=choice", "--json").json
    shares = [row["share"] for row in found["rows"] if row["word"] != "cab"]
    expected = statistics.correlation(shares, [1, 0, 0, 1, 1, 0, 1, 0])
    assert found["correlations"][0]["pearson"] == pytest.approx(expected, abs=1e-3)


def test_a_row_for_each_person_gives_each_candidate_the_share_who_chose_it(trained, capsys):
    answers = {"abc": ["C B A", "c b a", "A B C", "B B"], "bad": ["D A B", "NA"], "fed": ["F E D", "D E F"]}
    sheet = [
        {"word": word, "back": " ".join(word[::-1].upper()), "forth": " ".join(word.upper()), "said": said}
        for word, own in answers.items()
        for said in own
    ]
    found = seqsmith.rank(trained, data=sheet, source="word", candidate=["back", "forth"], response="said")
    shares = list({(row["word"], row["column"]): row["share"] for row in found["rows"]}.values())
    expected = statistics.correlation(shares, [2 / 3, 1 / 3, 1, 0, 0.5, 0.5])
    overall = found["correlations"][0]
    assert (overall["responses"], overall["pearson"]) == (6, pytest.approx(expected, abs=1e-3))
    assert "no candidate: 'B B'." in capsys.readouterr().err


def test_candidates_without_rivals_are_correlated_by_their_log_probability(trained):
    found = seqsmith.rank(trained, data="wide.csv", source="word", candidate="right", response="liked")
    expected = statistics.correlation([row["log_probability"] for row in found["rows"]], [7, 5.5, 6, 4, 3])
    (only,) = found["correlations"]
    assert (only["measure"], only["pearson"]) == ("log_probability", pytest.approx(expected, abs=1e-3))


def test_each_run_reads_the_sheet_by_its_own_columns_and_namesakes_stay_apart():
    file = write_tsv(Path("forms.tsv"), [("lemma", "form", "tags"), *inflections(40)])
    plain = seqsmith.train(file, source="lemma", target="form", out="a/run", **SMALL | {"steps": 1})
    tagged = seqsmith.train(file, features="tags", out="b/run", **SMALL | {"steps": 1})
    sheet = [{"lemma": stem, "tags": tag, "a": form, "b": stem, "pick": "a"} for stem, form, tag in inflections(3)]
    both, alone = (
        seqsmith.rank(*runs, data=sheet, candidate=["a", "b"], response="pick") for runs in ((plain, tagged), [tagged])
    )
    assert [row["log_probability"] for row in both["rows"][6:]] == [row["log_probability"] for row in alone["rows"]]
    assert {each["models"] for each in both["correlations"]} == {1}
    assert len({row["run"] for row in both["rows"]}) == 2


def test_checkpoints_of_one_step_are_of_one_kind(seeds):
    kinds = [[(each.step, each.averaged) for each in checkpoints(member)] for member in seeds.members]
    assert kinds == [[(3, False), (6, True)]] * 2


def test_ties_share_their_rank_and_a_constant_has_no_correlation():
    expected = statistics.correlation([1, 2.5, 2.5, 4], [1, 2, 4, 3])
    assert spearman(np.array([1, 5, 5, 90]), np.array([0.1, 0.2, 7, 3])) == pytest.approx(expected)
    assert correlation(pearson, np.ones(4), np.arange(4.0), range(4)) == (None, None, None)


def test_the_interval_agrees_with_fishers_and_copies_of_an_item_do_not_narrow_it():
    first, noise = np.random.default_rng(0).normal(size=(2, 200))
    value, *ends = correlation(pearson, first, first + noise, range(200))
    assert ends == pytest.approx(np.tanh(np.arctanh(value) + np.array([-1.96, 1.96]) / math.sqrt(197)), abs=0.025)
    assert correlation(pearson, np.tile(first, 3), np.tile(first + noise, 3), [*range(200)] * 3) == (value, *ends)


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("--response absent", "no column 'absent'"),
        ("--response word", "'abc' is neither a number nor a candidate"),
        ("--response liked disliked choice", "do not match"),
        ("--plot plot.png", "--plot needs it"),
        ("--response liked --plot plot.jpg", "End its name in .png"),
        ("--out wide.csv", "wide.csv"),
    ],
)
def test_refusals(cli, trained, flags, phrase):
    assert cli("rank", trained, *FLAGS, *flags.split()).is_refusal(phrase)
