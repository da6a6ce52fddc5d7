"""A transducer as users meet it."""

import math
import signal

import numpy as np
import pytest
from toy import SMALL, inflections, train, weights, write_tsv

import seqsmith
from seqsmith.training.update import Updater

ROWS = inflections(160)
SETTINGS = {"features": 3, "model": "transducer", "width": 32, "device": "cpu", "quiet": True}


@pytest.fixture(scope="module", params=[False, True], ids=["forwards", "backwards"])
def run(request):
    return seqsmith.train(ROWS[60:], valid=ROWS[:60], steps=150, backwards=request.param, **SETTINGS)


def test_it_learns_affixes_from_a_hundred_rows_and_copies_letters_that_it_never_saw(run):
    assert run.best["accuracy"] > 90
    model = seqsmith.load(run)
    assert model.predict(["paßuжe", "toßa"], features=["PL", "PST"]) == ["paßuжeler", "getoßat"]
    assert model.log_probability("toßa", "getoßat", features="PST") > math.log(0.5)


def test_its_scores_are_probabilities(run):
    model = seqsmith.load(run)
    outputs, scores = zip(*model.nbest("kanu", 8, features="PL", length_penalty=0), strict=True)
    assert scores == pytest.approx(model.log_probability("kanu", list(outputs), features="PL"), abs=1e-4)
    assert 0.95 < np.exp(scores).sum() <= 1 + 1e-5
    assert model.predict("kanu", features="PL", sample=True, temperature=0.1, seed=0) == "kanular"


def test_its_attention_is_its_alignment_in_reading_order(run, cli):
    cross = seqsmith.load(run).attention("kanu", features="PST").cross
    assert (cross.rows, cross.columns) == ([*"gekanut", "</s>"], ["PST", *"kanu", "</s>"])
    assert [cross.columns[at] for at in cross.weights[0, 0].argmax(1)[3:5]] == ["a", "n"]
    drawn = ["attention", run, "--text", "kanu", "--features", "PL", "--out"]
    assert [cli(*drawn, name).status for name in ("a.html", "a.json", "a.svg")] == [0, 0, 0]
    assert cli(*drawn, "b.html", "--kind", "encoder").is_refusal("has no encoder attention")


@pytest.mark.parametrize("to", ["huggingface", "ctranslate2"])
def test_an_export_is_refused_with_one_message(run, to, cli, tmp_path):
    assert cli("export", run, "--to", to, "--out", "out").is_refusal("nothing like an edit transducer", "predict")
    assert not (tmp_path / "out").exists()


def test_a_new_run_starts_from_it_with_new_letters_and_tags(run):
    rows = [(f"ж{stem}", f"ж{stem}ю", "LOC") for stem, _, _ in ROWS[:40]]
    child = seqsmith.train(ROWS[:40] + rows, features=3, model=run, steps=40, quiet=True)
    assert seqsmith.load(child).predict(["kanu", "жkanu"], features=["PL", "LOC"]) == ["kanular", "жkanuю"]


def test_a_stopped_run_goes_on_bit_for_bit(monkeypatch):
    settings = SETTINGS | {"steps": 12, "metric": "loss", "backwards": True}
    unbroken, apply, calls = seqsmith.train(ROWS, out="unbroken", **settings), Updater.apply, []

    def stopping(*arguments, **options):
        calls.append(None)
        if len(calls) == 6:
            signal.raise_signal(signal.SIGINT)
        return apply(*arguments, **options)

    monkeypatch.setattr(Updater, "apply", stopping)
    with pytest.raises(KeyboardInterrupt):
        seqsmith.train(ROWS, out="broken", **settings)
    assert 0 < seqsmith.Run("broken").step < 12
    assert weights(seqsmith.resume("broken", quiet=True)) == weights(unbroken)
    assert unbroken.settings["made_up_stems"] > 0


def test_a_search_varies_only_what_it_heeds():
    found = seqsmith.search(ROWS, trials=2, steps=3, **SETTINGS).search
    assert [trial["state"] for trial in found["trials"]] == ["COMPLETE"] * 2
    assert set(found["trials"][1]["params"]) == {"lr", "batch_tokens", "dropout", "weight_decay"}


@pytest.mark.parametrize("flag", ["--heads=2", "--label-smoothing=0.1", "--join-rows=0.5", "--lora=4"])
def test_settings_that_it_would_ignore_are_refused(flag, cli, toy_file):
    assert cli("train", toy_file, "--model=transducer", flag).is_refusal("has no effect here", "edit transducer")


def test_sentences_are_refused_with_its_limit(cli, tmp_path):
    file = write_tsv(tmp_path / "long.tsv", [(stem * 40, stem * 40) for stem, _, _ in ROWS[:20]])
    flags = "--source-units=char", "--target-units=char"
    assert cli("train", file, "--model=transducer", *flags).is_refusal("128 positions")


def test_a_transformer_can_write_backwards_but_is_then_not_exported(cli):
    run = train([(stem, stem[0] + stem[-1]) for stem, _, _ in inflections(400)], steps=250, backwards=True)
    assert seqsmith.load(run).predict(["kanu", "pisote"]) == ["ku", "pe"]
    assert cli("export", run, "--to", "huggingface", "--out", "out").is_refusal("writes backwards")


def test_made_up_stems_let_a_transformer_copy_stems_of_new_lengths():
    settings = SMALL | {"width": 64, "features": 3, "steps": 300, "quiet": True}
    longer = [(f"ta{stem}", form.replace(stem, f"ta{stem}"), tag) for stem, form, tag in ROWS[:60]]
    with_them, without = (
        seqsmith.train(ROWS[60:], valid=longer, made_up_stems=share, **settings) for share in (None, 0)
    )
    assert with_them.best["accuracy"] > without.best["accuracy"] + 10
