"""A damaged part of a run is named, and never changes a result in silence."""

import json
import shutil
from pathlib import Path

import pytest
from toy import record, reversals, train, write_tsv

import seqsmith


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    settings = {"steps": 20, "eval_every": 10, "metric": "loss"}
    return train(reversals(200), test=reversals(20, 1), out=tmp_path_factory.mktemp("whole") / "run", **settings)


@pytest.fixture(autouse=True)
def _copy(original, _own_folders):
    shutil.copytree(original.path, "run")
    write_tsv(Path("in"), [("abc",)])


def keep_lines(name, count):
    file = Path("run", name)
    file.write_bytes(b"".join(file.read_bytes().splitlines(keepends=True)[:count]))


def test_a_checkpoint_without_its_manifest_is_passed_over_aloud(cli, original):
    keep_lines("checkpoints/step-000020/manifest.json", 3)
    for name in ("run", "run@last"):
        assert "manifest.json is damaged, so step-000010 is used" in cli("predict", name, "in").err
    assert "damaged" not in cli("predict", "run@step-10", "in").err
    assert cli("predict", "run@step-20", "in").is_refusal("manifest.json is damaged")
    assert cli("average", "run").is_refusal("manifest.json is damaged")
    assert "manifest.json is damaged" in cli("checkpoints", "run").err
    assert seqsmith.Run("run").best == original.best
    keep_lines("checkpoints/step-000010/manifest.json", 0)
    assert cli("predict", "run", "in").is_refusal("manifest.json is damaged")


def test_resume_tells_of_an_earlier_checkpoint_that_may_have_been_the_best(cli):
    keep_lines("checkpoints/step-000010/manifest.json", 3)
    assert "step-000010 is damaged, and is set aside" in cli("resume", "run", "--steps=22").err


@pytest.mark.parametrize("has_checksums", [True, False])
@pytest.mark.parametrize("lines", [0, 5])
@pytest.mark.parametrize("name", ["valid.jsonl", "test.jsonl"])
def test_shortened_rows_are_refused_before_the_run_is_touched(cli, name, lines, has_checksums):
    if not has_checksums:
        Path("run/run.json").write_text(json.dumps({k: v for k, v in record("run").items() if k != "checksums"}))
    keep_lines(f"data/{name}", lines)
    for arguments in (["resume", "run", "--steps=30"], ["resume", "run"], ["average", "run"]):
        assert cli(*arguments).is_refusal(f"{name} is damaged")
    assert (seqsmith.Run("run").status, cli("predict", "run", "in").status) == ("finished", 0)


@pytest.mark.parametrize("name", ["data/train.ids", "data/valid.jsonl", "tokenizer/vocabulary.json"])
def test_a_change_that_keeps_the_length_is_found(cli, name):
    file = Path("run", name)
    file.write_bytes(file.read_bytes().replace(b"B", b"Z").replace(b"\5", b"\6"))
    assert cli("resume", "run", "--steps=30").is_refusal(f"{file.name} is damaged")


@pytest.mark.parametrize("lines", [0, 20])
def test_settings_that_were_cut_short_are_not_taken_for_the_defaults(cli, lines):
    keep_lines("config.yaml", lines)
    for arguments in (["predict", "run", "in"], ["resume", "run", "--steps=30"], ["compare", "run"]):
        assert cli(*arguments).is_refusal("config.yaml is damaged")


def test_a_setting_that_was_lost_is_named(cli):
    file = Path("run/config.yaml")
    file.write_text(file.read_text().replace("\nwidth: 32", ""))
    assert cli("predict", "run", "in").is_refusal("Put back `width: 32`")


def test_a_users_empty_config_sets_nothing(cli, toy_file):
    Path("empty.yaml").touch()
    assert cli("check", toy_file, "--config=empty.yaml", "--steps=1").status == 0
    assert cli("train", "--config=empty.yaml").is_refusal("No training data")
