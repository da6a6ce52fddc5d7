from dataclasses import fields
from pathlib import Path

import pytest

import seqsmith
from seqsmith.settings.config_file import with_config
from seqsmith.settings.plan import Architecture, Recipe
from seqsmith.settings.reference import reference_page
from seqsmith.settings.schema import TrainSettings
from seqsmith.settings.values import parse_duration


def config(text):
    Path("config.yaml").write_text(text, encoding="utf-8")
    return Path("config.yaml")


def test_a_file_is_read_as_people_type_it():
    settings = with_config(config("\ufefflr: 5e-4\nbatch-tokens: 512\nsource: no\ntarget: 2\nmodel: auto\nseed:\n"), {})
    assert settings == TrainSettings(lr=5e-4, batch_tokens=512, source="no", target=["2"])


def test_flags_override_the_file_and_replace_its_budget():
    settings = with_config(config("lr: 0.1\ndropout: 0.2\ntime: 5m\n"), {"lr": "0.3", "steps": "7"})
    assert (settings.lr, settings.dropout, settings.time, settings.steps) == (0.3, 0.2, None, 7)


@pytest.mark.parametrize(("text", "seconds"), [("90s", 90), ("2m", 120), ("1h30m", 5400), ("1.5 minutes", 90)])
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    ("flags", "phrases"),
    [
        (["--dropuot", "0.1"], ["--dropuot", "--dropout"]),
        (["--lr", "fast"], ["--lr cannot be 'fast'", "number"]),
        (["--lr", "nan"], ["--lr", "finite"]),
        (["--dropout", "1.5"], ["--dropout", "less than 1"]),
        (["--time", "120"], ["--time", "90s, 2m"]),
        (["--eval-every", "often"], ["--eval-every", "1epoch"]),
        (["--keep", "0"], ["--keep", "'all'"]),
        (["--metric", "blue"], ["--metric", "bleu"]),
        (["--batch-size", "8", "--batch-tokens", "99"], ["only one"]),
        (["--device", "cuda:99"], ["--device cuda:99 is not available", "cpu"]),
        (["--device", "tpu"], ["--device tpu"]),
        (["--width", "30", "--heads", "4"], ["--heads 4", "30"]),
        (["--vocab-size", "500", "--target-units", "char"], ["no effect"]),
        (["--vocab-size", "3", "--source-units", "subword"], ["too small"]),
        (["--max-row-tokens", "4"], ["over 4 tokens", "toy.tsv, line"]),
    ],
)
def test_a_bad_flag_gets_one_message_and_leaves_no_run(cli, toy_file, flags, phrases):
    assert cli("train", toy_file, "--out", "run", *flags).is_refusal(*phrases)
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("dropuot: 0.1", ["'dropuot' in config.yaml", "Did you mean dropout?"]),
        ("lr: 1\nlr: 2", ["line 2", "set twice"]),
        ("lr: [1", ["config.yaml, line 1"]),
        ("- lr", ["does not hold settings"]),
        ("steps: !!python/object/apply:os.getpid []", ["steps in config.yaml"]),
    ],
)
def test_a_bad_file_gets_one_message(cli, toy_file, text, phrases):
    assert cli("train", toy_file, "--config", config(text)).is_refusal(*phrases)


def test_an_unknown_keyword_gets_a_suggestion(toy_file):
    with pytest.raises(seqsmith.UserError, match="Did you mean epochs"):
        seqsmith.train(toy_file, epoch=3)


def test_every_planned_value_is_a_setting():
    assert {field.name for field in fields(Architecture) + fields(Recipe)} <= {*TrainSettings.model_fields, "ways"}


def test_the_reference_page_is_current():
    assert (Path(__file__).parents[2] / "docs/reference/settings.md").read_text(encoding="utf-8") == reference_page()
