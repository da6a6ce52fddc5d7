from toy import SMALL_FLAGS, reversals, validations, write_tsv

import seqsmith
from seqsmith.data.pairs import Pair
from seqsmith.inference.baseline import baseline_notice, trivial_baseline
from seqsmith.settings.schema import Scoring

PAIRS = [Pair(source, (target,)) for source, target in [("ab", "ab"), ("cd", "cx"), ("ef", "yy"), ("gh", "yy")]]


def test_the_better_of_the_two_answers_is_the_baseline():
    accuracy, ser = Scoring(metric=["accuracy"]), Scoring(metric=["ser"])
    assert trivial_baseline(PAIRS, accuracy, "yy") == {"name": "the commonest target", "metrics": {"accuracy": 50}}
    assert trivial_baseline(PAIRS, ser, "zz") == {"name": "copying the input", "metrics": {"ser": 62.5}}
    assert trivial_baseline(PAIRS, Scoring(metric=["loss"]), "yy") is None


def test_a_lower_error_rate_beats_the_baseline():
    baseline = {"name": "copying the input", "metrics": {"ser": 20}}
    assert [len(list(baseline_notice({"ser": ser}, baseline))) for ser in (19, 20, 21)] == [0, 1, 1]


def test_each_score_has_it_beside_it_and_a_run_that_is_no_better_warns(cli, tmp_path):
    file = write_tsv(tmp_path / "same.tsv", [(word, word) for word, _ in reversals(60)])
    said = cli("train", file, "--test", file, *SMALL_FLAGS, "--steps=2", "--out=run").err
    shown = [line.split()[0] for line in said.splitlines() if "copying the input gets 100.00" in line]
    assert shown == ["valid", "valid", "best", "test"]
    assert "no better than copying the input" in said
    assert validations(seqsmith.Run("run"))[-1]["baseline"]["metrics"]["accuracy"] == 100
    assert cli("evaluate", "run", file, "--json").json["baseline"]["metrics"]["ser"] == 0


def test_a_run_that_has_learned_does_not_warn(trained):
    assert ("no-better-than-baseline" in trained.log, " gets " in trained.log) == (False, True)
