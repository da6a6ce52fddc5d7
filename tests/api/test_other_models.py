"""Adapters for peft, and the models that are not runs: exports, and Hugging Face models as they were published."""

import json
import re
from pathlib import Path

import pytest
import torch
import transformers
from tiny_models import NAME, PAIRS
from toy import SMALL, reversals, write_tsv

import seqsmith

QUICK = {"metric": "loss", "beam": 1, "device": "cpu", "precision": "fp32", "quiet": True}
WORDS = ["aba", "hgh", "cd"]


def same_outputs(ours, theirs, text="aba", **options):
    (first, first_score), (second, second_score) = (
        seqsmith.load(each).nbest(text, 1, **options)[0] for each in (ours, theirs)
    )
    return (first, first_score) == (second, pytest.approx(second_score, abs=1e-4))


@pytest.mark.parametrize(("name", "modules", "layers"), [("llama", "q_proj,mlp.up_proj", 2), ("t5", "v", 3)])
def test_chosen_adapters_leave_for_peft_with_their_new_tokens(tiny, name, modules, layers):
    options = {"lora": 2, "lora_alpha": 6, "lora_modules": modules, "add_tokens": NAME, "steps": 30, "lr": 0.03}
    run = seqsmith.train(PAIRS, model=tiny(name), max_length=5, **options, **QUICK)
    assert seqsmith.export(run, to="peft", out="adapters")["changed_greedy"] == 0
    config = json.loads(Path("adapters/adapter_config.json").read_bytes())
    assert (config["r"], config["lora_alpha"], len(config["target_modules"])) == (2, 6, layers)
    assert same_outputs(run, "adapters")

    code = re.search(r"```python\n(.*?)```", Path("adapters/README.md").read_text(encoding="utf-8"), re.S)[1]
    exec(code, scope := {})
    (text,) = scope["tokenizer"].batch_decode(scope["outputs"], skip_special_tokens=True)
    source = re.search(r"tokenizer\(\['(\w+)'", code)[1]
    assert text.strip() == seqsmith.load(run).predict(source).strip() != ""

    Path("adapters/adapter_config.json").write_text(json.dumps(config | {"base_model_name_or_path": "nobody/nothing"}))
    with pytest.raises(seqsmith.UserError, match="nobody/nothing, which is not on this machine"):
        seqsmith.load("adapters")


def test_only_adapters_on_a_published_model_leave_for_peft(cli, trained, tiny):
    assert cli("export", trained.path, "--to=peft", "--out=a").is_refusal("LoRA adapters")
    whole = seqsmith.train(PAIRS, model=tiny("gpt2"), steps=1, **QUICK)
    assert cli("export", whole.path, "--to=peft", "--out=a").is_refusal("without --lora")
    assert not Path("a").exists()


@pytest.mark.parametrize("shape", [{}, {"norm": "post", "tie": "none"}])
def test_our_transformer_comes_back_from_its_export_with_its_columns_and_tags(cli, shape):
    rows = [(source, target, "UP;X") for source, target in reversals(60)]
    Path("rows.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
    run = seqsmith.train("rows.tsv", features="3", **SMALL | QUICK | shape | {"steps": 5})
    seqsmith.export(run, to="huggingface", out="hf")
    assert same_outputs(run, "hf", features="UP;X")
    first, second = cli("compare", run.path, "hf", "--data=rows.tsv", "--json").json["runs"]
    assert (second["name"], second["metrics"]) == ("hf", pytest.approx(first["metrics"], abs=1e-4))
    assert cli("compare", run.path, "hf").is_refusal("hf is not a run", "--data")


def test_an_export_of_the_first_release_scores_what_its_card_says():
    stores = Path(__file__).parents[1] / "released/stores"
    scores = seqsmith.load(stores / "exports/huggingface").evaluate(stores / "data/phrases-test.tsv", metric="ser")
    assert scores["metrics"]["ser"] == pytest.approx(63.64, abs=0.01)


@pytest.mark.parametrize("name", ["gpt2", "t5", "gemma2"])
def test_an_untuned_model_gives_what_transformers_gives(tiny, name):
    tokenizer, model = transformers.AutoTokenizer.from_pretrained(tiny(name)), seqsmith.load(tiny(name))
    inputs, target = tokenizer("abc", return_tensors="pt"), tokenizer("dd")["input_ids"]
    if name == "t5":
        loss = transformers.AutoModelForSeq2SeqLM.from_pretrained(tiny(name))(
            **inputs, labels=torch.tensor([target])
        ).loss
    else:
        source, target = inputs["input_ids"][0].tolist(), [*target, tokenizer.eos_token_id]
        whole, labels = torch.tensor([source + target]), torch.tensor([[-100] * len(source) + target])
        loss = transformers.AutoModelForCausalLM.from_pretrained(tiny(name))(whole, labels=labels).loss
    assert model.log_probability("abc", "dd") == pytest.approx(-loss.item() * len(target), abs=1e-3)
    assert len(model.predict(WORDS, max_length=4)) == 3


def test_an_untuned_model_is_a_baseline_for_the_run_that_began_with_it(cli, tiny):
    data, base = write_tsv(Path("pairs.tsv"), reversals(40)), tiny("t5")
    run = seqsmith.train(data, model=base, prefix="a b ", max_length=4, steps=20, lr=0.01, **QUICK)
    result = cli("compare", base, run.path, "--data", data, "--json").json
    before, after = result["runs"]
    assert (result["comparable"], before["status"], after["settings"]) == (True, "untuned", {})
    assert after["against_first"]["difference"] < 0
    alone = ["--source=1", "--metric=loss", "--json"]
    assert cli("evaluate", base, data, *alone).json["metrics"]["loss"] != pytest.approx(
        before["metrics"]["loss"], abs=1e-4
    )
    with_prefix = cli("evaluate", base, data, "--template=a b {1}", *alone[1:]).json
    assert with_prefix["metrics"]["loss"] == pytest.approx(before["metrics"]["loss"], abs=1e-4)
    assert cli("compare", base, tiny("gpt2"), "--data", data, "--metric=loss").is_refusal("different tokens")
    assert cli("predict", tiny("m2m100"), data).is_refusal("multilingual", "seqsmith compare")


@pytest.mark.parametrize("name", ["gpt2", "here/typo", "./owner/name"])
def test_a_mistyped_run_is_not_sought_on_the_hub(cli, toy_file, name):
    Path("here").mkdir()
    assert cli("predict", name, toy_file).is_refusal("There is no run")


def test_a_model_that_knows_no_columns_says_which_it_took(cli, tiny):
    Path("in.csv").write_text("id,label,sentence\n1,ab,cd\n")
    assert "[columns-chosen]" not in cli("predict", tiny("t5"), "in.csv", "--source=sentence", "--max-length=2").err
    Path("in.csv").write_text("label,sentence\nab,cd\n")
    assert "column label" in cli("predict", tiny("t5"), "in.csv", "--max-length=2").err


def test_the_length_cap_leaves_no_half_of_a_character(tiny):
    run = seqsmith.train([(source, "가나") for source, _ in PAIRS], model=tiny("gpt2"), steps=40, lr=0.01, **QUICK)
    assert [seqsmith.load(run).predict("aba", max_length=tokens) for tokens in (5, 9)] == ["가", "가나"]


def test_a_runs_dropout_is_not_handed_on_with_its_model(tiny):
    own = transformers.AutoConfig.from_pretrained(tiny("t5")).dropout_rate
    run = seqsmith.train(PAIRS, model=tiny("t5"), steps=1, add_tokens=NAME, dropout=0.37, max_length=3, **QUICK)
    seqsmith.export(run, to="huggingface", out="hf")
    child = seqsmith.train(PAIRS, model=run.path, steps=1, **QUICK)
    configs = map(transformers.AutoConfig.from_pretrained, ("hf", child.path / "model"))
    assert [each.dropout_rate for each in configs] == [own, own]
