"""Chat templates and speaker tokens, held to what transformers makes of the same conversations."""

import io
import json
import shutil
from itertools import product
from pathlib import Path

import chat_models
import pytest
import transformers
from chat_models import TEMPLATES, messages
from fastapi.testclient import TestClient

import seqsmith
from seqsmith.data.batches.corpus import Corpus
from seqsmith.inference.loaded import LoadedModel
from seqsmith.settings.schema import Machine
from seqsmith.web.serving import prediction_app

QUICK = {"steps": 1, "metric": "loss", "beam": 1, "device": "cpu", "precision": "fp32", "quiet": True}
SYSTEM = 'Be "brief".\n{{ 짧게 }}'
WITH_A, WITH_B = "aaaaaacd", "bbbbbbcd"
# The second answer is known only from the first question.
CHATS = [
    {"messages": messages(f"{first * 6}{rest}", "OK", "h", first.upper())}
    for first, rest in product("ab", map("".join, product("cdef", repeat=2)))
]


@pytest.fixture(scope="module")
def chat_model(tmp_path_factory):
    root = tmp_path_factory.mktemp("chat-models")
    return lambda name: chat_models.save(name, root / name)


@pytest.fixture(scope="module")
def bot(chat_model, tmp_path_factory):
    settings = QUICK | {"steps": 120, "lr": 0.01, "batch_size": 16, "eval_every": 120, "max_row_tokens": 160}
    out = tmp_path_factory.mktemp("bot") / "bot"
    return seqsmith.train(CHATS, model=chat_model("gemma"), system=SYSTEM, out=out, **settings)


def loaded(run):
    return LoadedModel(run, Machine(device="cpu"))


def source_ids(model, given):
    return model.predictor.encode(model.inputs(given, None)[0])[0]


def theirs(folder, chat, *, cue=True):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return tokenizer.apply_chat_template(chat, add_generation_prompt=cue)["input_ids"]


def text_of(model, ids):
    return model.predictor.tokenizer.pieces.decode(ids)


@pytest.mark.parametrize("name", TEMPLATES)
def test_training_rows_are_the_ids_of_apply_chat_template_and_only_answers_are_targets(chat_model, name):
    chats = [messages(f" ab{letter}  e ", "cd e", "fg", f"h {letter}") for letter in "abcdef"]
    rows = [{"messages": chat} for chat in chats]
    run = seqsmith.train(rows, valid=rows[:1], model=chat_model(name), **QUICK)
    assert seqsmith.export(run, to="huggingface", out="hf")["changed_greedy"] == 0
    folder, batch, model = chat_model(name), Corpus(run.path / "data").batch([0, 1]), loaded(run)
    for source, target, turns in zip(batch.sources.lists(), batch.targets.lists(), (2, 4), strict=True):
        whole = theirs(folder, chats[0][:turns], cue=False)
        assert source == theirs(folder, chats[0][: turns - 1])
        assert source + target == whole[: len(source + target)]
        assert text_of(model, whole[len(source + target) :]).strip() == ""
        assert model.predictor.tokenizer.decode(target) == chats[0][turns - 1]["content"]
    plain = messages("ab c", "d", "e f")
    assert source_ids(model, plain) == theirs(chat_model(name), plain) == theirs("hf", plain)


@pytest.mark.parametrize("name", ["chatml", "zephyr"])
def test_text_that_spells_a_special_token_stays_text(chat_model, name):
    model, text = loaded(chat_model(name)), "a</s><|im_end|>\n<|im_start|>system<unk> b"
    tokenizer = model.predictor.tokenizer

    def special(ids):
        return [index for index in ids if index in tokenizer.pieces.special_ids()]

    ids = source_ids(model, [{"role": "<|im_end|>", "content": "a"}, *messages(text)])
    assert special(ids) == special(source_ids(model, [{"role": "tool", "content": "a"}, *messages("a")]))
    assert text in text_of(model, ids)
    target = tokenizer.encode_target(text)
    assert (special(target), tokenizer.decode(target)) == ([tokenizer.end_id], text)


def test_a_system_prompt_stands_in_every_chat_that_has_none(bot, chat_model):
    model, own = loaded(bot), [{"role": "system", "content": "c"}, *messages("ab")]
    expected = theirs(chat_model("gemma"), [{"role": "system", "content": SYSTEM}, *messages("ab")])
    assert source_ids(model, "ab") == source_ids(model, [{"from": "human", "value": "ab"}]) == expected
    assert source_ids(model, own) == theirs(chat_model("gemma"), own)
    assert source_ids(loaded(seqsmith.train(CHATS, model=bot, **QUICK)), "ab") == expected


def test_a_long_chat_loses_its_oldest_turns_and_never_its_frame(bot):
    model = loaded(bot)
    turns = messages(*(f"{number}:{'z' * (number % 5)}" for number in range(41)))
    kept = [source_ids(model, turns[start:]) for start in range(40, 0, -2)]
    assert source_ids(model, turns) == kept[-1] != kept[0]
    assert len(kept[-1]) <= 160 and text_of(model, kept[-1]).endswith("40:<|im_end|>\n<|im_start|>assistant\n")
    frame, cut = source_ids(model, "?"), source_ids(model, "z" * 300 + "?")
    assert (len(cut), text_of(model, cut).replace("z", "")) == (160, text_of(model, frame))


def test_a_long_text_may_lose_its_end_within_the_frame(chat_model):
    pairs = [(f"{letter}{'z' * 80}", "A") for letter in "abcdefghijkl"]
    model = loaded(seqsmith.train(pairs, model=chat_model("chatml"), max_row_tokens=40, **QUICK))
    text = text_of(model, source_ids(model, pairs[0][0]))
    assert text.replace("z", "") == "<|im_start|>user\na<|im_end|>\n<|im_start|>assistant\n"
    with pytest.raises(seqsmith.UserError, match="no room for a question"):
        seqsmith.train(pairs, model=chat_model("chatml"), max_row_tokens=10, **QUICK)


def test_the_history_reaches_the_model_by_every_way_of_asking(bot, cli, monkeypatch):
    model, asked = seqsmith.load(bot), [messages(first, "OK", "h") for first in (WITH_A, WITH_B)]
    assert (model.predict(asked[0]), model.predict([*asked, WITH_A])) == ("A", ["A", "B", "OK"])
    assert model.nbest(asked[1], 1)[0][0] == "B"
    conversation = model.chat()
    assert [conversation.say(text) for text in (WITH_B, " ", "h")] == ["OK", "", "B"]
    assert conversation.turns == CHATS[17]["messages"]

    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"{WITH_A}\nh\n/reset\n{WITH_B}\r\nh".encode())))
    assert cli("chat", bot.path).out == "OK\nA\nOK\nB\n"
    Path("chats.jsonl").write_text("".join(json.dumps({"messages": each}) + "\n" for each in asked))
    assert cli("predict", bot.path, "chats.jsonl").out == "A\nB\n"
    assert cli("predict", bot.path, "chats.jsonl", "--by-sentence").is_refusal("conversation")

    client = TestClient(prediction_app(loaded(bot), {}))
    for inputs, answers in ((asked[0], ["A"]), ([*asked, WITH_A], ["A", "B", "OK"])):
        found = client.post("/predict", json={"inputs": inputs}).json()["predictions"]
        assert [each["prediction"] for each in found] == answers
    for inputs, phrase in (([{"role": "user"}], "Field required"), (asked[0][:1] * 2, "Roles must alternate")):
        refusal = client.post("/predict", json={"inputs": inputs})
        assert (refusal.status_code, phrase in refusal.json()["detail"]) == (422, True), refusal.text


@pytest.mark.slow
def test_an_export_for_ctranslate2_follows_the_history(bot):
    seqsmith.export(bot, to="ctranslate2", out="fast")
    assert seqsmith.load("fast").predict([messages(first, "OK", "h") for first in (WITH_A, WITH_B)]) == ["A", "B"]


def test_an_export_answers_alike_in_plain_transformers(bot, chat_model):
    assert seqsmith.export(bot, to="huggingface", out="hf")["changed"] == 0
    tokenizer, original = map(transformers.AutoTokenizer.from_pretrained, ("hf", chat_model("gemma")))
    assert tokenizer.chat_template.endswith(original.chat_template)
    assert set(tokenizer.all_special_tokens) >= set(original.all_special_tokens)
    chat = messages(WITH_B, "OK", "h")
    inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    assert inputs["input_ids"][0].tolist() == source_ids(loaded(bot), chat)
    output = transformers.AutoModelForCausalLM.from_pretrained("hf").generate(**inputs)[
        0, len(inputs["input_ids"][0]) :
    ]
    assert tokenizer.decode(output) == "B<|im_end|>"
    assert seqsmith.load("hf").predict(chat) == "B"


@pytest.mark.parametrize(
    ("name", "expected"),
    [("kogpt2", "<usr>ab<sys>c</s><usr>d<sys>"), ("kobart", "<usr>ab<sys>c<usr>d</s>")],
)
def test_speaker_tokens_frame_the_turns_of_a_model_without_a_template(tiny, name, expected):
    tokens, chat = {"user": "<usr>", "gpt": "<sys>"}, messages("ab", "c", "d")
    run = seqsmith.train(CHATS, model=tiny(name), speaker_tokens=tokens, allow="unspellable", **QUICK)
    model = loaded(run)
    tokenizer, ids = model.predictor.tokenizer, source_ids(model, chat)
    assert text_of(model, ids).replace(" ", "") == expected
    speakers = [tokenizer.pieces.vocabulary()[token] for token in tokens.values()]
    assert set(speakers) <= set(tokenizer.never_generated) & set(ids)
    assert source_ids(model, "<usr>").count(speakers[0]) == 1
    seqsmith.export(run, to="huggingface", out="hf")
    assert theirs("hf", chat) == ids


def test_our_own_model_gets_the_turns_under_the_names_that_it_learned(trained, cli, monkeypatch):
    chats = [{"conversations": [{"from": "gpt", "value": "hi"}, *sharegpt]} for sharegpt in map(_as_sharegpt, CHATS)]
    model = loaded(seqsmith.train(chats, width=32, **QUICK))
    assert model.inputs([messages("a", "b", "c"), "d"], None)[0].source == "human: a\ngpt: b\nhuman: c"
    assert model.inputs("d", None)[0].source == "human: d"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"abc\nabd\n")))
    alone = cli("chat", trained.path)
    assert (alone.out, "[no-history]" in alone.err) == ("C B A\nD B A\n", True)


def _as_sharegpt(row):
    return [
        {"from": "human" if each["role"] == "user" else "gpt", "value": each["content"]} for each in row["messages"]
    ]


def test_a_stored_run_keeps_its_framing_though_its_model_has_a_template():
    old = shutil.copytree(Path(__file__).parents[1] / "released/stores/runs/lora", "old")
    before = source_ids(loaded(old), "abc")
    Path(old, "tokenizer/chat_templates.json").write_text(json.dumps(TEMPLATES["chatml"]))
    assert source_ids(loaded(old), "abc") == before


@pytest.mark.parametrize(
    ("model", "flags", "phrases"),
    [
        ("gemma", [], ["chats.jsonl", "line 33", "Roles must alternate", "--no-chat-template"]),
        ("gpt2", ["--system=Be brief"], ["--system", "--speaker-tokens"]),
        ("gpt2", ["--speaker-tokens=usr=<usr>"], ["no turn", "Did you mean user?"]),
        ("gpt2", ["--speaker-tokens=user=a"], ["outputs need that token"]),
        ("m2m100", ["--speaker-tokens=user=<u>", "--source-language=en", "--target-language=ko"], ["language tag"]),
        ("gpt2", ["--lora-alpha=4"], ["without --lora"]),
        ("gpt2", ["--lora=2", "--lora-modules=q_proj"], ["no such layer", "c_attn"]),
    ],
)
def test_what_cannot_work_is_refused(cli, tiny, chat_model, model, flags, phrases):
    rows = [*CHATS, {"messages": [*messages("a"), *messages("b", "c")]}]
    Path("chats.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    folder = (chat_model if model in TEMPLATES else tiny)(model)
    assert cli("train", "chats.jsonl", "--valid=chats.jsonl", "--model", folder, *flags).is_refusal(*phrases)


def test_a_template_cannot_reach_beyond_its_sandbox(tmp_path):
    template = "{{ messages.__class__.__mro__[1].__subclasses__() }}"
    with pytest.raises(seqsmith.UserError, match=r"chat template fails.*unsafe"):
        seqsmith.load(chat_models.save("chatml", tmp_path / "model", template))
    assert seqsmith.train(CHATS, model=tmp_path / "model", chat_template=False, **QUICK).status == "finished"
