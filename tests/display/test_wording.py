"""The terminal speaks as the manual does."""

import errno
import re
from pathlib import Path

import pytest
from manual import ROOT
from toy import SMALL_FLAGS, reversals, train

from seqsmith.metrics.resampling import confidence_interval
from seqsmith.metrics.scoring import measure
from seqsmith.outcomes.standing import standing_of
from seqsmith.runs.folder import RunFolder
from seqsmith.training.update import Updater

SHEETS = ROOT / "examples/sheets"


@pytest.mark.parametrize(("file", "symbol"), [("lexicon.csv", "phone"), ("verbs.csv", "letter")])
def test_the_plan_and_the_scores_name_the_symbols_and_signatures_wait_to_be_asked_for(cli, file, symbol):
    said = cli("train", SHEETS / file, "--steps=2", "--out=run", *SMALL_FLAGS).err
    assert (f"letters → {symbol}s" in said, f"{symbol} error rate" in said, "is a header" in said) == (True,) * 3
    assert not re.search(r"\b(ser|nats)\b", said)
    plain, signed = (cli("evaluate", "run", SHEETS / file, "--beam=1", *flag).out for flag in ([], ["--signatures"]))
    assert (f"{symbol} error rate" in plain, "nrefs" in plain, "nrefs:1" in signed) == (True, False, True)


def test_help_begins_with_the_few_common_flags(cli):
    flags = re.findall(r"--[a-z-]+", cli("train", "--help").out.partition("Most used")[2])
    assert {"--time", "--out", "--model"} <= set(flags[:12])


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("--seeds 1 2 3", "--seeds 1,2,3"),
        ("--seeds 1, 2, 3", "--seeds 1,2,3"),
        ("--seed 1,2", "--seeds 1,2"),
        ("--time 2 minutes", "--time 2m"),
        ("--metric bleu chrf", "--metric bleu --metric chrf"),
        ("\N{EN DASH}epochs 3", "--epochs"),
        ("--model t5small", "google-t5/t5-small"),
    ],
)
def test_a_likely_slip_gets_a_hint(cli, toy_file, typed, meant, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert cli("train", toy_file, *typed.split()).is_refusal("Did you mean", meant)


def test_a_run_that_failed_before_its_first_checkpoint_says_why_and_what_next(cli, toy_file, monkeypatch):
    def fill_the_disk(*arguments, accumulate=Updater.accumulate):
        if Path("run/run.json").exists():
            raise OSError(errno.ENOSPC, "No space left on device")
        return accumulate(*arguments)

    monkeypatch.setattr(Updater, "accumulate", fill_the_disk)
    assert cli("train", toy_file, "--steps=2", "--out=run", *SMALL_FLAGS).status == 2
    standing = standing_of(RunFolder(Path("run")))
    assert "No space left on device. Free some space" in standing.cause
    assert ("no checkpoint yet" in standing.advice, standing.command) == (True, "seqsmith resume run")
    assert "seqsmith resume run" in cli("logs", "run").err


def test_compare_shows_the_files_names_and_rates_that_differ_late(cli, toy_file):
    train(toy_file, steps=1, lr=0.01112, out="a"), train(reversals(50), steps=1, lr=0.01114, out="b")
    assert all(part in cli("compare", "a", "b").out for part in ("toy.tsv", "0.01112", "0.01114"))


def test_thirteen_right_of_thirteen_leaves_room_for_doubt():
    measures = measure(["a"] * 13, [["a"]] * 13, ["accuracy", "ser"], "word", ["a"] * 13)
    intervals = [confidence_interval(each) for each in measures.values()]
    assert intervals == [pytest.approx((75.29, 100), abs=0.01), pytest.approx((0, 24.71), abs=0.01)]


def test_a_suffix_with_a_dash_is_no_slip(cli):
    assert "mean" not in cli("attention", "nope", "--text", "\N{EN DASH}ing", "--out=a.html").err
