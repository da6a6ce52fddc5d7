"""Attention weights, their labels, and their files."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from toy import random_batch, random_network, reversals, train

import seqsmith
from seqsmith.display import figures
from seqsmith.models.transformer import dot_product


def test_the_weights_are_those_that_the_network_computes_with(monkeypatch):
    used, dropout = [], dot_product.dropout
    monkeypatch.setattr(dot_product, "dropout", lambda weights, rate: used.append(weights.mT) or dropout(weights, rate))
    with torch.no_grad():
        found = random_network().attention(random_batch([5], [3]))
    in_order = [
        *found["encoder"],
        *(each for layer in zip(found["decoder"], found["cross"], strict=True) for each in layer),
    ]
    torch.testing.assert_close(in_order, used)


def test_labelled_arrays_show_what_a_model_has_learned(trained):
    model = seqsmith.load(trained)
    found = model.attention("abcde")
    assert (found.output, found.cross.rows, found.cross.columns) == (
        "E D C B A",
        [*"EDCBA", "</s>"],
        [*"abcde", "</s>"],
    )
    assert (found.decoder.columns[:2], np.array(found.encoder).shape) == (["<start>", "E"], (1, 4, 6, 6))
    assert found.cross.weights.mean((0, 1))[:5].argmax(-1).tolist() == [4, 3, 2, 1, 0]
    assert model.attention("abcde", output="A A").cross.rows == ["A", "A", "</s>"]
    assert model.attention("abcde", max_length=2).cross.rows[2:] == ["<cut>"]


@pytest.mark.parametrize("name", ["t5", "kobart", "gpt2", "llama"])
def test_pretrained_models(tiny, name):
    model = seqsmith.load(
        seqsmith.train(reversals(30), model=tiny(name), steps=1, metric="loss", device="cpu", quiet=True)
    )
    before, found = model.log_probability("abc", "C B"), model.attention("abc", output="C B")
    for each in (found.encoder, found.decoder, found.cross):
        assert each.weights.shape[2:] == (len(each.rows), len(each.columns))
    # In a decoder-only model, the input and the output so far share one softmax.
    total = found.cross.weights.sum(-1) + found.decoder.weights.sum(-1)
    assert total == pytest.approx(np.full_like(total, 1 if name in ("gpt2", "llama") else 2), abs=1e-5)
    assert not np.triu(found.decoder.weights, 1).any()
    assert ("".join(found.cross.rows[:-1]).strip(), model.log_probability("abc", "C B")) == ("C B", before)
    if name == "gpt2":
        assert model.attention("한", output="C").encoder.rows[:3] == ["한 1/3", "한 2/3", "한 3/3"]


@pytest.fixture(scope="module")
def korean(tmp_path_factory):
    pairs = [(f"한{letter}$", f"h a̠ n t͡ɕ {letter}") for letter in "국글강식복자말문성인류우"]
    return train(pairs, steps=2, out=tmp_path_factory.mktemp("korean") / "kor")


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_pictures_of_several_models(cli, korean, suffix, start):
    flags = [
        "--text=한국$",
        "--output=h a̠ n t͡ɕ",
        "--head=all" if suffix == "png" else "--kind=decoder",
        f"--out=a.{suffix}",
    ]
    assert cli("attention", korean, f"{korean}@last", *flags).status == 0
    assert Path(f"a.{suffix}").read_bytes().startswith(start)


def test_json_and_refusals(cli, korean, trained):
    assert cli("attention", korean, f"{trained}@last", "--text=한", "--output=h", "--out=a.json").status == 0
    first, second = json.loads(Path("a.json").read_bytes())
    assert (first["cross"]["columns"], second["model"]) == (["\u1112", "\u1161", "\u11ab", "</s>"], "run@step-400")
    assert cli("attention", korean, "--text=한", "--out=a.jpg").is_refusal(".html, .png")
    assert cli("attention", korean, "--text=한", "--out=a.png", "--layer=2").is_refusal("no layer 2")
    assert cli("attention", korean, "--text", "한" * 100, "--out=a.png").is_refusal("up to 256")
    assert cli("attention", f"{korean}+{korean}", "--text=한", "--out=a.png").is_refusal("ensemble")


def test_where_no_font_has_hangul_one_is_named(cli, korean, monkeypatch):
    manager = figures.font_manager.fontManager
    monkeypatch.setattr(manager, "ttflist", [font for font in manager.ttflist if "DejaVu" in font.name])
    monkeypatch.setattr(figures.font_manager, "findSystemFonts", list)
    said = cli("attention", korean, "--text=한", "--output=a̠", "--out=a.png").err
    assert ("has ㄴ ㅎ ㅏ," in said, "fonts-noto-cjk" in said, "Glyph" in said) == (True, True, False)


def test_a_forced_output_that_cannot_be_spelled_says_how_to_write_it(trained, cli):
    said = cli("attention", trained, "--text", "abc", "--output", "☃", "--out", "a.json").err
    assert "lacks '☃'" in said and "as the training targets are written" in said


def test_attention_is_for_one_input(trained):
    with pytest.raises(seqsmith.UserError, match="one input and one output"):
        seqsmith.load(trained).attention(["abc", "cde"])
