"""Exports, loaded by plain transformers and by CTranslate2."""

import random
import shutil
from pathlib import Path

import pytest
import tiny_models
import torch
import transformers
from systems import FSMT_WORKS
from toy import reversals, train

import seqsmith
from seqsmith.data.pairs import Pair
from seqsmith.models.registry import open_run
from seqsmith.models.transformer.exporting import names, to_huggingface
from seqsmith.runs.folder import RunFolder

FIXTURES = Path(__file__).parents[1] / "fairseq_fixtures"
WORDS = ["abc", "hgfed", "ab"]
NAME = "#@이름#"


def plain(folder, texts, auto=transformers.AutoModelForSeq2SeqLM):
    tokenizer, model = transformers.AutoTokenizer.from_pretrained(folder), auto.from_pretrained(folder)
    inputs = tokenizer(texts, return_tensors="pt", padding=True)
    outputs = model.generate(**inputs)[:, 0 if model.config.is_encoder_decoder else inputs["input_ids"].shape[1] :]
    return [text.strip() for text in tokenizer.batch_decode(outputs, skip_special_tokens=True)]


def imported(cli, name):
    data = FIXTURES / ("joined" if "shared" in name else "separate")
    return cli("fairseq", "import", FIXTURES / f"{name}.pt", "--data", data).out.strip()


def test_our_transformer_leaves_for_plain_transformers(cli, trained):
    report = cli("export", trained, "--to=huggingface", "--out=hf", "--json").json
    assert (report["examples"], report["changed_greedy"], report["after"]) == (
        100,
        0,
        pytest.approx(report["before"], abs=1),
    )
    assert plain("hf", WORDS) == seqsmith.load(trained).predict(WORDS)
    assert "AutoModelForSeq2SeqLM" in Path("hf/README.md").read_text(encoding="utf-8")
    assert (list(Path("hf").glob("*.py")), "auto_map" in Path("hf/config.json").read_text()) == ([], False)
    assert cli("export", trained, "--to=huggingface", "--out=hf").is_refusal("already holds")
    assert cli("export", trained, "--to=huggingface", "--out=other", "--int8").is_refusal("in int8")


@pytest.mark.parametrize("units", ["char", "word", "subword"])
def test_the_exported_tokenizer_carries_jamo_tags_and_added_tokens(units):
    generator = random.Random(0)
    words = ["한국어", "값이", "닭", "café", "ㄱㅏ", "V", "</s>", NAME, "a.b", "tʰa"]
    texts = [" ".join(generator.choices(words, k=generator.randint(1, 4))) for _ in range(120)]
    rows = [(text, text, generator.choice(["V;PST", "N"])) for text in texts]
    settings = {"source_units": units, "target_units": units} | ({} if units == "word" else {"add_tokens": NAME})
    ours = open_run(RunFolder(train(rows, features=3, steps=1, metric="loss", out="run", **settings).path)).tokenizer
    to_huggingface._own_tokenizer(ours, names.target_names(ours), 99).save_pretrained("hf")
    theirs = transformers.AutoTokenizer.from_pretrained("hf")
    for pair in (Pair(f" {text}", features=("V", "PST")) for text in texts):
        assert theirs(to_huggingface._typed_text(ours, pair))["input_ids"] == ours.encode_source(pair)
    assert theirs.batch_decode([ours.encode_target(text) for text in texts], skip_special_tokens=True) == texts


@pytest.mark.parametrize("name", ["pre-shared", "post-shared", "post-separate"])
def test_an_imported_model_gives_the_same_probabilities_in_transformers(cli, name):
    run = imported(cli, name)
    if name.startswith("post") and not FSMT_WORKS:
        assert cli("export", run, "--to=huggingface", "--out=hf").is_refusal('--upgrade "transformers>=5.22"')
        pytest.skip("FSMT generates wrongly before transformers 5.22, so the export is refused")
    assert seqsmith.export(run, to="huggingface", out="hf")["changed_greedy"] == 0
    tokenizer, model = (
        transformers.AutoTokenizer.from_pretrained("hf"),
        transformers.AutoModelForSeq2SeqLM.from_pretrained("hf"),
    )
    labels = tokenizer("C B .", return_tensors="pt")["input_ids"]
    logits = model(**tokenizer("a b c", return_tensors="pt"), decoder_input_ids=labels.roll(1), use_cache=False).logits
    total = -torch.nn.functional.cross_entropy(logits[0], labels[0], reduction="sum").item()
    assert total == pytest.approx(seqsmith.load(run).log_probability("a b c", "C B ."), abs=1e-4)


def test_what_has_no_counterpart_is_refused_and_ctranslate2_takes_it(cli):
    run = imported(cli, "pre-separate")
    assert cli("export", run, "--to=huggingface", "--out=hf").is_refusal("one vocabulary", "ctranslate2")
    assert not Path("hf").exists()
    assert seqsmith.export(run, to="ctranslate2", out="fast")["changed_greedy"] == 0


def test_a_faulty_conversion_is_not_kept(cli, trained, monkeypatch):
    real = to_huggingface.renamed
    monkeypatch.setattr(
        to_huggingface, "renamed", lambda *given: {n: t.flip(0) if "fc1" in n else t for n, t in real(*given).items()}
    )
    assert cli("export", trained, "--to=huggingface", "--out=hf").is_refusal("greedy outputs, so it is not kept")
    assert [path.name for path in Path().iterdir()] == []


def test_a_ctranslate2_folder_predicts_and_evaluates(cli, trained):
    valid, own = trained.path.parent / "valid.tsv", seqsmith.load(trained)
    assert cli("export", trained, "--to=ctranslate2", "--out=fast").status == 0
    fast = seqsmith.load("fast")
    assert fast.predict([*WORDS, ""]) == own.predict([*WORDS, ""])
    text, score = fast.nbest("abc", 3)[0]
    # It shares out the probability of the symbols that are ruled out, which label smoothing keeps under 0.1.
    assert (text, 0 < score - own.nbest("abc")[0][1] < 0.1) == (own.predict("abc"), True)
    assert not any(letter.islower() for text, _ in fast.nbest("abc", 50) for letter in text)
    loss = cli("evaluate", "fast", valid, "--json").json["metrics"]["loss"]
    assert loss == pytest.approx(trained.best["loss"], abs=1e-4)
    assert len(fast.predict(WORDS, sample=True, temperature=2)) == 3
    assert fast.predict(WORDS, sample=True, temperature=1e-50) == fast.predict(WORDS, beam=1)


def test_an_int8_export_is_smaller_and_reports_the_score_that_it_has(cli, trained):
    seqsmith.export(trained, to="ctranslate2", out="exact")
    report = cli("export", trained, "--to=ctranslate2", "--int8", "--out=small", "--json").json
    assert Path("small/model.bin").stat().st_size < Path("exact/model.bin").stat().st_size
    metrics = cli("evaluate", "small", trained.path.parent / "valid.tsv", "--json").json["metrics"]
    assert metrics["accuracy"] == report["after"]["accuracy"] >= 90  # how much is lost depends on the CPU


def test_an_export_gives_the_same_outputs_in_order_when_its_batches_run_side_by_side(trained):
    seqsmith.export(trained, to="ctranslate2", out="fast")
    words, threads = [source for source, _ in reversals(200)], torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        fast = seqsmith.load("fast", device="cpu")
    finally:
        torch.set_num_threads(threads)
    assert fast._loaded.predictor.engine.crew.num_translators == 2
    alone = seqsmith.load("fast", device="cpu")
    assert fast.predict(words) == [alone.predict(word) for word in words]


def test_an_export_keeps_the_chat_template_and_reads_its_tokens_whole(tiny):
    tokenizer = transformers.AutoTokenizer.from_pretrained(shutil.copytree(tiny("gpt2"), "chat"))
    tokenizer.add_special_tokens({"additional_special_tokens": ["<|im_start|>"]})
    tokenizer.chat_template = "{% for each in messages %}<|im_start|>{{ each.content }}{{ eos_token }}{% endfor %}"
    tokenizer.save_pretrained("chat")
    pairs = [(f"<|im_start|>{source}", target) for source, target in reversals(40)]
    settings = {"steps": 2, "metric": "loss", "beam": 1, "device": "cpu", "quiet": True}
    run = seqsmith.train(pairs, model=seqsmith.train(pairs, model="chat", chat_template=False, **settings), **settings)
    assert seqsmith.export(run, to="huggingface", out="hf")["changed_greedy"] == 0
    exported, chat = transformers.AutoTokenizer.from_pretrained("hf"), [{"role": "user", "content": "abc"}]
    assert exported.apply_chat_template(chat) == tokenizer.apply_chat_template(chat)
    assert exported.tokenize("<|im_start|>") == ["<|im_start|>"]
    assert "split_special_tokens=True" in Path("hf/README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("prefix", [None, "say: "])
def test_only_what_stands_before_a_source_brings_the_warning_about_inputs(tiny, capsys, prefix):
    pairs = [(f"{source}\r\ne\u0301", target) for source, target in reversals(40)]
    run = seqsmith.train(pairs, model=tiny("gpt2"), prefix=prefix, steps=1, metric="loss", beam=1, quiet=True)
    seqsmith.export(run, to="huggingface", out="hf")
    assert ("[export-input]" in capsys.readouterr().err) == bool(prefix)


def _tuned(tiny, name, **settings):
    pairs = [(source, f"{NAME} {target[:3]}") for source, target in reversals(80)]
    settings |= tiny_models.LANGUAGES.get(name, {}) | {"steps": 40, "lr": 0.01, "metric": "loss", "beam": 2}
    return seqsmith.train(pairs, model=tiny(name), add_tokens=NAME, device="cpu", quiet=True, **settings)


@pytest.mark.parametrize("name", tiny_models.MAKERS)
def test_each_family_leaves_for_plain_transformers_with_lora_merged(tiny, name):
    run = _tuned(tiny, name, **({"lora": 4} if name in ("t5", "gpt2") else {}))
    assert seqsmith.export(run, to="huggingface", out="hf")["changed_greedy"] == 0
    assert b"lora" not in Path("hf/model.safetensors").read_bytes()
    if name in ("t5", "gpt2"):
        auto = transformers.AutoModelForCausalLM if name == "gpt2" else transformers.AutoModelForSeq2SeqLM
        assert plain("hf", WORDS, auto) == seqsmith.load(run).predict(WORDS)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["t5", "mt5", "kobart", "gpt2", "llama", "m2m100"])
def test_each_family_that_ctranslate2_has_leaves_for_it(tiny, name, capsys):
    run = _tuned(tiny, name)
    assert seqsmith.export(run, to="ctranslate2", out="fast")["changed_greedy"] == 0
    assert "Loading weights" not in capsys.readouterr().err
    own, fast = (seqsmith.load(each).log_probability("abc", f"{NAME} C B") for each in (run, "fast"))
    assert fast == pytest.approx(own, abs=1e-2)
