"""`predict --lexicon --mass --least-sure-first --format mfa`, capitals, and what is said of probabilities."""

import math
from itertools import accumulate
from pathlib import Path

import pytest
from toy import reversals, train, write_tsv

import seqsmith
from seqsmith.answering.aligners import mfa_lines
from seqsmith.answering.answerer import Answer, Candidate
from seqsmith.data.pairs import Pair
from seqsmith.data.readers.inputs import Input
from seqsmith.data.tokenizers.capitals import case_folds
from seqsmith.inference.loaded import LoadedModel
from seqsmith.metrics.calibration import calibration
from seqsmith.runs.folder import RunFolder
from seqsmith.settings.schema import Machine
from seqsmith.web.serving import prediction_app
from seqsmith.web.trying import Attempt, Trying

SMOOTHED = "[smoothed-probabilities]"


@pytest.fixture(autouse=True)
def _files(_own_folders):
    Path("words.txt").write_text("abc\nbad\nFed\nhgfedcbaab\n")
    write_tsv(Path("known.tsv"), [("bad", "X Y"), ("bad", "X Z"), ("fed", "Q Q"), ("other", "O T")])


def test_known_words_stay_as_they_are(cli, trained):
    result = cli("predict", trained, "words.txt", "--lexicon=known.tsv", "--json")
    found = [(each["origin"], [one["prediction"] for one in each["nbest"]]) for each in result.records[:3]]
    assert found == [("model", ["C B A"]), ("lexicon", ["X Y", "X Z"]), ("lexicon", ["Q Q"])]
    assert result.records[1]["probability"] is None
    assert "The lexicon had 2 of 4 inputs" in result.err


def test_a_probability_is_the_whole_outputs_whatever_the_length_penalty(cli, trained):
    model = seqsmith.load(trained)
    for penalty in (0, 1):
        nbest = cli("predict", trained, "words.txt", "--nbest=3", f"--length-penalty={penalty}", "--json").records[0]
        expected = map(math.exp, model.log_probability("abc", [each["prediction"] for each in nbest["nbest"]]))
        assert [each["probability"] for each in nbest["nbest"]] == pytest.approx(list(expected), rel=1e-3)


@pytest.mark.parametrize("mass", [0.5, 0.97, 1])
def test_the_mass_ends_the_list_at_the_first_output_that_reaches_it(cli, trained, mass):
    whole, cut = (
        cli("predict", trained, "words.txt", flag, "--json").records for flag in ("--nbest=10", f"--mass={mass}")
    )
    for every, some in zip(whole, cut, strict=True):
        *held, total = [0, *accumulate(each["probability"] for each in every["nbest"])]
        assert some["nbest"] == every["nbest"][: sum(each < mass * total for each in held)]


def test_the_least_sure_come_first_and_known_words_last(trained):
    rows = seqsmith.load(trained).predict_table("words.txt", lexicon="known.tsv", least_sure_first=True)
    assert [row["source"] for row in rows] == ["hgfedcbaab", "abc", "bad", "bad", "Fed"]
    assert rows[0]["probability"] < rows[1]["probability"]


def test_an_aligners_dictionary(cli, trained):
    Path("words.txt").write_text("abc\nbad\n\nab cd\nabc\n")
    result = cli("predict", trained, "words.txt", "--lexicon=known.tsv", "--format=mfa")
    assert result.out == "abc\tC B A\nbad\tX Y\nbad\tX Z\n"
    assert "Left out 1 word that the aligner would misread (the first is 'ab cd')" in result.err
    seqsmith.load(trained).predict_table("words.txt", lexicon="known.tsv", mass=0.5, format="mfa", out="my.dict")
    assert Path("my.dict").read_text() == "abc\t1.00\tC B A\nbad\t1.00\tX Y\nbad\t1.00\tX Z\n"


def test_an_aligner_gets_ratios_to_the_best_and_no_phone_that_looks_like_one_or_is_unknown():
    run = train([(source, f"a b c d 1 0.5 12 {target}") for source, target in reversals(40)], steps=1)
    tokenizer = LoadedModel(run, Machine()).predictor.tokenizer
    found = {"a ' b": 0.6, "1 b": 0.5, "a b": 0.4, "a  c": 0.1, "0.5 b": 0.1, "12 b": 0.04, "": 0.1, "a d": 0.003}
    answer = Answer(1, Input(Pair("ab"), {}), [Candidate(text, 0, each) for text, each in found.items()])
    lines = mfa_lines(answer, tokenizer, with_probabilities=True)
    assert list(lines) == ["ab\t1.00\ta b", "ab\t0.25\ta c", "ab\t0.10\t12 b"]


def test_capitals_that_training_never_saw_are_folded(cli, trained):
    Path("words.txt").write_text("ABc\nFed\n")
    result = cli("predict", trained, "words.txt")
    assert (result.out, result.err.count("[case-folded]"), "unknown" in result.err) == ("C B A\nD E F\n", 1, False)
    model = seqsmith.load(trained)
    assert model.log_probability("ABC", "C B A") == model.log_probability("abc", "C B A")


def test_training_scores_capitals_as_evaluate_does():
    pairs = reversals(60)
    loud = [(source.upper(), target) for source, target in pairs[:10]]
    run = train(pairs[10:], valid=loud, test=loud, steps=2, metric=["loss"])
    loss = pytest.approx(seqsmith.load(run).evaluate(pairs[:10], metric=["loss"])["metrics"]["loss"], abs=1e-3)
    assert (run.best["loss"], RunFolder(run.path).record().test.metrics["loss"]) == (loss, loss)


def test_case_is_kept_where_outputs_copy_inputs_of_both_cases():
    assert case_folds([Pair("Ab")], writes_phones=True) == {"a": "A", "B": "b"}
    assert case_folds([Pair("Ab")], writes_phones=False) == {}
    assert case_folds([Pair("aß")], writes_phones=False) == {"A": "a"}


def test_smoothing_is_mentioned_wherever_a_probability_is_shown(cli, trained):
    valid = trained.path.parent / "valid.tsv"
    assert SMOOTHED not in cli("predict", trained, "words.txt").err
    for flag in ("--json", "--nbest=2", "--keep-columns"):
        assert cli("predict", trained, "words.txt", flag).err.count(SMOOTHED) == 1
    assert SMOOTHED in cli("evaluate", trained, valid).err
    assert SMOOTHED in cli("predict", trained, "words.txt", "--lexicon", valid, "--out=table.csv").err
    assert SMOOTHED in cli("rank", trained, "--data", valid, "--candidate=2").err
    tried = Trying().answer(RunFolder(trained.path), Attempt(run="run", inputs="abc"))
    assert [each["code"] for each in tried["warnings"]] == ["smoothed-probabilities"]
    told = []
    prediction_app(LoadedModel(trained, Machine(), told.append), {})
    assert [each.code for each in told] == ["smoothed-probabilities"]
    assert SMOOTHED not in cli("predict", train(reversals(40), steps=1, label_smoothing=0), "words.txt", "--json").err


def test_calibration_weighs_each_bins_gap_by_its_size():
    found = calibration([1.0, 0.9, 0.92, 0.98, 0.25], [True, True, True, False, True])
    assert found == pytest.approx({"error": (3.8 - 3 + 0.75) / 5, "mean_probability": 0.81, "share_right": 0.8})


def test_evaluate_reports_the_calibration_of_its_predictions(cli, trained):
    valid = trained.path.parent / "valid.tsv"
    outputs = cli("predict", trained, valid, "--json").records
    are_right = [each["prediction"] == target for each, (_, target) in zip(outputs, reversals(100), strict=True)]
    expected = calibration([each["probability"] for each in outputs], are_right)
    assert cli("evaluate", trained, valid, "--json").json["calibration"] == pytest.approx(expected, abs=2e-4)
    assert cli("evaluate", trained, valid, "--metric=loss", "--json").json["calibration"] is None


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("--lexicon absent.tsv", "absent.tsv"),
        ("--lexicon known.tsv --out known.tsv", "known.tsv"),
        ("--mass 1.5", "--mass cannot"),
        ("--format mfa --json", "Give only one"),
        ("--format mfa --keep-columns", "only words"),
        ("--wide", "Give --cells"),
        ("--cells known.tsv", "without features"),
    ],
)
def test_refusals(cli, trained, flags, phrase):
    assert cli("predict", trained, "words.txt", *flags.split()).is_refusal(phrase)
