import json
import random
import shutil
from pathlib import Path

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from tiny_models import GPT2, LANGUAGES, MAKERS, NAME, PAIRS, SEQ2SEQ, T5
from torch.testing import assert_close
from toy import record

import seqsmith
from seqsmith.data.batches.batch import Batch, Rows
from seqsmith.data.pairs import Pair
from seqsmith.models.huggingface.decoders import RecomputedSteps
from seqsmith.models.huggingface.verifying import BLOCKWISE_LOSS, CACHED_DECODING, CHEAP_DROPOUT

THINGS = [
    "cat",
    "dog",
    "fish",
    "bird",
    "tree",
    "house",
    "car",
    "book",
    "song",
    "road",
    "milk",
    "rain",
    "star",
    "shoe",
    "door",
    "lamp",
    "key",
    "cup",
    "hat",
    "pen",
    "box",
    "map",
    "bag",
    "ball",
    "coat",
    "ring",
    "rope",
    "ship",
    "bell",
    "cake",
    "coin",
    "desk",
    "drum",
    "flag",
    "gift",
    "kite",
    "leaf",
    "nail",
    "sock",
    "tent",
    "wall",
    "wheel",
]
QUICK = {"add_tokens": NAME, "quiet": True, "device": "cpu", "precision": "fp32", "beam": 1}


def predictor_of(run):
    return seqsmith.load(run, device="cpu", precision="fp32")._loaded.predictor


@pytest.fixture(scope="module")
def untrained(tiny, tmp_path_factory):
    """Gives a run that has left a model's weights as they were, and its dropout too."""

    def make(name):
        out = tmp_path_factory.getbasetemp() / f"untrained-{name}"
        if not out.exists():
            seqsmith.train(PAIRS, model=tiny(name), epochs=2, lr=1e-12, out=out, **QUICK, **LANGUAGES.get(name, {}))
        return seqsmith.Run(out)

    return make


def batch_for(tokenizer, pairs=(("abc", "A B"), ("h", "C D E F"), ("abcdefgh abcd", "H"))):
    sources = [tokenizer.encode_source(Pair(source)) for source, _ in pairs]
    return Batch(Rows.of(sources), Rows.of([tokenizer.encode_target(target) for _, target in pairs]))


@pytest.mark.parametrize("name", MAKERS)
def test_each_family_learns_an_added_token_and_stops_with_nothing_but_its_run_at_hand(name, tiny):
    source = shutil.copytree(tiny(name), "model")
    run = seqsmith.train(PAIRS, model=source, steps=120, lr=0.005, dropout=0, **QUICK, **LANGUAGES.get(name, {}))
    shutil.rmtree(source)
    assert seqsmith.load(run).predict(["aba", "hgh"], beam=3) == [f"A{NAME} B", f"{NAME}C"]
    assert record(run)["network"]["plain"] == ([BLOCKWISE_LOSS] if name == "gemma2" else [])


@pytest.mark.parametrize("name", ["t5", "kobart", "gpt2"])
def test_bf16_on_a_cpu_keeps_the_loss_and_the_gradient_of_fp32(name, untrained):
    predictor = predictor_of(untrained(name))
    network, batch = predictor.network.train(), batch_for(predictor.tokenizer)
    network.dropout_strength = 0
    exact = network(batch)
    with torch.autocast("cpu", torch.bfloat16):
        half = network(batch)
    assert half.nll.item() == pytest.approx(exact.nll.item(), rel=0.01)
    expected, actual = (
        torch.cat([each.flatten() for each in torch.autograd.grad(loss.objective, network.hidden_matrices())])
        for loss in (exact, half)
    )
    assert (actual - expected).norm() < 0.1 * expected.norm()


@pytest.mark.parametrize("name", MAKERS)
def test_batched_output_equals_one_at_a_time_and_the_uncached(name, untrained):
    model, words = seqsmith.load(untrained(name)), ["a", "abcdefgh abcdefgh", "hgf", "bb ccc"]

    def scores(texts):
        found = model._loaded.predict([Pair(text) for text in texts], {"beam": 3, "max_length": 5})
        return [(each.text, pytest.approx(each.nbest[0][1], abs=1e-4)) for each in found]

    together = [(text, score.expected) for text, score in scores(words)]
    assert together == [scores([word])[0] for word in words]
    network = model._loaded.predictor.network
    network.plain.add(CACHED_DECODING)
    assert isinstance(network.start_decoding(Rows.of([[5]])), RecomputedSteps)
    assert together == scores(words)


@pytest.mark.parametrize("name", [name for name in MAKERS if name != "gemma2"])
def test_the_loss_and_its_gradients_are_the_models_own_on_the_answer_alone(name, untrained):
    predictor = predictor_of(untrained(name))
    network, batch, total = predictor.network.eval(), batch_for(predictor.tokenizer), 0
    for source, target in zip(
        *([row.tolist() for row in rows.split(rows.ids)] for rows in (batch.sources, batch.targets)), strict=True
    ):
        assert target.count(network.end_id) == 1
        if prompt := network.decoder_prompt:
            inputs = {
                "input_ids": source,
                "decoder_input_ids": prompt + target[:-1],
                "labels": [-100] * (len(prompt) - 1) + target,
            }
        else:
            inputs = {"input_ids": source + target, "labels": [-100] * len(source) + target}
        total += len(target) * network.model(**{key: torch.tensor([ids]) for key, ids in inputs.items()}).loss
    ours, trained = network(batch).objective, [each for each in network.parameters() if each.requires_grad]
    assert_close(ours, total)
    gradients = [torch.autograd.grad(loss, trained, materialize_grads=True) for loss in (ours, total)]
    assert_close(*gradients, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("name", ["t5", "kobart", "gpt2"])
def test_cheap_dropout_acts_survives_activation_checkpointing_and_patches_nothing(name, untrained, monkeypatch):
    predictor = predictor_of(untrained(name))
    network, batch, gradients = predictor.network.train(), batch_for(predictor.tokenizer), []
    assert CHEAP_DROPOUT not in network.plain
    with monkeypatch.context() as patch:
        patch.setattr(
            torch.nn.functional._VF,
            "dropout",
            lambda values, rate, _: pytest.fail("slow") if rate else values,
            raising=False,
        )
        assert network(batch).nll != network(batch).nll
    for _ in range(2):
        torch.manual_seed(0)
        gradients.append(torch.autograd.grad(network(batch).objective, list(network.parameters())))
        network.recompute_activations()
    assert_close(*gradients)
    assert not torch.overrides._is_torch_function_mode_enabled()


@pytest.mark.parametrize("name", ["t5", "mt5", "kobart", "gpt2", "llama", "marian"])
def test_growing_keeps_ties_separate_heads_and_the_old_tokens_logits(name, tiny):
    tokens = [f"<new{number}>" for number in range(6)]
    run = seqsmith.train(
        PAIRS, model=tiny(name), steps=1, lr=1e-12, **QUICK | {"add_tokens": [NAME, *tokens]}, **LANGUAGES.get(name, {})
    )
    grown, new_ids = predictor_of(run).network.model.eval(), record(run)["network"]["new_ids"]
    original = type(grown).from_pretrained(tiny(name), dtype=torch.float32).eval()

    def tied(model):
        return model.get_input_embeddings().weight is model.get_output_embeddings().weight

    assert tied(grown) == tied(original) == (name not in ("mt5", "llama"))
    assert grown.dtype == torch.float32
    assert len(grown.get_input_embeddings().weight[new_ids].unique(dim=0)) == len(new_ids) == 7
    ids = torch.tensor([[5, 6, 7]])
    inputs = {"input_ids": ids} | ({"decoder_input_ids": ids} if grown.config.is_encoder_decoder else {})
    assert_close(grown(**inputs).logits[..., : new_ids[0]], original(**inputs).logits[..., : new_ids[0]])


@pytest.mark.parametrize("name", ["t5", "kobart", "kogpt2", "gpt2"])
def test_special_tokens_agree_in_tokenizer_config_and_generation_config(name, tiny):
    roles = {"bos": "[BOS]", "eos": "[EOS]", "pad": "[PAD]", "unk": "<unk>", "sep": "[SEP]", "mask": "[MASK]"}
    run = seqsmith.train(PAIRS, model=tiny(name), steps=80, lr=0.01, dropout=0, special_tokens=roles, **QUICK)
    tokenizer = transformers.AutoTokenizer.from_pretrained(run.path / "tokenizer")
    configs = [
        kind.from_pretrained(run.path / "model") for kind in (transformers.AutoConfig, transformers.GenerationConfig)
    ]
    for role in ("bos", "eos", "pad"):
        index = tokenizer.convert_tokens_to_ids(roles[role])
        assert {getattr(each, f"{role}_token_id") for each in (tokenizer, *configs)} == {index}
    assert len(tokenizer) <= configs[0].vocab_size
    assert (configs[1].num_beams or 1, configs[1].no_repeat_ngram_size or 0) == (1, 0)
    assert seqsmith.load(run).predict("aba") == f"A{NAME} B"
    ours = predictor_of(run).tokenizer
    assert "[SEP]" in ours.names(ours.encode_target("a[SEP]b"))


@pytest.mark.parametrize("name", MAKERS)
def test_added_tokens_keep_their_spaces_and_text_never_spells_the_end(name, untrained):
    tokenizer = predictor_of(untrained(name)).tokenizer
    for text in (f"ab {NAME} c", f"{NAME}ab{NAME}", f"a {NAME}{NAME} {NAME}b"):
        assert tokenizer.decode(tokenizer.encode_target(text)) == text
    end = tokenizer.names([tokenizer.end_id])[0]
    assert tokenizer.encode_target(f"a {end} b{end}").count(tokenizer.end_id) == 1


def test_kogpt2s_quirks_are_repaired_and_said(tiny):
    findings = seqsmith.check(PAIRS, model=tiny("kogpt2"), **QUICK).findings
    assert {(each.code, each.severity) for each in findings} >= {
        ("tokenizer-rebuilt", "repaired"),
        ("end-token", "repaired"),
    }
    assert "will end with </s>" in next(each.message for each in findings if each.code == "end-token")


def test_sentinels_and_spare_rows_are_never_generated(untrained):
    predictor = predictor_of(untrained("t5"))
    banned, size = predictor.network.never_generated, len(predictor.tokenizer)
    assert sorted(predictor.tokenizer.names(index for index in banned if index < size)) == [
        "<extra_id_0>",
        "<extra_id_1>",
        "<pad>",
        "<unk>",
    ]
    assert banned[-1] == predictor.network.vocabulary_size - 1 >= size


@pytest.mark.parametrize("name", ["t5", "kobart", "gpt2"])
def test_lora_trains_adapters_and_new_tokens_only_and_can_be_built_upon(name, tiny):
    run = seqsmith.train(
        PAIRS, model=tiny(name), lora=4, weight_decay=0.1, activation_checkpointing=True, steps=30, lr=0.01, **QUICK
    )
    saved, start = (
        load_file(next(run.path.glob("checkpoints/*30/model.safetensors"))),
        load_file(run.path / "model/start.safetensors"),
    )
    (table,) = (key for key in saved if "lora_" not in key)
    assert (saved[table] != start[table]).any(1).nonzero().flatten().tolist() == record(run)["network"]["new_ids"]
    assert all(value.any() for key, value in saved.items() if "lora_B" in key)
    child = seqsmith.train(PAIRS, model=run, steps=1, lr=1e-12, **QUICK)
    assert child.best["loss"] == pytest.approx(run.best["loss"], abs=1e-4)


@pytest.mark.parametrize("named_tokenizer", [False, True])
@pytest.mark.parametrize(
    "config", [{"model_type": "t5", **T5}, {"model_type": "bart", **SEQ2SEQ}, {"model_type": "gpt2", **GPT2}]
)
def test_a_bare_config_gives_random_weights(config, named_tokenizer, tiny):
    Path("config.json").write_text(json.dumps(config))
    tokenizer = tiny("gpt2") if named_tokenizer else None
    run = seqsmith.train(PAIRS, model="config.json", tokenizer=tokenizer, steps=200, lr=0.015, dropout=0, **QUICK)
    assert seqsmith.load(run).predict(["aba", "hgh"]) == [f"A{NAME} B", f"{NAME}C"]
    assert predictor_of(run).network.vocabulary_size < 400


def test_language_tags_are_placed_required_and_checked(untrained, tiny, cli, toy_file):
    m2m, marian = (predictor_of(untrained(name)).tokenizer for name in ("m2m100", "marian"))
    theirs = transformers.AutoTokenizer.from_pretrained(tiny("m2m100"), src_lang="en", tgt_lang="ko")
    assert m2m.encode_source(Pair("abc")) == theirs("abc").input_ids
    assert m2m.framing.decoder_prompt + m2m.encode_target("A") == [2, *theirs(text_target="A").input_ids]
    assert marian.names(marian.encode_source(Pair("abc")))[0] == ">>deu<<"
    assert cli("train", toy_file, "--model", tiny("m2m100")).is_refusal("multilingual", "--source-language")
    assert cli("train", toy_file, "--model", tiny("marian"), "--target-language=de").is_refusal(
        "no language 'de'", "deu"
    )
    assert cli("train", toy_file, "--model", tiny("t5"), "--target-language=de").is_refusal("no language tags")


def test_the_prefix_is_remembered(tiny):
    tokenizer = predictor_of(seqsmith.train(PAIRS, model=tiny("gpt2"), steps=1, prefix="say: ", **QUICK)).tokenizer
    assert tokenizer.decode(tokenizer.encode_source(Pair("abc"))) == "say: abc\n=>"


@pytest.mark.parametrize("name", ["kobart", "gpt2"])
def test_rows_are_fitted_to_the_positions_in_training_and_in_use(name, tiny):
    long = "abc def " * 40
    data = [*PAIRS, (long, "A"), ("abc", long)]
    messages = [each.message for each in seqsmith.check(data, valid=data[-2:], model=tiny(name), **QUICK).findings]
    assert (
        "Left out 1 of 162 rows for being over the model's 64 positions (the first is the list, item 162)." in messages
    )
    assert "Cut 1 of 162 sources to fit the model's 64 positions (the first is the list, item 161)." in messages
    model = seqsmith.load(seqsmith.train(data, valid=data[-2:], model=tiny(name), steps=1, **QUICK))
    assert len(model.predict([long, "a"], max_length=500, length_penalty=5, beam=2)) == 2
    assert model.evaluate([(long, long)])["examples"] == 1


@pytest.mark.parametrize("name", ["kobart", "gpt2"])
def test_batches_come_to_a_few_shapes_that_never_pass_the_last_position(name, untrained):
    network, generator, shapes = predictor_of(untrained(name)).network, random.Random(0), set()
    network.few_shapes, network._positions = True, 56
    network.model.register_forward_pre_hook(
        lambda _, __, inputs: shapes.add(tuple(inputs["input_ids"].shape)), with_kwargs=True
    )
    for longest in range(5, 53):
        sources = [[5] * generator.randint(1, longest) for _ in range(generator.randint(12, 15))]
        network(Batch(Rows.of([*sources, [5] * longest]), Rows.of([[6, 7]] * (len(sources) + 1))))
    assert len(shapes) <= 8
    assert max(length for _, length in shapes) == 56


def test_predict_takes_a_table_whose_sources_hold_newlines(cli, untrained):
    Path("in.jsonl").write_text('{"source": "ab\\ncd"}\n{"source": "h"}\n')
    records = cli("predict", untrained("gpt2"), "in.jsonl", "--json").records
    assert [each["prediction"] for each in records] == seqsmith.load(untrained("gpt2")).predict(["ab\ncd", "h"])


def test_models_that_cannot_be_used_get_one_message(cli, toy_file, tiny, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert cli("train", toy_file, "--model=nobody/nothing").is_refusal("nobody/nothing", "could not be downloaded")
    assert cli("train", toy_file, "--model=tinny").is_refusal("Did you mean tiny?")
    Path("bert.json").write_text('{"model_type": "bert"}')
    assert cli("train", toy_file, "--model=bert.json").is_refusal("does not turn text into text")
    Path("own.json").write_text('{"model_type": "mine", "auto_map": {"AutoConfig": "code.Mine"}}')
    assert cli("train", toy_file, "--model=own.json").is_refusal("never run")
    Path(shutil.copytree(tiny("t5"), "bare"), "model.safetensors").unlink()
    assert cli("train", toy_file, "--model=bare").is_refusal("weights", "config.json")
    assert cli("train", toy_file, "--model", tiny("t5"), "--width=8").is_refusal("--width has no effect")
    assert cli("train", toy_file, "--lora=8").is_refusal("--lora has no effect")
    assert cli("train", toy_file, "--model", tiny("gpt2"), "--special-tokens=eos=.").is_refusal("ordinary piece")
    assert cli("train", toy_file, "--model", tiny("t5"), "--add-tokens=</s>").is_refusal("eos token")
    languages = ["--source-language=en", "--target-language=ko", "--special-tokens=pad=[PAD]"]
    assert cli("train", toy_file, "--model", tiny("m2m100"), *languages).is_refusal("counts positions")
    assert not Path("home").exists()


def codes(model, **settings):
    return {each.code: each.severity for each in seqsmith.check(PAIRS, model=model, **QUICK | settings).findings}


def test_faults_of_a_checkpoint_are_named(tiny, monkeypatch):
    assert codes(tiny("gemma2"))["fast-path-off"] == "repaired"
    assert codes(tiny("t5"), tokenizer=tiny("gpt2")).items() >= {
        ("foreign-tokenizer", "warning"),
        ("id-out-of-range", "repaired"),
    }
    file = Path(shutil.copytree(tiny("gpt2"), "spoiled"), "model.safetensors")
    weights = {name: tensor.clone() for name, tensor in load_file(file).items()}
    del weights["transformer.ln_f.bias"]
    weights["transformer.ln_f.weight"].fill_(torch.nan)
    save_file(weights, file)
    assert codes("spoiled").items() >= {("weights-missing", "warning"), ("loss-not-finite", "error")}
    monkeypatch.setattr(
        "seqsmith.preparation.rehearsal.write_tensors",
        lambda tensors, file: save_file({name: each * 3 for name, each in tensors.items()}, file),
    )
    assert codes(tiny("gpt2"))["reload-differs"] == "error"


def test_a_configs_ids_do_not_ban_another_tokenizers_letters(tiny):
    Path("config.json").write_text(
        json.dumps({"model_type": "bart", "pad_token_id": 1, "decoder_start_token_id": 2, **SEQ2SEQ})
    )
    tokenizer = predictor_of(
        seqsmith.train(PAIRS, model="config.json", tokenizer=tiny("gpt2"), steps=1, **QUICK)
    ).tokenizer
    assert tokenizer.never_generated == []


@pytest.mark.slow
@pytest.mark.parametrize("name", ["google-t5/t5-small", "facebook/bart-base", "distilbert/distilgpt2"])
def test_real_models_learn_an_added_token_and_stop(name):
    data = [
        (f"{verb} the {thing}", f"{NAME} has the {thing}.") for verb in ("take", "find", "hold") for thing in THINGS
    ]
    settings = {"steps": 24, "batch_size": 8, "lr": 2e-3 if "t5" in name else 2e-4, "average": False, "valid_rows": 4}
    run = seqsmith.train(data, model=name, **QUICK, **settings)
    outputs = seqsmith.load(run).predict(["take the horse", "find the river"], max_length=30)
    shutil.rmtree(run.path)
    assert outputs == [f"{NAME} has the horse.", f"{NAME} has the river."]
