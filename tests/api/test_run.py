"""Background runs, ps, logs, stop, memo, checkpoints, rm, and users' own scripts."""

import json
import os
import shutil
import threading
from importlib import import_module
from pathlib import Path

import psutil
import pytest
from processes import started, wait_for
from systems import WINDOWS, needs_posix, not_under_wine
from toy import SMALL, SMALL_FLAGS, command, reversals, run_process, train

import seqsmith
from seqsmith.processes.tree import is_alive
from seqsmith.runs.owner import Owner

ENDLESS = ["--steps=1000000", "--eval-every=1000000", *SMALL_FLAGS]
STUBBORN = """
import os, signal, subprocess, sys, time
import seqsmith
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if not os.fork():
    os.setsid()
    if os.fork():
        os._exit(0)
    print("daemon", os.getpid())
seqsmith.report(step=7, loss=0.5)
time.sleep(600)
"""


def rows(cli, *flags):
    return {row["name"]: row for row in cli("ps", "--json", *flags).json}


def test_a_detached_run_is_listed_followed_stopped_and_resumed(cli, toy_file):
    result = run_process("train", toy_file, *ENDLESS, "--detach", "--out=elsewhere/kor", "-m", "첫 [bold]시도")
    assert (result.returncode, Path(result.stdout.strip()).name, "Plan" in result.stderr) == (0, "kor", True)
    assert (rows(cli)["kor"]["status"], rows(cli)["kor"]["device"]) == ("running", "cpu")
    assert "첫 [bold]시도" in cli("ps").out
    process = psutil.Process(Owner.of(Path("elsewhere/kor")).pid)
    with started(command("logs", "-f", "kor"), stdout=-1) as follower:
        wait_for(lambda: rows(cli)["kor"]["step"] >= 50)
        assert cli("rm", "kor").is_refusal("is running", "seqsmith stop kor")
        assert cli("memo", "kor", "-edited while it ran").status == 0
        assert "kor has stopped at step" in cli("stop", "kor").err
        assert not is_alive(process)
        assert follower.communicate(timeout=60)[0] == cli("logs", "kor").out
    row = rows(cli, "-a")["kor"]
    assert (rows(cli), row["status"], row["memo"]) == ({}, "stopped", "-edited while it ran")
    assert cli("checkpoints", "kor", "--json").json[-1]["step"] == row["step"] >= 50
    assert cli("logs", "kor", "-n", 1).out.startswith("Stopped and saved")
    assert "not running" in cli("stop", "kor").err
    run = seqsmith.resume("kor", steps=row["step"] + 5, quiet=True)
    assert (run.status, run.memo, rows(cli, "-a")["kor"]["best"]) == ("finished", row["memo"], run.best["accuracy"])


def test_from_python_bad_input_is_raised_and_a_frozen_or_killed_run_is_told_as_it_is(cli):
    with pytest.raises(seqsmith.UserError, match="only 3 pairs"):
        train(reversals(3), detach=True)
    run = train(iter(reversals(300)), steps=10**6, detach=True)
    assert [row["name"] for row in seqsmith.ps()] == [run.name]
    with pytest.raises(seqsmith.UserError, match="still running"):
        run.wait(0.1)
    process = psutil.Process(Owner.of(run.path).pid)
    process.suspend()
    assert "was killed" in cli("stop", run.name, "--timeout=1s").err
    assert (is_alive(process), run.wait().status) == (False, "stopped")
    run.remove()
    assert seqsmith.ps(all=True) == []


def test_a_checkpoint_is_not_taken_for_its_whole_run(trained):
    with pytest.raises(seqsmith.UserError, match="whole run") as raised:
        seqsmith.Run(f"{trained}@last")
    assert (raised.value.code, raised.value.fix) == ("bad-setting", "Leave that out.")


def test_stop_reaches_a_run_in_a_thread_and_leaves_its_program_alive(cli, toy_file):
    def work():
        with pytest.raises(SystemExit):
            train(toy_file, steps=10**6, out="run")

    thread = threading.Thread(target=work)
    thread.start()
    wait_for(lambda: any(row["step"] for row in seqsmith.ps()))
    assert run_process("stop", "run").returncode == 0
    thread.join()
    assert (seqsmith.Run("run").status, bool(seqsmith.Run("run").checkpoints)) == ("stopped", True)


@pytest.mark.parametrize(
    "damage", [b"", b"[]", b'{"format": 1}', b'{"format": 1, "status": "finished", "best": 3}', b"[" * 9999, None]
)
def test_a_damaged_run_gets_a_row_and_can_be_deleted(cli, trained, damage):
    for name in ("good", "bad"):
        shutil.copytree(trained, Path("home", name))
    record = Path("home/bad/run.json")
    record.unlink() if damage is None else record.write_bytes(damage)
    listed = rows(cli, "-a")
    assert (listed["good"]["status"], listed["bad"]["status"]) == ("finished", "failed")
    assert "damaged" in cli("ps", "-a").out
    assert (cli("rm", "bad").status, list(rows(cli, "-a"))) == (0, ["good"])


def test_a_run_marked_as_running_without_a_process_is_lost(cli, trained):
    record = Path(shutil.copytree(trained, "home/copy"), "run.json")
    record.write_text(record.read_text().replace('"finished"', '"running"'))
    assert (rows(cli), rows(cli, "-a")["copy"]["status"]) == ({}, "lost")


def test_rm_deletes_runs_only(cli, trained):
    shutil.copytree(trained, "one")
    Path("project").mkdir()
    Path("project/run.json").write_text('{"of": "another tool"}')
    assert cli("rm", "one", "project").is_refusal("not seqsmith's")
    assert cli("rm", "one@last").is_refusal("whole run")
    assert cli("rm", ".").is_refusal("no run")
    assert cli("rm", "one", "one").status == 0
    assert (Path("one").exists(), Path("project/run.json").exists()) == (False, True)


@not_under_wine("junctions")
def test_rm_follows_no_link(cli, trained):
    for name in ("one", "two"):
        shutil.copytree(trained, name)
    # A junction is the link that anyone may make on Windows.
    make_link = import_module("_winapi").CreateJunction if WINDOWS else os.symlink
    for link in ("link", "one/link"):
        make_link(str(Path("two").absolute()), link)
    assert cli("rm", "one", "link").is_refusal("is a link")
    assert cli("rm", "one").status == 0
    assert (Path("one").exists(), Path("two/run.json").exists()) == (False, True)


def test_a_script_gets_a_log_metrics_and_its_own_exit_status(cli):
    Path("mine.py").write_text(
        "import sys, seqsmith\nprint('given', sys.argv[1:])\n"
        "for step, bleu in enumerate([10, 30, 20], 1): seqsmith.report(step=step, loss=1 / step, bleu=bleu)\n"
        "sys.exit(int(sys.argv[-1]))"
    )
    result = cli("run", "mine.py", "-m", "mine", "--", "--help", "-m", "0")
    assert (result.status, result.out) == (0, "given ['--help', '-m', '0']\n")
    assert cli("run", "mine.py", "--", "--hf-token", "hunter2", "3").status == 3
    assert "hunter2" not in Path("home/mine-2/run.json").read_text()
    first, second = rows(cli, "-a").values()
    assert [first[name] for name in ("name", "status", "memo", "step", "best")] == ["mine-1", "finished", "mine", 3, 30]
    assert (second["status"], second["error"]) == ("failed", "The script ended with status 3.")
    assert [event["loss"] for event in seqsmith.Run("mine-1").events] == [1, 1 / 2, 1 / 3]
    assert cli("logs", "mine-1").out == result.out
    assert cli("predict", "mine-1", "mine.py").is_refusal("ran a script")
    assert cli("run", "nothing.py").is_refusal("no script")


def test_report_does_nothing_outside_a_run_but_still_checks_its_arguments():
    seqsmith.report(step=1, loss=2.0)
    with pytest.raises(seqsmith.UserError, match="single numbers"):
        seqsmith.report(step=1, loss=[1, 2])
    assert list(Path().iterdir()) == []


def test_stop_ends_a_script_and_what_it_started():
    Path("child.py").write_text("import os, time\nprint(os.getpid())\ntime.sleep(600)")
    Path("parent.py").write_text("import subprocess, sys\nsubprocess.run([sys.executable, 'child.py'])")
    run = seqsmith.run_script("parent.py", detach=True)
    wait_for(lambda: run.log.endswith("\n"))
    child = psutil.Process(int(run.log))
    run.stop()
    assert (run.status, is_alive(child)) == ("stopped", False)


@needs_posix("fork")
def test_stop_ends_a_script_that_ignores_it_and_its_daemon_even_without_their_supervisor(cli):
    Path("stubborn.py").write_text(STUBBORN)
    run = seqsmith.run_script("stubborn.py", detach=True)
    wait_for(lambda: "daemon" in run.log and run.step == 7)
    daemon, supervisor = psutil.Process(int(run.log.split()[1])), psutil.Process(Owner.of(run.path).pid)
    (script,) = supervisor.children()
    supervisor.kill()
    wait_for(lambda: not is_alive(supervisor))
    assert rows(cli)[run.name]["status"] == "running"
    assert cli("stop", run.name, "--timeout=1s").status == 0
    assert (is_alive(script), is_alive(daemon), run.status) == (False, False, "stopped")


@needs_posix("sh")
def test_a_shell_scripts_child_gets_time_to_save():
    Path("outer.sh").write_text("sh -c 'trap \"sleep 1; echo saved; exit\" TERM; echo ready; sleep 600 & wait'; true")
    run = seqsmith.run_script("outer.sh", detach=True)
    wait_for(lambda: "ready" in run.log)
    run.stop()
    assert (run.status, "saved" in run.log) == ("stopped", True)


@not_under_wine("Ctrl-Break for a group of processes")
def test_a_child_in_a_session_of_its_own_is_told_once_and_gets_time_to_save():
    stop = "SIGBREAK" if WINDOWS else "SIGTERM"
    Path("child.py").write_text(
        f"import signal, time\ntold = []\nsignal.signal(signal.{stop}, lambda *_: told.append(1))\nprint('ready')\n"
        "while not told: time.sleep(0.05)\ntime.sleep(1)\nprint('saved after', len(told))"
    )
    Path("parent.py").write_text(
        "import subprocess, sys\nsubprocess.run([sys.executable, 'child.py'], start_new_session=True)"
    )
    run = seqsmith.run_script("parent.py", detach=True)
    wait_for(lambda: "ready" in run.log)
    run.stop()
    assert (run.status, "saved after 1" in run.log) == ("stopped", True)


@pytest.fixture(scope="module")
def group(tmp_path_factory):
    folder = tmp_path_factory.mktemp("group")
    settings = {"steps": 60, "save_every": 20, "keep": "all", "lr": 0.02, "out": folder / "group"}
    return train(reversals(400), seeds=[1, 2], memo="both", **settings)


def test_a_group_shows_mean_and_spread_and_each_member_is_the_run_that_its_seed_gives(cli, group):
    alone = train(reversals(400), seed=2, steps=60, lr=0.02, out="alone")
    assert [member.name for member in group.members] == ["group/seed-1", "group/seed-2"]
    assert group.members[1].best == alone.best != group.members[0].best
    first, second = (member.best["ser"] for member in group.members)
    compared, single = cli("compare", group, alone, "--json").json["runs"]
    assert compared["metrics"]["ser"] == pytest.approx((first + second) / 2, abs=1e-3)
    assert compared["spread"]["ser"] == pytest.approx(abs(first - second) / 2**0.5, abs=1e-3)
    assert single["settings"] == {"seed": 2, "save_every": "5m", "keep": 2}
    assert " ± " in cli("compare", group, alone).out


def test_a_larger_budget_extends_every_member_of_a_group(cli, group):
    shutil.copytree(group, "home/group")
    assert "Mean and standard deviation of 2 seeds" in cli("resume", "group", "--steps=62").err
    assert [(name, row["step"]) for name, row in rows(cli, "-a").items()] == [
        ("group", 124),
        ("group/seed-1", 62),
        ("group/seed-2", 62),
    ]
    assert cli("train", "x.tsv", "--seeds=1,1").is_refusal("different ones")
    for verb in ("train", "check"):
        assert "both set the seed" in cli(verb, "x.tsv", "--seeds=1,2", "--seed=3").err


def test_an_ensemble_averages_its_members_probabilities(group, trained):
    first, second = group.members
    examples = []
    for run in (first, second, group, f"{first}+{second}@last"):
        seqsmith.load(run).evaluate([("abc", "C B A")], per_example="each.jsonl")
        examples.append(
            [2.718281828**x for x in json.loads(Path("each.jsonl").read_text())["symbol_log_probabilities"]]
        )
    assert examples[2] == pytest.approx([(a + b) / 2 for a, b in zip(*examples[:2], strict=True)], rel=1e-4)
    model = seqsmith.load([first, second])
    text, score = model.nbest("abc", 2, length_penalty=0)[0]
    assert score == pytest.approx(model.log_probability("abc", text), abs=1e-4)
    with pytest.raises(seqsmith.UserError, match="different vocabularies"):
        seqsmith.load([first, trained])


def test_an_average_of_checkpoints_is_a_run(cli, group):
    from safetensors.torch import load_file

    member = group.members[0]
    assert cli("average", member, "--last=2", "--out=mean").status == 0
    *_, earlier, later, mean = (
        load_file(Path(each["path"], "model.safetensors"))
        for each in member.checkpoints + seqsmith.Run("mean").checkpoints
    )
    assert all(mean[name].allclose((earlier[name] + later[name]) / 2, atol=1e-6) for name in mean)
    assert (seqsmith.Run("mean").best.keys(), type(seqsmith.load("mean").predict("abc"))) == (member.best.keys(), str)
    assert cli("resume", "mean", "--steps=99").is_refusal("--model mean")
    assert cli("average", member, "--last=9").is_refusal(f"only {len(member.checkpoints)} checkpoints")
    assert cli("average", member, "--out=mean").is_refusal("already holds a run")


def test_compare_tells_a_real_difference_from_none(cli, trained):
    weak = seqsmith.train(trained.path.parent / "train.tsv", steps=5, quiet=True, **SMALL)
    result = cli(
        "compare", trained, weak, f"{trained}@best", "--data", trained.path.parent / "valid.tsv", "--json"
    ).json
    first, worse, same = result["runs"]
    test = worse["against_first"]
    assert test["difference"] == pytest.approx(worse["metrics"]["accuracy"] - first["metrics"]["accuracy"])
    assert test["p"] < 0.01
    assert test["interval"][0] <= test["difference"] <= test["interval"][1] < 0
    assert (same["against_first"]["p"], "width" in first["settings"], "heads" in first["settings"]) == (1, True, False)
    assert "different validation rows" in cli("compare", trained, weak).err
    Path("few.tsv").write_text("abc\tC B A\nabd\tD B A\ncab\tB A C\n")
    assert cli("compare", trained, weak, "--data=few.tsv", "--json").json["runs"][1]["against_first"]["p"] == 0.25
