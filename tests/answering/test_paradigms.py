"""`predict --cells`."""

from pathlib import Path

import pytest
from toy import inflections, write_tsv

import seqsmith


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, tags = tmp_path_factory.mktemp("paradigms"), {"PL": "N;PL", "PST": "V;PST"}
    rows = [("lemma", "form", "tags"), *((stem, form, tags[tag]) for stem, form, tag in inflections(200))]
    settings = {"model": "transducer", "width": 32, "steps": 80, "device": "cpu", "precision": "fp32", "quiet": True}
    return seqsmith.train(write_tsv(folder / "forms.tsv", rows), features="tags", out=folder / "run", **settings)


@pytest.fixture(autouse=True)
def _files(_own_folders):
    Path("cells.txt").write_text("N;PL\nV;PST\n\nN;PL\n")
    Path("lemmas.csv").write_text("lemma,class\nkota,N\nkota,V\n")


def test_every_cell_of_every_lemma_long_and_wide(run):
    Path("lemmas.txt").write_text("kota\n\nmuno\n")
    model, forms = seqsmith.load(run), {"kota": ("kotalar", "gekotat"), "muno": ("munolar", "gemunot")}
    long = model.predict_table("lemmas.txt", cells="cells.txt")
    assert [(row["source"], row["features"], row["prediction"]) for row in long] == [
        (lemma, cell, form) for lemma, own in forms.items() for cell, form in zip(("N;PL", "V;PST"), own, strict=True)
    ]
    wide = model.predict_table("lemmas.txt", cells=run.path.parent / "forms.tsv", wide=True)
    assert wide == [{"source": lemma, "N;PL": plural, "V;PST": past} for lemma, (plural, past) in forms.items()]


def test_a_lemmas_own_tags_choose_its_cells(cli, run):
    Path("lemmas.txt").write_text("kota\tN\nkota\tV\n")
    for given in (["lemmas.txt", "--features=2"], ["lemmas.csv", "--features=class"]):
        records = cli("predict", run, *given, "--cells=cells.txt", "--json").records
        assert [(each["features"], each["prediction"]) for each in records] == [
            ("N;PL", "kotalar"),
            ("V;PST", "gekotat"),
        ]


def test_a_lexicon_with_its_tags_in_any_order_leaves_only_the_gaps_to_the_model(cli, run):
    Path("known.csv").write_text("lemma,form,tags\nkota,went,PST;V\n")
    result = cli("predict", run, "lemmas.csv", "--cells=cells.txt", "--lexicon=known.csv", "--wide")
    assert [line.split("\t") for line in result.out.splitlines()] == [
        ["lemma", "class", "N;PL", "V;PST", "from_model"],
        ["kota", "N", "kotalar", "went", "N;PL"],
        ["kota", "V", "kotalar", "went", "N;PL"],
    ]


def test_refusals(cli, run):
    Path("other.txt").write_text("kota\tADJ\n")
    assert cli("predict", run, "other.txt", "--features=2", "--cells=cells.txt").is_refusal("No cell has", "ADJ")
    Path("no-tags.csv").write_text("lemma,form\nkota,kotalar\n")
    assert cli("predict", run, "lemmas.csv", "--cells=no-tags.csv").is_refusal("which column of no-tags.csv")
    assert cli("predict", run, "lemmas.csv", "--format=mfa").is_refusal("not phones")
    assert cli("pairs", "lemmas.csv", "--features", "case", "number").is_refusal("no file number", "one column")
