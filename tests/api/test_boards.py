"""Leaderboards, and files for outside competitions."""

import csv
import json
from pathlib import Path

import pytest
from toy import write_tsv

import seqsmith


@pytest.fixture
def valid(trained):
    return trained.path.parent / "valid.tsv"


def test_a_checkpoint_is_submitted_again_with_other_decoding(cli, trained, valid):
    Path("fix.py").write_text("def lower(text): return text.lower()")
    Path("test.tsv").write_bytes(valid.read_bytes())
    assert cli("board", "create", "g2p", "test.tsv", "--metric=ser").status == 0
    Path("test.tsv").unlink()
    assert cli("submit", trained, "--board=g2p", "--postprocess=fix.py:lower", "-m", "wrong case").status == 0
    assert "rank 1 of 2" in cli("submit", f"{trained}@last", "--board=g2p", "--beam=1").out
    first, second = cli("board", "show", "g2p", "--json").json
    expected = cli("evaluate", f"{trained}@last", valid, "--beam=1", "--json").json["metrics"]["ser"]
    assert (first["score"], first["checkpoint"], first["decoding"]["beam"]) == (expected, "step-000400", 1)
    assert (second["rank"], second["memo"], second["decoding"]["postprocess"]) == (2, "wrong case", "fix.py:lower")
    assert json.loads(Path(second["predictions"]).read_text().splitlines()[0])["prediction"].islower()
    assert "wrong case" in cli("board", "show", "g2p").out
    assert seqsmith.Board("g2p").submit(f"{trained}@last", beam=1)["rank"] == 1
    assert cli("board", "list", "--json").json == [{"name": "g2p", "metric": "ser", "examples": 100, "submissions": 3}]


def test_a_boards_test_set_never_changes(cli, trained, valid, toy_file):
    assert [cli("board", "create", "b", valid).status for _ in range(2)] == [0, 0]
    assert cli("board", "create", "b", toy_file).is_refusal("never change")
    assert cli("board", "create", "../b", valid).is_refusal("cannot be named")
    assert cli("board", "create", "c", valid, "--metric=loss").is_refusal("cannot be ranked")
    assert cli("submit", trained, "--board=bb").is_refusal("Did you mean b?")
    Path("home/boards/b/test.jsonl").write_text('{"source": "ab", "target": "B A"}\n')
    assert cli("submit", trained, "--board=b").is_refusal("has changed")


def test_predictions_keep_their_ids(cli, trained):
    write_tsv(Path("test.tsv"), [("key", "word"), ("007", "abc"), ("a,b", "fed")])
    expected = seqsmith.load(trained).predict(["abc", "fed"])
    assert cli("predict", trained, "test.tsv", "--id=key", "--column=phones", "--out=a.csv").status == 0
    with Path("a.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [["key", "phones"], ["007", expected[0]], ["a,b", expected[1]]]
    Path("words.txt").write_text("abc\n\nfed\n")
    cli("predict", trained, "words.txt", "--out=a.jsonl")
    assert list(map(json.loads, Path("a.jsonl").read_text().splitlines())) == [
        {"id": str(number), "prediction": text} for number, text in enumerate([expected[0], "", expected[1]], 1)
    ]
    assert cli("predict", trained, "test.tsv", "--id=key").is_refusal("--out")
    assert cli("predict", trained, "test.tsv", "--out=test.tsv").is_refusal("overwrite")
    assert cli("predict", trained, "test.tsv", "--id=nothing", "--header", "--out=b.csv").is_refusal("no column")
    assert not Path("b.csv").exists()


@pytest.mark.parametrize(("name", "warns"), [("a.xls", True), ("a.csv.gz", True), ("a.xlsx", False), ("a.de", False)])
def test_a_name_that_promises_a_binary_file_gets_a_warning(cli, trained, name, warns):
    Path("words.txt").write_text("abc\n")
    result = cli("predict", trained, "words.txt", "--out", name)
    assert (result.status, "[written-as-text]" in result.err) == (0, warns)


def test_a_formula_stays_text_in_a_spreadsheet_but_an_affix_is_left_alone(cli, trained):
    write_tsv(Path("test.tsv"), [("id", "word"), ("=1+1", "ab"), ("-ing", "ab"), ("@SUM(A1)", "ab")])
    assert "--verbatim" in cli("predict", trained, "test.tsv", "--id=id", "--out=safe.csv").err
    cli("predict", trained, "test.tsv", "--id=id", "--out=exact.csv", "--verbatim")
    ids = [
        [line.split(",")[0] for line in Path(name).read_text().splitlines()[1:]] for name in ("safe.csv", "exact.csv")
    ]
    assert ids == [["'=1+1", "-ing", "'@SUM(A1)"], ["=1+1", "-ing", "@SUM(A1)"]]


def test_an_entry_from_before_a_setting_existed_stands_beside_a_new_one(cli, trained, valid):
    board = seqsmith.Board.create("b", valid)
    (file,) = Path(board.submit(trained)["predictions"]).parent.glob("*.json")
    entry = json.loads(file.read_bytes())
    del entry["decoding"]["min_length"], entry["decoding"]["repetition_penalty"]
    file.write_text(json.dumps(entry))
    board.submit(trained, min_length=2)
    shown = cli("board", "show", "b").out
    assert ("min_length 2" in shown.replace("-", "_"), "repetition" in shown) == (True, False)


def test_a_test_set_may_have_a_row_without_an_answer(trained):
    board = seqsmith.Board.create("gaps", [("abc", "C B A"), ("fed", "")], metric="accuracy")
    assert board.submit(trained)["metrics"] == {"accuracy": 50}
