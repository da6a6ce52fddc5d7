"""Faults that raise nothing, and would only show as a poor model."""

import unicodedata
from pathlib import Path

import pytest
import safetensors.torch
import torch
from toy import SMALL, reversals, train

import seqsmith
from seqsmith import hardware
from seqsmith.data.pairs import Pair
from seqsmith.inference.notices import quality_notices
from seqsmith.inference.predictor import Prediction
from seqsmith.training.tensor_files import file_pieces


def findings(pairs, **settings):
    return {each.code: each.message for each in seqsmith.check(pairs, steps=1, quiet=True, **settings).findings}


def test_mixed_forms_look_alikes_and_one_off_symbols_are_named(capsys):
    slips = [("ga", "g a"), ("gha", "ɡ a"), ("e", "é"), ("ee", unicodedata.normalize("NFD", "é")), ("ts", "t͡s")]
    found = findings(reversals(1500) + slips * 3 + [("x", "aⁿda")], valid=reversals(9), **SMALL)
    assert "'g' (U+0067) beside 'ɡ' (U+0261)" in found["look-alikes"]
    assert ("'é'" in found["mixed-forms"], found["rare-symbols"].endswith("once: 'aⁿda'.")) == (True, True)
    assert seqsmith.check(reversals(300), steps=1, **SMALL).plan["inventory"] == list("ABCDEFGH")
    assert "A B C D E F G H" in capsys.readouterr().err


def test_a_run_that_ends_with_one_output_for_every_input_says_so():
    rows = [(source, "A B" if at % 20 else target) for at, (source, target) in enumerate(reversals(300))]
    assert "[collapsed-output]" in train(rows, valid=reversals(30, seed=5), steps=40).log


@pytest.mark.parametrize(
    ("outputs", "codes"), [("Hund{}", ["wrong-script"]), ("개{}", []), ("개", ["collapsed-output"])]
)
def test_outputs_in_another_script(outputs, codes):
    pairs = [Pair("dog", (f"강아지{at}",)) for at in range(20)]
    found = quality_notices(pairs, [Prediction([(outputs.format(at), 0.0)]) for at in range(20)])
    assert [finding.code for finding in found] == codes


def test_a_paragraph_is_noticed_and_can_be_cut_into_sentences(cli, trained):
    Path("input.txt").write_text("abc. fed. gh\n\n")
    assert "--by-sentence" in cli("predict", trained, "input.txt").err
    result = cli("predict", trained, "input.txt", "--by-sentence")
    assert result.out == " ".join(seqsmith.load(trained).predict(["abc.", "fed.", "gh"])) + "\n\n"
    assert "--by-sentence" not in result.err


def test_a_model_that_only_fills_gaps_is_warned_of(tiny):
    assert ["gap-filling-model" in findings(reversals(40), model=tiny(name)) for name in ("mt5", "t5")] == [True, False]


def test_the_built_model_has_the_settings_that_were_given():
    shape = {"encoder_layers": 3, "decoder_layers": 2, "width": 24, "ffn_width": 40, "heads": 3, "tie": "none"}
    run = train(reversals(40), steps=1, norm="post", dropout=0.2, attention_dropout=0.1, **shape)
    network = seqsmith.load(run)._loaded.predictor.network
    assert (len(network.encoder), len(network.decoder), network.dropouts) == (3, 2, (0.2, 0.1, 0))
    assert (network.decoder[1].feed_forward.expand.weight.shape, network.shape.heads) == ((40, 24), 3)
    assert ("head" in network.weights(), "encoder_norm.weight" in network.weights()) == (True, False)


@pytest.mark.parametrize(("has_bf16", "precision"), [(True, "bf16"), (False, "fp16")])
def test_mixed_precision_is_on_by_default_on_a_gpu(monkeypatch, has_bf16, precision):
    monkeypatch.setattr(hardware, "present_devices", lambda: ["cuda:0", "cpu"])
    monkeypatch.setattr(hardware, "has_fast_bf16", lambda _: has_bf16)
    assert hardware.choose_hardware(None, None, print).precision == precision


def test_views_and_every_type_are_saved_to_the_very_bytes_that_safetensors_writes():
    grid = torch.arange(6.0).view(2, 3)
    tensors = {"transposed": grid.T, "같은": grid, "corner": grid[1:, 2], "scalar": grid[1, 1], "empty": grid[:0]}
    for kind in ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float64", "complex64"]:
        tensors[kind] = grid[0].to(getattr(torch, kind))
    copies = {name: torch.empty(each.shape, dtype=each.dtype).copy_(each) for name, each in tensors.items()}
    assert b"".join(file_pieces(tensors)) == safetensors.torch.save(copies)


def test_evaluation_never_holds_the_logits_of_a_whole_set(trained, monkeypatch):
    sizes, linear = [], torch.nn.functional.linear
    monkeypatch.setattr(
        torch.nn.functional, "linear", lambda rows, *rest: sizes.append(len(rows)) or linear(rows, *rest)
    )
    assert seqsmith.load(trained).evaluate(reversals(3000), metric="loss")["examples"] == 3000
    assert max(sizes) <= 2048
