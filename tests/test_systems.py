"""What works differently on Windows: launchers, pipes, shells and consoles. Most of it must hold on any system."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from processes import ended, started, training, wait_for, wait_for_step, wait_until
from systems import SCRIPT, WINDOWS
from toy import SMALL_FLAGS, checkpoints, command, reversals, run_process, train, write_tsv
from windows_console import CTRL_C, in_console

import seqsmith
from seqsmith.processes.tree import is_alive
from seqsmith.runs import hints
from seqsmith.runs.owner import Owner, owning

ENDLESS = ["--steps=1000000", "--eval-every=1000000", *SMALL_FLAGS]
HANGUL = str.maketrans("abcdefgh", "가나다라마바사아")
needs_console = pytest.mark.skipif(not WINDOWS, reason="needs a Windows console: run `make test-windows`")


@pytest.fixture
def korean_file():
    return write_tsv(Path("내 자료.tsv"), [(source.translate(HANGUL), target) for source, target in reversals(300)])


def in_shell(line):
    """sh, or cmd on Windows."""
    path = os.pathsep.join([str(Path(SCRIPT).parent), os.environ["PATH"]])
    return subprocess.run(line, shell=True, capture_output=True, encoding="utf-8", env=os.environ | {"PATH": path})


def test_a_run_that_is_followed_while_it_saves_and_is_then_killed_goes_on(korean_file):
    arguments = ["train", korean_file, "--save-every=1", *ENDLESS, "--out=첫 실험"]
    with started([SCRIPT, *arguments]) as process:
        wait_for_step("첫 실험", 1, process)
        with started(command("logs", "-f", "첫 실험"), stdout=subprocess.PIPE) as follower:
            assert follower.stdout.readline()
            run = seqsmith.Run("첫 실험")
            enough = run.step + 30
            wait_until(lambda: run.checkpoints[-1]["step"] > enough, process)
            assert (follower.poll(), run.status) == (None, "running")
            process.kill()
            status, said = ended(follower)
        assert (status, "Its process is gone" in said, "seqsmith resume" in said) == (0, True, True)
    assert run.status == "lost"
    saved = run.checkpoints[-1]["step"]
    seqsmith.resume(run, steps=saved + 20, quiet=True)
    assert (run.status, f"Going on from step {saved:,}" in run.log) == ("finished", True)


def test_a_trial_stops_once_its_search_is_killed(toy_file):
    with training("search", toy_file, "--trials=1", "--save-every=5", "--out=s", *ENDLESS) as process:
        wait_for_step("s/trial-000", 5, process)
        trial = psutil.Process(Owner.of(Path("s/trial-000")).pid)
        psutil.Process(Owner.of(Path("s")).pid).kill()
        wait_for(lambda: not is_alive(trial))
    assert seqsmith.Run("s/trial-000").status == "stopped"


def test_a_lent_run_is_taken_over_through_a_launcher(tmp_path):
    take = "import pathlib, seqsmith.runs.owner as o\nwith o.owning(pathlib.Path()): print('taken')"
    launcher = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"]
    with ExitStack() as held, held.enter_context(owning(tmp_path)).lent(held.close):
        assert subprocess.check_output([*launcher, sys.executable, "-c", take], text=True) == "taken\n"


def test_a_tracker_sends_while_the_run_goes_on(toy_file):
    run = train(toy_file, steps=10**6, eval_every=10**6, track="tensorboard", detach=True)
    wait_for(lambda: any(b"train/loss" in file.read_bytes() for file in run.path.glob("tensorboard/*")))
    assert run.status == "running"
    run.stop()


def test_speeds_do_not_come_from_a_clock_that_ticks_more_slowly_than_a_step(toy_file, monkeypatch):
    """Before Python 3.13, time.monotonic on Windows moves every 16 ms."""
    monkeypatch.setattr("time.monotonic", lambda: 1000.0)
    (event,) = (each for each in train(toy_file, steps=3).events if each["event"] == "train")
    assert event["tokens_per_second"] > 0


def test_a_reader_that_leaves_early_is_no_error():
    write_tsv(Path("many.tsv"), reversals(20_000))
    with started(command("pairs", "many.tsv"), stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith("{")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 0)


def test_a_hyphen_is_standard_input(toy_file):
    pairs = toy_file.read_text(encoding="utf-8")
    assert run_process("train", "-", "--steps=2", *SMALL_FLAGS, "--out=run", "-m", "-", input=pairs).returncode == 0
    assert seqsmith.Run("run").memo == "-"
    assert run_process("predict", "run", "-", input="abc\n").stdout.count("\n") == 1
    assert run_process("evaluate", "run", "-", input=pairs).returncode == 0
    Path("gold.txt").write_text("abc\n")
    assert run_process("score", "-", "gold.txt", input="abc\n").returncode == 0


def test_a_scripts_log_is_utf8_whatever_the_code_page(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp949")
    Path("mine.py").write_text("print('한국어 ɕʰ')", encoding="utf-8")
    assert seqsmith.run_script("mine.py", quiet=True).log == "한국어 ɕʰ\n"


def test_a_hint_can_be_pasted_into_the_systems_shell(korean_file):
    said = run_process("train", korean_file, *ENDLESS, "--out=Kim's 첫 실험 (1) & 2", "--detach").stderr
    result = in_shell(re.search("`(seqsmith stop .*)`", said)[1])
    assert (result.returncode, "Kim's 첫 실험 (1) & 2 has stopped" in result.stderr) == (0, True), result.stderr


@pytest.mark.parametrize(
    ("windows", "expected"),
    [
        (False, ["echo 'a b' | go", r"printf '%s\t%s\n' a 'V;PST' | go", r"'runs\한글'", "'a b'", "Ctrl-D"]),
        (
            True,
            ["go   (then type a b)", "go   (then type a, a tab, and V;PST)", r"runs\한글", '"a b"', "Ctrl-Z and Enter"],
        ),
    ],
)
def test_hints_are_written_for_the_system(windows, expected, monkeypatch):
    monkeypatch.setattr(hints, "_WINDOWS", windows)
    inputs = [hints.given_input("go", cells) for cells in (["a b"], ["a", "V;PST"])]
    assert [*inputs, hints.quoted(r"runs\한글"), hints.quoted("a b"), hints.end_of_input()] == expected


@needs_console
def test_a_console_shows_a_detached_runs_plan(korean_file):
    status, screen = in_console([SCRIPT, "train", korean_file, *ENDLESS, "--out=첫 실험", "--detach"])
    assert (status, seqsmith.Run("첫 실험").status) == (0, "running"), screen
    assert [part for part in ("Plan", "jamo → word", 'seqsmith stop "첫 실험"') if part not in screen] == [], screen


@needs_console
def test_what_a_detached_run_starts_has_a_console_but_no_window():
    Path("mine.py").write_text(
        "from ctypes import windll\nk = windll.kernel32\nprint(k.GetConsoleCP() > 0, k.GetConsoleWindow())"
    )
    assert seqsmith.run_script("mine.py", detach=True).wait().log == "True 0\n"


@needs_console
def test_ctrl_c_in_a_console_saves_and_spares_the_tracker(korean_file):
    arguments = ["train", korean_file, *ENDLESS, "--out=첫 실험", "--track=tensorboard"]
    status, screen = in_console([SCRIPT, *arguments], ("tokens/s", CTRL_C))
    assert (status, 'To go on: seqsmith resume "첫 실험"' in screen, "Traceback" in screen) == (130, True, False), (
        screen
    )
    (events,) = Path("첫 실험/tensorboard").iterdir()
    assert checkpoints("첫 실험")[-1].name.encode() in events.read_bytes()


@needs_console
def test_hangul_typed_or_piped_in_a_console_reaches_the_model():
    pairs = [(source.translate(HANGUL), "첫째" if source[0] == "a" else "다른") for source, _ in reversals(300)]
    run = train(pairs, steps=150, target_units="word")
    assert seqsmith.load(run).predict(["가나다", "나가다"]) == ["첫째", "다른"]
    turns = ("Ctrl-Z and Enter ends", "가나다\r"), ("첫째", "나가다\r"), ("다른", "\x1a\r")
    assert in_console([SCRIPT, "predict", run], *turns)[0] == 0
    Path("piped.bat").write_bytes(f'@echo 가나다| "{SCRIPT}" predict "{run}"'.encode("cp949"))
    status, screen = in_console(["cmd", "/c", "piped.bat"])
    assert (status, screen.endswith("첫째")) == (0, True), screen
