import errno
import json
import os
import shutil
import subprocess
import threading
import time
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from processes import ended, limited, training, wait_for_step
from safetensors.torch import load
from systems import WINDOWS, needs_linux, needs_posix
from torch.testing import assert_close
from toy import SMALL, SMALL_FLAGS, checkpoints, record, reversals, run_process, train, weights

import seqsmith
from seqsmith.models.transformer.model import Transformer
from seqsmith.runs import drives, owner
from seqsmith.runs.held_files import move
from seqsmith.training.update import Updater


def limit_memory(method, most_tokens, monkeypatch):
    """Over the limit, the real allocator is asked for more than any machine has."""
    real = getattr(Transformer, method)

    def within_limit(self, rows, *others):
        if len(getattr(rows, "sources", rows).ids) > most_tokens(self):
            torch.empty(2**60, dtype=torch.uint8)
        return real(self, rows, *others)

    monkeypatch.setattr(Transformer, method, within_limit)


def test_out_of_memory_in_mid_run_splits_the_batch_and_gives_the_same_update(toy_file, monkeypatch, capsys):
    settings = SMALL | {"steps": 6, "dropout": 0, "optimizer": "adamw", "batch_tokens": 256, "metric": "loss"}
    whole = seqsmith.train(toy_file, out="whole", **settings)
    limit_memory("forward", lambda _: 70 if Path("run/metrics.jsonl").exists() else 10**6, monkeypatch)
    run = seqsmith.train(toy_file, out="run", **settings)
    assert "Memory ran out, so each update is now computed in parts of" in capsys.readouterr().err
    ours, theirs = ({name: each for name, each in load(weights(one)).items() if each.ndim == 2} for one in (run, whole))
    assert_close(ours, theirs, atol=1e-5, rtol=1e-4)


def test_a_row_that_does_not_fit_is_recomputed_and_only_then_refused(cli, toy_file, monkeypatch):
    limit_memory("forward", lambda network: 7 if network._recomputing else 6, monkeypatch)
    assert train(toy_file, steps=1).settings["activation_checkpointing"]
    limit_memory("forward", lambda _: 6, monkeypatch)
    assert cli("train", toy_file, *SMALL_FLAGS).is_refusal("single row of 7 tokens", "--max-row-tokens")


def test_decoding_splits_its_batch_too(trained, monkeypatch):
    model, words = seqsmith.load(trained), [word for word, _ in reversals(30)]
    expected = model.predict(words)
    limit_memory("start_decoding", lambda _: 20, monkeypatch)
    assert model.predict(words) == expected


def spoil_losses(is_spoiled, monkeypatch):
    """The loss is NaN, and its gradient fine, in the calls that `is_spoiled(number, updater)` picks."""
    real, calls = Updater.accumulate, []

    def spoiled(self, *arguments):
        sums = real(self, *arguments)
        if not Path("run/metrics.jsonl").exists():
            return sums
        calls.append(None)
        return sums * torch.nan if is_spoiled(len(calls), self) else sums

    monkeypatch.setattr(Updater, "accumulate", spoiled)


def test_a_few_bad_steps_are_skipped_and_counted_quietly(cli, toy_file, monkeypatch):
    spoil_losses(lambda number, _: number in (3, 4, 9), monkeypatch)
    result = cli("train", toy_file, "--steps=20", "--out=run", *SMALL_FLAGS)
    (event,) = (event for event in seqsmith.Run("run").events if event["event"] == "train")
    assert (event["skipped_steps"], event["loss"] > 0) == (3, True)
    assert "note: " not in result.err


def test_a_streak_in_half_precision_rolls_back_and_goes_on_in_fp32(cli, toy_file, monkeypatch):
    spoil_losses(lambda number, updater: number > 25 and updater.hardware.precision == "fp16", monkeypatch)
    result = cli("train", toy_file, "--steps=50", "--save-every=10", "--out=run", *SMALL_FLAGS[:-1], "--precision=fp16")
    assert "From step 26 the loss or gradient was not finite. Going back to step-000020, in fp32." in result.err
    assert (seqsmith.Run("run").status, record("run")["recovery"]["settings"]) == ("finished", {"precision": "fp32"})


@pytest.mark.parametrize("steps", [5, 60])
def test_a_rate_that_really_diverges_is_lowered(cli, toy_file, steps):
    result = cli("train", toy_file, f"--steps={steps}", "--lr=1e30", "--save-every=1", "--out=run", *SMALL_FLAGS)
    assert "Going back to the start, with the rate lowered to 0.01" in result.err
    assert seqsmith.Run("run").best["loss"] < seqsmith.Run("run").events[0]["loss"]


def test_ruined_weights_never_push_out_the_last_good_checkpoint(cli, toy_file, monkeypatch):
    def ruin(number, updater):
        if number == 12:
            monkeypatch.setattr(
                updater.optimizer, "step", lambda _: updater.network.embedding.weight.data.fill_(torch.nan)
            )

    spoil_losses(ruin, monkeypatch)
    result = cli("train", toy_file, "--steps=30", "--save-every=1", "--keep=1", "--out=run", *SMALL_FLAGS)
    assert "From step 13 the loss or gradient was not finite. Going back to step-000011" in result.err
    assert result.status == 0


def test_rolling_back_does_not_go_on_for_ever(cli, toy_file, monkeypatch):
    spoil_losses(lambda *_: True, monkeypatch)
    assert cli("train", toy_file, "--steps=50", "--out=run", *SMALL_FLAGS).is_refusal("diverged", "5 tries")
    assert seqsmith.Run("run").status == "failed"


def test_fp16_finds_its_loss_scale_without_alarm_and_learns(cli, monkeypatch):
    monkeypatch.setattr("seqsmith.training.update.LossScale.__init__.__defaults__", (2.0**30, 0))
    run = train([(word, word[0]) for word, _ in reversals(400)], steps=200, precision="fp16")
    state = json.loads((checkpoints(run)[-1].path / "training.json").read_bytes())
    assert state["loss_scale"]["value"] == 2.0 ** (30 - state["progress"]["skipped_steps"]) < 2.0**22
    assert "recovery" not in record(run)
    assert run.best["accuracy"] > 90


@needs_posix("limit on a file's size")
def test_a_real_write_failure_costs_no_checkpoint(cli, toy_file):
    train(toy_file, steps=10, keep=1, out="run")
    before, limit = weights("run"), len(weights("run")) + 1000
    result = run_process("resume", "run", "--steps=30", "--save-every=5", preexec_fn=limited(FSIZE=limit))
    assert (result.returncode, "Traceback" in result.stderr) == (2, False)
    assert "error: Cannot write to run: File too large." in result.stderr
    assert ([path.name for path in Path("run/checkpoints").iterdir()], weights("run")) == (["step-000010"], before)
    assert cli("resume", "run").status == 0
    assert seqsmith.Run("run").step == 30


@needs_posix("limit on a file's size")
def test_check_says_so_when_it_cannot_write_its_temporary_files(toy_file):
    result = run_process("check", toy_file, preexec_fn=limited(FSIZE=999))
    assert (result.returncode, "Traceback" in result.stderr) == (2, False)
    assert "File too large" in result.stderr


@needs_linux("tmpfs")
def test_a_disk_that_really_fills_up(cli, toy_file):
    Path("disk").mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", "disk"], capture_output=True, check=False
    ).returncode:
        pytest.skip("mounting a small filesystem needs root")
    try:
        train(toy_file, steps=10, keep=1, out="disk/run")
        Path("disk/filler").write_bytes(bytes(shutil.disk_usage("disk").free - 100_000))
        assert cli("resume", "disk/run", "--steps=30").is_refusal("No space left on device", "seqsmith resume disk/run")
        Path("disk/filler").unlink()
        assert "Going on from step 10" in cli("resume", "disk/run").err
    finally:
        subprocess.run(["umount", "--lazy", "disk"], check=True)


@needs_posix("way to rename a folder whose files are open")
def test_a_drive_that_vanishes_is_not_written_over_and_a_second_writer_is_refused(cli, toy_file):
    with training("train", toy_file, "--steps=100000", "--save-every=20", "--out=drive/run", *SMALL_FLAGS) as process:
        wait_for_step("drive/run", 20, process)
        assert seqsmith.Run("drive/run").status == "running"
        assert cli("resume", "drive/run").is_refusal(f"Process {process.pid} on")
        Path("drive").rename("away")
        status, said = ended(process)
    assert (status, "the folder has vanished" in said, "Traceback" in said) == (2, True, False)
    assert not Path("drive").exists()
    step = checkpoints("away/run")[-1].step
    assert seqsmith.resume("away/run", steps=step + 30, quiet=True).status == "finished"


@pytest.fixture
def no_locks(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(owner, "BEAT_SECONDS", 0.2)
    for name in ("filelock.FileLock._acquire" if WINDOWS else "fcntl.flock", "os.symlink", "os.link"):
        monkeypatch.setattr(name, refuse)


def test_a_lock_that_outlives_its_owner_for_a_moment_is_waited_for(tmp_path):
    lock = FileLock(tmp_path / owner.LOCK_FILE, thread_local=False)
    lock.acquire()
    threading.Timer(0.2, lock.release).start()
    with owner.owning(tmp_path):
        assert owner.live_owner(tmp_path).pid == os.getpid()


@pytest.mark.usefixtures("no_locks")
def test_a_drive_without_locks_or_links_still_has_one_writer(cli, toy_file):
    run = train(toy_file, steps=3, out="run")
    with owner.owning(run.path):
        assert cli("resume", "run", "--steps=6").is_refusal("is training run")
        shutil.copytree("run", "copy")
        assert seqsmith.resume("copy", steps=6, quiet=True).step == 6
    assert seqsmith.resume("run", steps=6, quiet=True).step == 6


@pytest.mark.usefixtures("no_locks")
def test_another_host_holds_a_run_only_while_its_heart_beats(cli, toy_file):
    train(toy_file, steps=3, out="run")
    done = threading.Event()

    def beat():
        while not done.wait(0.01):
            facts = {
                "host": "far-away",
                "pid": 7,
                "started": 0,
                "folder": "/run",
                "token": "x",
                "heartbeat": time.time(),
                "root": None,
            }
            Path("beat").write_text(json.dumps(facts))
            move(Path("beat"), Path("run/owner.json"))

    heart = threading.Thread(target=beat)
    heart.start()
    while not Path("run/owner.json").exists():
        time.sleep(0.01)
    refused = cli("resume", "run", "--steps=6")
    done.set()
    heart.join()
    assert refused.is_refusal("Process 7 on far-away")
    assert cli("resume", "run", "--steps=6").status == 0


def test_a_writer_that_was_taken_over_writes_no_more(cli, toy_file, monkeypatch):
    def take_over(number, _):
        if number == 3:
            Path("run/owner.json").write_text(
                json.dumps(json.loads(Path("run/owner.json").read_bytes()) | {"token": "new"})
            )

    spoil_losses(take_over, monkeypatch)
    assert cli("train", toy_file, "--steps=9", "--out=run", *SMALL_FLAGS).is_refusal("is training run")
    assert checkpoints("run") == []


def test_on_colab_only_a_mounted_drive_outlives_the_machine(toy_file, monkeypatch, tmp_path):
    def codes():
        return [each.code for each in seqsmith.check(toy_file, out="drive/MyDrive/run", quiet=True).findings]

    assert codes() == []
    monkeypatch.setenv("COLAB_RELEASE_TAG", "release")
    monkeypatch.setattr(drives, "COLAB_DISK", tmp_path)
    assert codes() == ["output-not-durable"]
    monkeypatch.setattr(os.path, "ismount", lambda path: path == tmp_path / "drive")
    assert codes() == []
    trashed = []
    monkeypatch.setattr(
        shutil, "rmtree", lambda path, **_: trashed.extend(file.stat().st_size for file in Path(path).glob("model.*"))
    )
    train(toy_file, steps=3, save_every=1, keep=1, out="drive/MyDrive/run")
    assert trashed == [0, 0]
