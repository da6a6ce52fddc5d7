import random
import shutil
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from toy import SMALL, SMALL_FLAGS, reversals, write_tsv

import seqsmith
from seqsmith.models.transformer.model import Transformer

PAIRS = reversals(400)


def findings(data, **settings):
    report = seqsmith.check(data, quiet=True, **settings if "model" in settings else SMALL | settings)
    return {finding.code: finding for finding in report.findings}


def sentence_pairs(count):
    generator, words = random.Random(0), [word for word, _ in PAIRS]
    sources = [" ".join(generator.choices(words, k=generator.randint(2, 20))) for _ in range(count)]
    return [(source, source.upper() + " X" * generator.randint(0, 4)) for source in sources]


def test_clean_data_gives_a_plan_no_findings_and_no_run(cli, toy_file):
    report = cli("check", toy_file, "--steps=100", "--out=run", "--seeds=1,2", "--detach", "--json").json
    assert report["findings"] == []
    assert (report["plan"]["source_units"], report["plan"]["rows"]["train"]) == ("char", 276)
    assert all(report["plan"]["estimate"][name] > 0 for name in ("seconds", "memory_bytes", "disk_bytes"))
    assert list(Path().iterdir()) == [Path("toy.tsv")]


def test_an_error_is_a_finding_and_exit_2(cli):
    result = cli("check", write_tsv(Path("empty.tsv"), []), "--json")
    assert result.status == 2
    assert '"code": "empty-file", "severity": "error"' in result.out
    assert not seqsmith.check(PAIRS, dropuot=0.1, quiet=True).ok


def test_overlap_is_seen_through_case_and_punctuation():
    valid = [(PAIRS[0][0].upper() + "!", PAIRS[0][1]), (PAIRS[1][0], "OTHER"), *PAIRS[300:]]
    found = findings(PAIRS[:300], valid=PAIRS[300:], test=valid)["split-overlap"]
    assert "2 of 102 test sources are also in the training data, 1 with the same target" in found.message


def test_duplicates():
    found = findings(PAIRS + PAIRS[:9], valid=[("ab", "B A")])["duplicate-pairs"]
    assert "9 of 409 training pairs repeat an earlier one (the first is the list, item 401)" in found.message


@pytest.mark.parametrize(("count", "slip"), [(600, 337), (600, 0), (45, 0)])
def test_a_slip_between_the_sides_is_located(count, slip):
    sources, targets = map(list, zip(*sentence_pairs(count), strict=True))
    assert "misaligned" not in findings(list(zip(sources, targets, strict=True)))
    targets.insert(slip, "AN EXTRA LINE")
    message = findings(list(zip(sources, targets, strict=False)))["misaligned"].message
    assert "the targets 1 row below" in message
    assert abs(int(message.split("item ")[1].split(",")[0]) - slip) <= 5


def test_a_conversation_cut_into_pairs_is_not_misaligned():
    turns = [source for source, _ in sentence_pairs(300)]
    assert "misaligned" not in findings(list(pairwise(turns)))


def test_masks_are_suggested_as_tokens():
    data = [(f"#@이름# {source}", target) for source, target in PAIRS]
    assert "add_tokens='#@이름#'" in findings(data)["masks-found"].fix
    assert findings(data, add_tokens="#@이름#") == {}


def test_warm_up_longer_than_the_run():
    assert "4,000 steps, but the run has 200" in findings(PAIRS, steps=200, warmup=4000)["warmup-too-long"].message


def test_too_little_disk_on_the_outputs_own_drive(cli, toy_file, monkeypatch):
    Path("drive").mkdir()
    monkeypatch.setattr(
        shutil, "disk_usage", lambda path: SimpleNamespace(free=9000 if path.name == "drive" else 10**12)
    )
    arguments = ["train", toy_file, "--steps=1", "--out=drive/a/run", *SMALL_FLAGS]
    assert cli(*arguments).is_refusal("drive has 9 kB free")
    assert cli(*arguments, "--allow=disk-too-small").status == 0


def test_a_few_unspellable_characters_are_added_and_a_whole_script_is_an_error(tiny):
    few = [(source, target + " {" * (number % 9 == 0)) for number, (source, target) in enumerate(PAIRS)]
    repaired = findings(few, model=tiny("t5"))
    assert list(repaired) == ["unspellable"]
    assert (repaired["unspellable"].severity, "'{'" in repaired["unspellable"].message) == ("repaired", True)
    korean = [(source, "안녕요 ㅋ") for source, _ in PAIRS]
    error = findings(korean, model=tiny("t5"))["unspellable"]
    assert (error.severity, "80% of the targets" in error.message, "'안'" in error.message) == ("error", True, True)
    run = seqsmith.train(korean, model=tiny("t5"), allow="unspellable", steps=60, lr=0.02, quiet=True)
    assert seqsmith.load(run).predict("abc") == "안녕요 ㅋ"


def test_t5_is_kept_out_of_fp16(tiny):
    report = seqsmith.check(PAIRS, model=tiny("t5"), precision="fp16", quiet=True)
    assert "precision-unsafe" in [finding.code for finding in report.findings]
    assert report.plan["precision"] != "fp16"


def test_the_rehearsal_leaves_the_random_state_alone(tiny):
    model = tiny("gpt2")
    before = torch.get_rng_state(), random.getstate()
    assert findings(PAIRS, dropout=0.3) == findings(PAIRS, model=model, lora=2) == {}
    assert (torch.equal(torch.get_rng_state(), before[0]), random.getstate()) == (True, before[1])


@pytest.mark.parametrize(
    ("method", "stage"), [("forward", "a training step"), ("start_decoding", "generating"), ("weights", "saving")]
)
def test_a_fault_that_would_come_later_comes_before_the_first_step(cli, toy_file, monkeypatch, method, stage):
    monkeypatch.setattr(Transformer, method, lambda *_: 1 / 0)
    assert cli("train", toy_file, "--out=run", *SMALL_FLAGS).is_refusal(f"failed at {stage}", "ZeroDivisionError")
    assert not Path("run").exists()


def test_the_rehearsal_takes_the_longest_rows(monkeypatch):
    seen, forward = [], Transformer.forward
    monkeypatch.setattr(
        Transformer, "forward", lambda self, batch, rate: seen.append(batch) or forward(self, batch, rate)
    )
    findings([*PAIRS, ("a" * 99, "A")], valid=PAIRS[:1], batch_tokens=400)
    assert seen[0].sources.lengths.tolist() == [100, 7, 7, 7]


def test_a_column_of_words_given_as_features():
    assert "odd-features" in findings([(source, source.upper(), "V;PST") for source, _ in PAIRS], features=2)
