"""Faults that raise nothing, and would only show as a poor model."""

import unicodedata
from pathlib import Path

import pytest
import torch
from toy import SMALL, reversals, train, weights

import seqsmith
from seqsmith import hardware
from seqsmith.data.pairs import Pair
from seqsmith.inference.notices import quality_notices
from seqsmith.inference.predictor import Prediction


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
    found = quality_notices(pairs, [Prediction([(outputs.format(at), 0.0)], [0.0]) for at in range(20)])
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


def test_a_checkpoints_files_are_as_readable_as_the_rest_of_its_run(trained):
    files = [trained.path / "run.json", *Path(trained.checkpoints[-1]["path"]).iterdir()]
    assert len({file.stat().st_mode for file in files}) == 1


def test_a_large_state_is_saved_in_several_files_and_goes_on_exactly(monkeypatch):
    whole = seqsmith.resume(train(reversals(50), steps=2, out="whole"), steps=4, quiet=True)
    monkeypatch.setattr("seqsmith.training.state._FILE_BYTES", 50_000)
    parted = seqsmith.resume(train(reversals(50), steps=2, out="parted"), steps=4, quiet=True)
    assert len(list(Path(parted.checkpoints[-1]["path"]).glob("training*.safetensors"))) > 2
    assert weights(parted) == weights(whole)


def test_evaluation_never_holds_the_logits_of_a_whole_set(trained, monkeypatch):
    sizes, linear = [], torch.nn.functional.linear
    monkeypatch.setattr(
        torch.nn.functional, "linear", lambda rows, *rest: sizes.append(len(rows)) or linear(rows, *rest)
    )
    assert seqsmith.load(trained).evaluate(reversals(3000), metric="loss")["examples"] == 3000
    assert max(sizes) <= 2048
