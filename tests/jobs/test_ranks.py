"""Several real processes, over gloo on the loopback interface."""

import os
import signal
import socket
import sys
from pathlib import Path

import psutil
import pytest
from processes import ended, started, training, wait_for_step
from safetensors.torch import load
from systems import SCRIPT
from torch.testing import assert_close
from toy import SMALL_FLAGS, reversals, run_process, validations, weights, write_tsv

import seqsmith

TWO_LOCAL_RANKS = ["--nnodes=1", "--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
ENVIRONMENT = {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0", "OMP_NUM_THREADS": "1"}

pytestmark = pytest.mark.slow


@pytest.fixture
def arguments(toy_file):
    # An odd number of validation rows, and a last batch of one row, which leaves a rank with nothing.
    valid = write_tsv(Path("valid.tsv"), [(source + "a", "A " + target) for source, target in reversals(7)])
    return [
        "train",
        toy_file,
        "--valid",
        valid,
        "--dropout=0",
        "--join-rows=0.5",
        "--batch-size=23",
        "--lr=0.005",
        "--warmup=3",
        *SMALL_FLAGS,
    ]


def torchrun(options, arguments, program=(SCRIPT,)):
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--local-addr=127.0.0.1",
        *options,
        "--no-python",
        *program,
    ]
    return started(list(map(str, [*launcher, *arguments])), env=os.environ | ENVIRONMENT)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def assert_same_to_rounding(first, second):
    # Biases that no output depends on get nothing but rounding for a gradient, and Adam magnifies that.
    matrices = [{name: each for name, each in load(weights(run)).items() if each.ndim == 2} for run in (first, second)]
    assert_close(*matrices, atol=5e-4, rtol=0)
    ours, theirs = (validations(seqsmith.Run(run))[-1] for run in (first, second))
    assert ours["examples"] == theirs["examples"] == 7
    assert (ours["loss"], ours["ser"]) == pytest.approx((theirs["loss"], theirs["ser"]), abs=1e-3)


def rank_process(launcher, rank):
    return next(child for child in psutil.Process(launcher.pid).children() if child.environ().get("RANK") == str(rank))


def test_two_devices_and_two_nodes_match_one_process(cli, arguments):
    arguments.append("--steps=16")
    assert cli(*arguments, "--out=one").status == 0
    result = run_process(*arguments, "--out=two", "--devices=2")
    assert (result.returncode, result.stdout.count("\n"), result.stderr.count("Finished")) == (0, 1, 1), result.stderr
    assert "2 ranks" in result.stderr
    assert_same_to_rounding("two", "one")

    nodes = ["--nnodes=2", "--nproc-per-node=1", "--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    with (
        torchrun([*nodes, "--node-rank=0"], [*arguments, "--out=nodes"]) as first,
        torchrun([*nodes, "--node-rank=1"], [*arguments, "--out=nodes"]) as second,
    ):
        results = ended(first), ended(second)
    assert [status for status, _ in results] == [0, 0], results
    assert_same_to_rounding("nodes", "one")


def test_two_devices_draw_the_same_weighted_rows_as_one(cli, arguments):
    arguments += ["--steps=16", "--mix", write_tsv(Path("more.tsv"), reversals(40, seed=3)), "--weights=1,2"]
    assert (cli(*arguments, "--out=one").status, run_process(*arguments, "--out=two", "--devices=2").returncode) == (
        0,
        0,
    )
    assert_same_to_rounding("two", "one")


def test_a_hugging_face_model_with_lora_trains_on_two_ranks_as_on_one(toy_file, tiny):
    settings = {
        "model": tiny("gpt2"),
        "lora": 2,
        "add_tokens": "ab",
        "dropout": 0,
        "steps": 6,
        "device": "cpu",
        "quiet": True,
    }
    one, two = (
        seqsmith.train(toy_file, out=f"on-{count}", devices=count, metric="loss", **settings) for count in (1, 2)
    )
    assert_close(load(weights(two)), load(weights(one)), atol=1e-4, rtol=0)


@pytest.mark.parametrize("signalled", ["the launcher", "one rank"])
def test_a_stop_saves_and_the_run_goes_on_with_another_number_of_ranks(cli, arguments, signalled):
    with training(*arguments, "--steps=100000", "--save-every=4", "--out=run", "--devices=2") as process:
        wait_for_step("run", 4, process)
        ranks = psutil.Process(process.pid).children()
        (process if signalled == "the launcher" else rank_process(process, 1)).send_signal(signal.SIGTERM)
        status, said = ended(process)
    assert (status, said.count("Stopped and saved"), "Traceback" in said) == (143, 1, False), said
    assert not any(each.is_running() for each in ranks)
    step = seqsmith.Run("run").step
    result = cli("resume", "run", "--devices=1", f"--steps={step + 5}")
    assert f"Going on from step {step}" in result.err
    assert seqsmith.Run("run").step == step + 5


@pytest.mark.parametrize(
    ("fate", "phrase"), [("SIGKILL", "Rank 1 was killed by SIGKILL"), ("SIGSTOP", "did not answer")]
)
def test_a_rank_that_dies_or_hangs_ends_the_job_with_one_message(arguments, fate, phrase):
    with training(
        *arguments, "--steps=100000", "--save-every=4", "--out=run", "--devices=2", "--rank-timeout=15s"
    ) as process:
        wait_for_step("run", 4, process)
        victim = rank_process(process, 1)
        victim.send_signal(signal.Signals[fate])
        if fate == "SIGSTOP":
            psutil.wait_procs([rank_process(process, 0)], timeout=120)
            victim.resume()
        status, said = ended(process)
    assert (status, said.count("error: "), phrase in said, "Traceback" in said) == (2, 1, True, False), said


def test_ranks_whose_launcher_is_killed_save_and_leave(arguments):
    with training(*arguments, "--steps=100000", "--save-every=4", "--out=run", "--devices=2") as process:
        wait_for_step("run", 4, process)
        process.kill()
        assert "Stopped and saved" in ended(process)[1]


ONE_BAD_RANK = """
import os, runpy, torch
from seqsmith.models.transformer.model import Transformer
real, calls = Transformer.forward, []
def faulty(self, batch, smoothing):
    calls.append(None)
    if len(calls) == 3:
        torch.empty(2**60, dtype=torch.uint8)
    loss = real(self, batch, smoothing)
    return loss._replace(objective=loss.objective + torch.nan) if len(calls) == 8 else loss
if os.environ["RANK"] == "1":
    Transformer.forward = faulty
runpy.run_module("seqsmith", run_name="__main__")
"""


def test_out_of_memory_and_a_nan_on_one_rank_keep_the_ranks_in_step(arguments):
    with torchrun(
        TWO_LOCAL_RANKS, [*arguments, "--steps=12", "--out=run"], [sys.executable, "-c", ONE_BAD_RANK]
    ) as launcher:
        status, said = ended(launcher)
    assert status == 0, said
    assert [event["skipped_steps"] for event in seqsmith.Run("run").events if event["event"] == "train"] == [1]


def test_torchrun_restarts_go_on_from_the_checkpoint(arguments):
    options = [*TWO_LOCAL_RANKS, "--max-restarts=1"]
    with torchrun(options, [*arguments, "--steps=150", "--save-every=4", "--out=run"]) as launcher:
        wait_for_step("run", 4, launcher)
        rank_process(launcher, 0).kill()
        status, said = ended(launcher)
    assert (status, "Going on from step" in said) == (0, True), said
    assert (seqsmith.Run("run").status, seqsmith.Run("run").step) == ("finished", 150)
