"""Which scores stand side by side, and what is said of them."""

import re
from pathlib import Path

import pytest
from toy import reversals, train, write_tsv

import seqsmith

PAIRS = reversals(120)
ROWS = {"valid": PAIRS[:5], "test": PAIRS[5:12], "steps": 2, "beam": 1}


@pytest.fixture(scope="module")
def words():
    return train(PAIRS[12:], metric=["rougeL", "ser"], **ROWS)


@pytest.fixture(scope="module")
def stems():
    return train(PAIRS[12:], metric=["chrf", "rougeL"], rouge_units="stem", target_units="char", **ROWS)


def scores_by_label(table):
    return {label: cells for label, *cells in (re.split(r"  +", line) for line in table.splitlines())}


def test_scores_in_different_units_never_share_a_line(cli, words, stems):
    result = cli("compare", words, stems)
    lines = scores_by_label(result.out)
    assert [len(lines[f"{kind}rougeL ({unit})"]) for kind in ("", "test ") for unit in ("word", "stem")] == [1] * 4
    assert [len(cells) for label, cells in lines.items() if label.startswith("loss")] == [1, 1]
    assert "stand on separate lines: rougeL, loss" in result.err
    assert (seqsmith.compare(words, stems)["comparable"], seqsmith.compare(words, words)["comparable"]) == (False, True)


def test_test_scores_are_shown_and_few_rows_are_said_to_be_few(cli, words):
    result = cli("compare", words, f"{words}@last")
    lines = scores_by_label(result.out)
    assert (lines["examples"], lines["test examples"], len(lines["test symbol error rate"])) == (["5", "5"], ["7"], 1)
    assert "only 5 validation rows is rough: each row is 20% of it" in result.err


def test_the_order_of_the_runs_changes_no_score(words, stems):
    one, other = (seqsmith.compare(*runs, data=iter(PAIRS[:12]))["runs"] for runs in [(words, stems), (stems, words)])
    assert [run["metrics"] for run in one] == [run["metrics"] for run in reversed(other)]
    assert {run["units"]["rougeL"] for run in one + other} == {"word"}
    assert one[1]["against_first"]["metric"] == other[1]["against_first"]["metric"] == "chrf"
    assert one[0]["units"]["loss"] != one[1]["units"]["loss"]


def test_runs_that_would_read_different_references_are_refused(cli):
    table = write_tsv(Path("both.tsv"), [("word", "long", "short"), *((a, b, b[0]) for a, b in PAIRS)])
    runs = [train(table, source="word", target=name, steps=1, metric="loss") for name in ("long", "short")]
    assert cli("compare", *runs, "--data", table, "--metric=ser").is_refusal("different references", "--target")
    assert cli("compare", *runs, "--data", table, "--metric=ser", "--target=long", "--beam=1").status == 0


def test_the_table_can_be_written(cli, words):
    assert cli("compare", words, f"{words}@last", "--out", "scores.tsv").status == 0
    header, *rows = (line.split("\t") for line in Path("scores.tsv").read_text("utf-8-sig").splitlines())
    assert len(rows) == 2
    assert any("rougeL" in name for name in header)
