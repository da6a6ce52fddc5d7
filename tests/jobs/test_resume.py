import json
import os
import random
import shutil
import signal
import time
from pathlib import Path

import pytest
from processes import saved_step, training, wait_for_step, wait_until
from systems import needs_posix
from toy import SMALL_FLAGS, checkpoints, record, reversals, train, validations, weights, write_tsv

import seqsmith
from seqsmith.inference.predictor import Predictor
from seqsmith.runs.checkpoints import Checkpoints
from seqsmith.training.stepping import Stepper


def story(run):
    """The events, without what depends on the clock."""
    return [{key: value for key, value in event.items() if "second" not in key} for event in seqsmith.Run(run).events]


def stop_at(step, monkeypatch):
    """SIGTERM arrives during this step, once."""
    real = Stepper.step

    def signalled(self, stop_signal, *others):
        if self._state.progress.step == step - 1:
            monkeypatch.setattr(Stepper, "step", real)
            stop_signal = signal.SIGTERM
        return real(self, stop_signal, *others)

    monkeypatch.setattr(Stepper, "step", signalled)
    return pytest.raises(SystemExit, match="143")


@pytest.mark.parametrize("model", ["ours", "t5"])
@pytest.mark.slow
def test_kills_at_random_moments_change_nothing(model, cli, toy_file, tiny):
    flags = SMALL_FLAGS if model == "ours" else ["--model", tiny(model), "--device=cpu", "--beam=1"]
    arguments = ["train", toy_file, "--steps=120", "--dropout=0.1", "--save-every=3", "--eval-every=25", *flags]
    assert cli(*arguments, "--out=whole").status == 0
    generator = random.Random(0)
    for kill, step in enumerate([0, *sorted(generator.sample(range(5, 80), 2))]):
        with training(*arguments, "--out=killed") as process:
            wait_for_step("killed", step, process)
            if kill == 1:
                wait_until(lambda: any(Path("killed/checkpoints").glob("*.partial")), process)
            else:
                time.sleep(generator.random() / 20 * kill)
            process.kill()
        assert seqsmith.Run("killed").status == "lost"
    assert cli("resume", "killed").status == 0
    assert (weights("killed"), weights("killed", "best")) == (weights("whole"), weights("whole", "best"))
    assert story("killed") == story("whole")
    assert not any(Path("killed/checkpoints").glob("*.*"))


@needs_posix("signals for one process; test_systems.py presses Ctrl-C in its console")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGUSR1"])
def test_a_signal_saves_and_exits(name, toy_file):
    number = getattr(signal, name)
    with training("train", toy_file, "--steps=100000", "--out=run", *SMALL_FLAGS) as process:
        next(line for line in process.stderr if line.startswith("train"))
        process.send_signal(number)
        said = process.stderr.read()
        assert process.wait() == 128 + number
    assert "To go on: seqsmith resume run" in said
    assert "Traceback" not in said
    assert seqsmith.Run("run").status == "stopped"
    assert checkpoints("run")[-1].step >= 50


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_patience_decay_and_loss_scale_carry_over_a_stop_at_any_stage(precision, monkeypatch):
    pairs = reversals(60)
    unlearnable = [(source, target) for (source, _), (_, target) in zip(pairs[:20], pairs[20:40], strict=True)]
    settings = {"valid": unlearnable, "metric": "loss", "eval_every": 10, "patience": 2, "warmup": 5, "batch_size": 7}
    whole = train(pairs[40:], out="whole", precision=precision, **settings)
    (plateau,) = (event["step"] for event in whole.events if event["event"] == "plateau")
    for step in (plateau - 10, plateau - 3, plateau + 2, whole.step):
        with stop_at(step, monkeypatch):
            train(pairs[40:], out="stopped", precision=precision, **settings)
    seqsmith.resume("stopped", quiet=True)
    assert (weights("stopped"), story("stopped")) == (weights(whole), story(whole))


def test_a_stop_is_heard_within_a_validation_which_is_then_done_again(toy_file, monkeypatch):
    whole, real, calls = train(toy_file, steps=20, eval_every=10, out="whole"), Predictor.score_targets, []

    def signalled(self, pairs):
        calls.append(len(pairs))
        if calls.count(24) == 1:
            signal.raise_signal(signal.SIGTERM)
        return real(self, pairs)

    monkeypatch.setattr(Predictor, "score_targets", signalled)
    with pytest.raises(SystemExit):
        train(toy_file, steps=20, eval_every=10, out="run")
    assert (saved_step("run"), len(validations(seqsmith.Run("run")))) == (10, 1)
    assert story(seqsmith.resume("run", quiet=True)) == story(whole)


def test_a_budget_raised_before_the_decay_gives_the_longer_run_exactly(toy_file, monkeypatch):
    settings = {"warmup": 3, "eval_every": 50, "dropout": 0.1, "weight_decay": 0.1, "batch_tokens": 256}
    with stop_at(10, monkeypatch):
        train(toy_file, steps=40, out="run", **settings)
    assert weights(seqsmith.resume("run", steps=80, quiet=True)) == weights(train(toy_file, steps=80, **settings))


def test_a_new_budget_extends_a_finished_run(cli, toy_file):
    first = train(toy_file, steps=30, out="run", keep="all").best["loss"]
    assert "already finished" in cli("resume", "run").err
    assert cli("resume", "run", "--steps=20").is_refusal("already trained for 30 steps", "larger")
    assert cli("resume", "run", "--epochs=20").status == 0
    run = seqsmith.Run("run")
    rates = [event["lr"] for event in run.events if event["event"] == "train"]
    assert (run.status, checkpoints(run)[-1].epoch, run.settings["steps"]) == ("finished", 20, None)
    assert rates[0] < rates[1] > rates[-1]
    assert run.best["loss"] < first
    assert train(toy_file, steps=200, out="run").step == 200


def test_the_first_command_typed_again_does_not_undo_an_extension(toy_file):
    train(toy_file, steps=3, out="run")
    seqsmith.resume("run", steps=6, quiet=True)
    assert train(toy_file, steps=3, out="run").settings["steps"] == 6


@pytest.mark.usefixtures("tenth_of_a_second_a_step")
def test_time_is_summed_over_resumes(cli, toy_file, monkeypatch):
    with stop_at(120, monkeypatch):
        train(toy_file, time="20s", out="run")
    run = seqsmith.resume("run", quiet=True)
    assert 175 < run.step < 200
    assert run.events[-1]["seconds"] == pytest.approx(run.step / 10, abs=0.5)
    assert cli("resume", "run", "--time=10s").is_refusal("uses up this budget")


@pytest.mark.usefixtures("tenth_of_a_second_a_step")
def test_long_epochs_get_interim_checkpoints_that_do_not_pile_up(toy_file, monkeypatch):
    monkeypatch.setattr("seqsmith.training.loop._LONGEST_UNSAVED", 0.95)
    seen, prune = set(), Checkpoints.prune
    monkeypatch.setattr(
        Checkpoints,
        "prune",
        lambda self, *a, **k: (seen.update(each.step for each in self.all()), prune(self, *a, **k)),
    )
    run = train(toy_file, epochs=2, batch_size=8, save_every="1epoch", keep="all", eval_every=1000)
    assert {10, 20, 30} < seen
    assert [checkpoint.epoch for checkpoint in checkpoints(run)] == [1, 2]


def test_other_changes_are_refused_by_name(cli, toy_file):
    train(toy_file, steps=3, out="run", lr=0.01)
    with pytest.raises(seqsmith.UserError, match="lr= cannot change"):
        seqsmith.resume("run", lr=0.1)
    assert cli("resume", "run@best").is_refusal("--model run@best")
    config = Path("run/config.yaml")
    config.write_text(config.read_text().replace("lr: 0.01", "lr: 0.5"))
    assert cli("resume", "run", "--steps=9").is_refusal("was edited", "--lr was 0.01, now 0.5")


@pytest.mark.parametrize("spoiled", ["model.safetensors", "training.safetensors", "manifest.json"])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(spoiled, cli, toy_file, monkeypatch):
    whole = train(toy_file, steps=40, save_every=10, out="whole")
    with stop_at(25, monkeypatch):
        train(toy_file, steps=40, save_every=10, out="run")
    file = Path("run/checkpoints/step-000025", spoiled)
    file.write_bytes(file.read_bytes()[:-9] + b"scratched")
    assert "step-000025 is damaged, and is set aside. Training goes on from step-000020" in cli("resume", "run").err
    assert (weights("run"), story("run")) == (weights(whole), story(whole))


def test_a_crash_between_the_two_renames_of_a_replacement_loses_nothing(toy_file, monkeypatch):
    with stop_at(7, monkeypatch):
        train(toy_file, steps=9, out="run")
    Path("run/checkpoints/step-000007").rename("run/checkpoints/step-000007.replaced")
    assert [each.step for each in checkpoints(seqsmith.resume("run", quiet=True))] == [7, 9]


def test_predict_falls_back_from_a_damaged_best(cli, toy_file):
    run = train(toy_file, steps=20, eval_every=10, metric="loss")
    (checkpoints(run)[-1].path / "model.safetensors").write_bytes(b"")
    result = cli("predict", run, write_tsv(Path("in"), [("abc",)]))
    assert (result.status, "so step-000010 is used" in result.err) == (0, True)


def test_a_run_copied_from_a_gpu_machine_goes_on_and_predicts(cli, toy_file, monkeypatch):
    with stop_at(5, monkeypatch):
        train(toy_file, steps=10, out="there", batch_tokens=300)
    toy_file.unlink()
    shutil.move("there", "here")
    gpu = {"device": "cuda:7", "name": "Some GPU", "precision": "bf16"}
    Path("here/run.json").write_text(json.dumps(record("here") | {"hardware": gpu, "status": "running"}))
    owner = {"host": "far-away", "pid": os.getpid(), "started": 0, "folder": "/there", "token": "x", "heartbeat": 0}
    Path("here/owner.json").write_text(json.dumps(owner))
    config = Path("here/config.yaml")
    edits = {
        "device: cpu": "device: cuda:7",
        "precision: fp32": "precision: bf16",
        "devices: null": "devices: 8",
        "micro_batch_tokens: 2048": "micro_batch_tokens: 16384",
    }
    for old, new in edits.items():
        assert old in config.read_text()
        config.write_text(config.read_text().replace(old, new))
    assert seqsmith.Run("here").status == "lost"
    assert isinstance(seqsmith.load("here").predict("abc"), str)
    assert "The run was on Some GPU" in cli("resume", "here").err
    run = seqsmith.Run("here")
    assert (run.step, run.settings["batch_tokens"], run.settings["devices"]) == (10, 300, None)
    assert run.settings["device"] != "cuda:7"
