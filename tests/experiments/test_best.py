"""`--model best`, with real processes for its members."""

import json
import shutil
import signal
import time
from pathlib import Path

import httpx
import numpy as np
import pytest
from processes import ended, training, wait_for, wait_until
from servers import serving
from systems import needs_posix
from toy import inflections, reversals, train, write_tsv

import seqsmith
from seqsmith.data.stored import stored_pairs
from seqsmith.experiments.best.members import budgets_of, choose_members
from seqsmith.experiments.best.verdict import choose_voters, haste_notice
from seqsmith.planning.workload import Workload
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.managing import is_live
from seqsmith.runs.record import LeaderRecord, Profile
from seqsmith.settings.schema import Budget, TrainSettings
from seqsmith.settings.values import parse_duration
from seqsmith.training.update import Updater

ROWS = inflections(160)
FLAGS = ["--features=3", "--model=best", "--width=32", "--device=cpu", "--precision=fp32", "--devices=2"]
PROFILE = Profile(64, 70_000, 70_000, 60)


@pytest.fixture(scope="module")
def best(tmp_path_factory):
    settings = {"features": 3, "model": "best", "width": 32, "device": "cpu", "precision": "fp32", "devices": 2}
    out = tmp_path_factory.mktemp("best") / "vote"
    return seqsmith.train(ROWS[60:], test=ROWS[:60], steps=120, out=out, quiet=True, **settings)


@pytest.fixture
def file(tmp_path):
    return write_tsv(tmp_path / "forms.tsv", ROWS)


def test_both_families_and_directions_are_trained_and_shown(best):
    kinds = [(member.settings["heads"] is None, member.settings["backwards"]) for member in best.members]
    assert kinds == [(True, False), (True, True), (False, False), (False, True)]
    assert all(f"{member.path.name} " in best.log.partition("Finished")[2] for member in best.members)
    assert (best.status, best.step) == ("finished", 480)


def test_without_valid_no_row_is_kept_from_more_than_one_member(best):
    held = [[pair.source for pair in stored_pairs(member.path / "data/valid.jsonl")] for member in best.members]
    assert len({source for each in held for source in each}) == sum(map(len, held)) == 20
    assert [RunFolder(member.path).record().rows.train for member in best.members] == [95] * 4


def test_it_predicts_scores_and_submits_like_any_run(best, cli):
    model, record = seqsmith.load(best), RunFolder(best.path).record()
    assert model.predict(["kanu", "toßa"], features=["PL", "PST"]) == ["kanular", "getoßat"]
    assert model.evaluate(ROWS[:60])["metrics"]["accuracy"] == record.test.metrics["accuracy"] > 90
    assert model.attention("kanu", features="PL").output == "kanular"
    assert model.predict("kanu", features="PL", sample=True, temperature=0.1, seed=0) == "kanular"
    assert seqsmith.Board.create("forms", ROWS[:60], features=3).submit(best)["run"] == "vote"
    compared = seqsmith.compare(best, best.members[0])
    assert (compared["runs"][0]["settings"]["model"], compared["comparable"]) == ("best", False)
    assert compared["runs"][0]["metrics"] == pytest.approx(best.best)
    assert cli("export", best, "--to", "huggingface", "--out", "x").is_refusal("a vote of several models")


def test_it_is_served(best):
    with serving("serve", best) as address:
        asked = {"inputs": ["kanu"], "features": "PL"}
        answer = httpx.post(f"{address.rstrip('/')}/predict", json=asked, timeout=120, trust_env=False)
    assert answer.json()["predictions"][0]["prediction"] == "kanular"


def test_an_outputs_score_is_the_mean_of_the_voters(best):
    outputs, scores = zip(*seqsmith.load(best).nbest("kanu", 3, features="PL"), strict=True)
    voters = [seqsmith.load(f"{each.path}@last") for each in RunFolder(best.path).trained_runs()]
    each = [voter.log_probability("kanu", list(outputs), features="PL") for voter in voters]
    assert scores == pytest.approx(np.mean(each, axis=0), abs=1e-4)
    assert list(scores) == sorted(scores, reverse=True)


def test_a_copy_is_extended_from_its_folder_alone(best, cli):
    shutil.copytree(best.path, "copy")
    assert "already finished" in cli("resume", "copy").err
    assert cli("resume", "copy", "--steps=100").is_refusal("already trained")
    assert cli("resume", "copy", "--time=1s").is_refusal("already trained")
    assert seqsmith.Run("copy").status == "finished"
    assert cli("rm", "copy/member-1").status == 2
    assert [member.step for member in seqsmith.resume("copy", steps=123, quiet=True).members] == [123] * 4


@pytest.mark.parametrize(("rows", "voters"), [(5, 2), (1000, 1)])
def test_a_member_loses_its_vote_only_by_more_than_chance(best, rows, voters):
    members = [RunFolder(Path(shutil.copytree(each.path, each.path.name))) for each in best.members[:2]]
    for member, accuracy in zip(members, (20, 80), strict=True):
        manifest = member.checkpoints.find("last").path / "manifest.json"
        manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | {"merit": [accuracy, 0]}))
        record = json.loads(member.record_file.read_bytes())
        member.record_file.write_text(json.dumps(record | {"rows": record["rows"] | {"valid": rows}}))
    assert [each.path.name for each in choose_voters(members)] == ["member-2", "member-1"][:voters]


@pytest.mark.slow
@needs_posix("signals for one process")
@pytest.mark.parametrize("number", [signal.SIGTERM, getattr(signal, "SIGKILL", None)])
def test_after_a_signal_the_same_command_finishes_it_as_if_unbroken(best, number, tmp_path):
    files = write_tsv(tmp_path / "a.tsv", ROWS[60:]), "--test", write_tsv(tmp_path / "b.tsv", ROWS[:60])
    arguments = "train", *files, *FLAGS, "--steps=120", "--out=run"
    with training(*arguments) as process:
        wait_until(Path("run/member-3/metrics.jsonl").exists, process)  # the Transformers go first
        process.send_signal(number)
        process.wait()
        wait_for(lambda: not is_live(RunFolder(Path("run"))))
    assert seqsmith.Run("run").status == ("stopped" if number == signal.SIGTERM else "lost")
    assert "finished" not in [member.status for member in seqsmith.Run("run").members[:2]]
    with training(*arguments) as process:
        assert ended(process)[0] == 0
    assert seqsmith.Run("run").best == pytest.approx(best.best, abs=1e-3)


def test_with_valid_and_a_clock_the_vote_itself_is_scored(cli, file, tmp_path):
    valid = write_tsv(tmp_path / "dev.tsv", inflections(30, seed=1))
    result = cli("train", file, "--valid", valid, *FLAGS, "--time=10s", "--out=best")
    assert (result.status, "\n  vote " in result.err) == (0, True), result.err
    assert seqsmith.Run("best").best["accuracy"] == seqsmith.load("best").evaluate(valid)["metrics"]["accuracy"]
    # Its own name does not turn the word into a run to start from.
    assert "already finished" in cli("train", file, "--valid", valid, *FLAGS, "--time=10s", "--out=best").err


def test_on_a_slow_machine_later_members_give_way(cli, file, monkeypatch):
    def in_this_process(leader, members, _hardware, turn, _look):
        needs = leader.record_as(LeaderRecord).needs
        assert turn.train({each.path: needs[each.path.name] for each in members}, leader.stop_file, None)

    def slowly(*arguments, accumulate=Updater.accumulate):
        delay[0] += 0.5
        return accumulate(*arguments)

    delay = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda now=time.monotonic: now() + delay[0])
    monkeypatch.setattr(Updater, "accumulate", slowly)
    monkeypatch.setattr("seqsmith.experiments.best.leading.train_members", in_this_process)
    said = cli("train", file, *FLAGS[:-1], "--devices=1", "--time=3m", "--out=vote").err
    steps = [each.step for each in seqsmith.Run("vote").members]
    assert (len(steps), "no time for it" in said, any(steps[3:])) == (8, True, False)
    assert steps[1] > 3 * steps[0] > 0  # the second had the time of those that gave way
    assert seqsmith.load("vote").predict("kanu", features="PL")
    assert "had been trained" in cli("describe", "vote").out


def test_members_that_had_too_little_time_are_said_to(best):
    leader = RunFolder(Path(shutil.copytree(best.path, "copy")))
    for epochs, budget, codes in (
        (999, Budget(time="9s"), ["little-time"]),
        (1, Budget(time="9s"), []),
        (999, Budget(steps=9), []),
    ):
        with leader.editing(LeaderRecord) as record:
            record.needs = dict.fromkeys(record.needs, epochs)
        assert [each.code for each in haste_notice(leader, budget)] == codes


def planned(rows, budget, processes):
    workload = Workload(TrainSettings(time=budget), rows, rows * 12, 0.9, 0.9, True, 6.5e10)
    members = choose_members(workload, PROFILE, processes)
    return members, budgets_of(members, workload.settings, processes)


@pytest.mark.parametrize("rows", [100, 1000, 30_000])
def test_more_time_or_cores_never_drop_a_member(rows):
    counts = np.array([[len(planned(rows, each, cores)[0]) for each in ("10s", "1m", "5h")] for cores in (1, 2, 6, 64)])
    assert (np.diff(counts, axis=0) >= 0).all()
    assert (np.diff(counts, axis=1) >= 0).all()
    assert (counts.min(), counts.max()) == (2, 8)


def test_the_members_times_add_up_to_what_the_cores_have():
    assert sum(parse_duration(each["time"]) for each in planned(1000, "2m", 2)[1]) == pytest.approx(216, abs=1)


def test_its_config_repeats_it(best, cli):
    plan = seqsmith.check(ROWS[60:], config=best.path / "config.yaml", quiet=True).plan
    assert (plan["model"], plan["members"][1]) == ("best", best.members[1].settings)


def test_check_shows_the_members_and_leaves_nothing(cli, file, tmp_path):
    result = cli("check", file, *FLAGS, "--json")
    assert [each["backwards"] for each in result.json["plan"]["members"]] == [False, True] * 2
    assert ("member-4" in result.err, (tmp_path / "home").exists()) == (True, False)


def test_on_other_pairs_than_words_it_is_the_automatic_run(cli, toy_file):
    automatic = train(toy_file, steps=2)
    assert train(toy_file, steps=2, model="best").path == automatic.path


@pytest.mark.parametrize("word", ["best", "transducer"])
def test_a_users_run_of_that_name_keeps_its_meaning(word, cli, file):
    own = train(reversals(40), steps=2, out=word)
    result = cli("train", file, "--features=3", "--model", word, "--steps=2", "--out=child")
    assert f"--model new:{word}" in result.err
    assert RunFolder(Path("child")).record().parent.run == own.name
    assert cli("check", file, "--features=3", f"--model=new:{word}", "--json").json["plan"]["heads"] is None


def test_the_default_names_the_better_command_only_for_words(cli, file, toy_file):
    said = cli("check", "forms.tsv", "--features", "3", "--time", "30s").err
    assert "seqsmith train forms.tsv --model best --features 3 --time 30s" in said.partition("Plan")[0]
    assert "better-model" not in cli("check", toy_file).err + cli("check", file, "--model=tiny").err


@pytest.mark.parametrize("arguments", [["train", "--seeds=1,2"], ["search"], ["train", "--backwards"]])
def test_what_it_chooses_itself_is_refused(arguments, cli, file):
    assert cli(arguments[0], file, *FLAGS, *arguments[1:]).is_refusal("--model best")
