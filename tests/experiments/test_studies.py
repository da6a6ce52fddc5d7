"""`--folds` and `--sizes`, with real processes for the members."""

import csv
import shutil
from pathlib import Path
from statistics import fmean

import pytest
from fastapi.testclient import TestClient
from toy import SMALL_FLAGS, inflections, reversals, train, write_tsv

import seqsmith
from seqsmith.data.given import InMemory
from seqsmith.data.stored import stored_pairs
from seqsmith.experiments.studies.design import Design, plan_study
from seqsmith.preparation.splits import read_splits
from seqsmith.runs.folder import RunFolder
from seqsmith.settings.schema import TrainSettings
from seqsmith.web.dashboard import dashboard_app

STEMS = [stem for stem, _, _ in inflections(45)]
ROWS = [("lemma", "form", "tags", "note")] + [
    (stem, form, tag, f"={stem}") for stem in STEMS for form, tag in ((f"{stem}n", "PL"), (f"ge{stem}", "PST"))
]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    columns = {"source": "lemma", "target": "form", "features": "tags", "group_by": "lemma"}
    settings = {"model": "transducer", "width": 32, "steps": 15, "device": "cpu", "precision": "fp32", "devices": 2}
    file = write_tsv(folder / "forms.tsv", ROWS)
    return seqsmith.train(file, folds=2, sizes=[40, 12], out=folder / "curve", quiet=True, **columns, **settings)


def rows_of(file):
    return list(csv.DictReader(file.read_text(encoding="utf-8-sig").splitlines()))


def test_every_row_is_predicted_by_the_member_of_its_fold_and_size(study):
    rows = rows_of(study.path / "predictions.csv")
    expected = [(size, form, f"'{note}") for size in ("12", "40") for _, form, _, note in ROWS[1:]]
    assert [(row["size"], row["form"], row["note"]) for row in rows] == expected
    assert len({(row["lemma"], row["fold"]) for row in rows}) == len(STEMS)
    for member in study.members:
        own = [row for row in rows if f"size-{row['size']}-fold-{row['fold']}" == member.path.name]
        lemmas, tags = [row["lemma"] for row in own], [row["tags"] for row in own]
        assert seqsmith.load(member).predict(lemmas, features=tags) == [row["prediction"] for row in own]
        run = RunFolder(member.path)
        assert not set(lemmas) & {pair.source for pair in stored_pairs(run.data / "valid.jsonl")}
        assert run.record().rows.train + run.record().rows.valid == int(own[0]["size"])


def test_each_size_has_its_score_and_interval(study):
    rows, scores = rows_of(study.path / "predictions.csv"), rows_of(study.path / "scores.csv")
    for each in study.study:
        accuracy = 100 * fmean(row["prediction"] == row["form"] for row in rows if row["size"] == str(each["size"]))
        low, high = each["intervals"]["accuracy"]
        assert (each["examples"], each["metrics"]["accuracy"]) == (90, pytest.approx(accuracy, abs=1e-3))
        assert low <= each["metrics"]["accuracy"] <= high
        written = [each["size"], "accuracy", each["metrics"]["accuracy"], low, high]
        assert list(map(str, written)) in [list(row.values()) for row in scores]
    assert ([each["size"] for each in study.study], study.best) == ([12, 40], study.study[1]["metrics"])


def test_no_member_trains_on_what_it_is_scored_on_and_samples_are_nested(tmp_path):
    settings = TrainSettings(data=[str(write_tsv(Path("forms.tsv"), ROWS))], features="tags", group_by="lemma")
    splits = read_splits(settings, InMemory(), tmp_path, print, whole=True)
    planned, pairs, marks = plan_study(Design(3, [11, 60]), splits)
    lemmas = [{pair.source for pair in splits.train.part(mark)} for mark in marks]
    assert [int(mark.sum()) for mark in marks] == [11] * 3 + [60] * 3
    assert all(small < large for small, large in zip(lemmas[:3], lemmas[3:], strict=True))
    for part, seen in zip(planned.parts, lemmas, strict=True):
        assert not seen & {pairs[row].source for row in part.scored}


def test_a_given_set_is_scored_alone_and_its_lemmas_are_drawn_whole(tmp_path):
    first, second, valid = (write_tsv(Path(name), ROWS) for name in ("aa.tsv", "bb.tsv", "aa-dev.tsv"))
    files = {"data": [str(first)], "mix": [str(second)], "valid": [str(write_tsv(valid, ROWS[:9]))]}
    settings = TrainSettings(**files, features="tags", tag_by_file=True)
    planned, pairs, _ = plan_study(Design(None, [20]), read_splits(settings, InMemory(), tmp_path, print, whole=True))
    assert (len(pairs), len(set(planned.keys))) == (8, 4)


def test_other_groups_make_another_study(cli):
    flags = ["--source=lemma", "--target=form", "--group-by=family", "--folds=2", "--steps=1", "--devices=1"]

    def typed(families):
        rows = [(*row[:2], f"f{at % families}") for at, row in enumerate(ROWS[1::2])]
        return cli(
            "train", write_tsv(Path("a.tsv"), [("lemma", "form", "family"), *rows]), *flags, *SMALL_FLAGS, "--out=a"
        )

    assert typed(15).status == 0
    assert typed(16).is_refusal("the training data differs")
    assert 'the same "family"' in seqsmith.describe("a")["methods"]


def test_ranking_keeps_the_sizes_apart(study):
    sheet = [{"lemma": stem, "tags": "PL", "a": f"{stem}n", "b": stem, "liked": at} for at, stem in enumerate(STEMS)]
    found = seqsmith.rank(study, data=sheet, candidate=["a", "b"], response="liked")["correlations"]
    assert {(each["run"], each["models"]) for each in found} == {("curve/size-12", 2), ("curve/size-40", 2)}


def test_it_is_listed_compared_described_and_removed_as_a_whole(cli, study):
    copy, accuracy = Path("home/curve"), study.best["accuracy"]
    shutil.copytree(study, copy)
    leader, *members = cli("ps", "-a", "--json").json
    assert (leader["best"], leader["spread"], leader["status"], len(members)) == (accuracy, None, "finished", 4)
    compared = cli("compare", copy, study, "--json").json
    assert (compared["comparable"], compared["runs"][0]["metrics"], compared["runs"][0]["examples"]) == (
        True,
        study.best,
        90,
    )
    methods = seqsmith.describe(copy)["methods"]
    phrases = ["2-fold cross-validation", "samples of 12 and 40 rows", f"40 rows, accuracy was {accuracy:.2f}%"]
    assert ([each for each in phrases if each not in methods], "random seed" in methods) == ([], False)
    client = TestClient(dashboard_app())
    page = client.get("/run?name=curve").text
    assert (f"{study.study[0]['metrics']['ser']:.2f}" in page, "Try it" in page) == (True, False)
    assert len(client.get("/private/curves?run=curve").json()) == 4
    assert cli("predict", copy, study.path.parent / "forms.tsv").is_refusal("without --folds and --sizes")
    assert (cli("rm", "curve").status, copy.exists()) == (0, False)


def test_sizes_are_scored_on_a_test_set_and_a_resume_scores_them_anew(cli):
    pairs = reversals(70)
    run = train(pairs[:50], test=pairs[50:], sizes=30, steps=1, devices=1, out="curve")
    before = rows_of(run.path / "predictions.csv")
    assert [(row["source"], row["target"]) for row in before] == pairs[50:]
    result = cli("resume", "curve", "--steps=20", "--devices=1")
    assert (result.status, run.members[0].step, "[smoothed-probabilities]" in result.err) == (0, 20, True)
    assert rows_of(run.path / "predictions.csv") != before
    assert "the same test rows" in seqsmith.describe(run)["methods"]


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("--folds 1", "--folds cannot be '1'"),
        ("--folds 301", "too few for 301 folds"),
        ("--sizes 5,x", "--sizes cannot be"),
        ("--sizes 290", "there are 240"),
        ("--folds 2 --seeds 1,2", "--seeds cannot"),
        ("--folds 2 --test toy.tsv", "in place of a --test"),
    ],
)
def test_refusals_leave_nothing_behind(cli, toy_file, flags, phrase):
    assert cli("train", toy_file, *flags.split(), *SMALL_FLAGS, "--out=study").is_refusal(phrase)
    assert not Path("study").exists()
