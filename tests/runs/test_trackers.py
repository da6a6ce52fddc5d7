"""Real MLflow, on SQLite and as a server, and real TensorBoard files."""

import os
import shutil
import socket
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from processes import started, wait_for, wait_until
from toy import train, validations

import seqsmith


@pytest.fixture(autouse=True)
def _own_mlflow(monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")


def records(address):
    from mlflow import MlflowClient

    client = MlflowClient(address)
    experiment = client.get_experiment_by_name("seqsmith")
    found = client.search_runs([experiment.experiment_id]) if experiment else []
    return client, {record.info.run_name: record for record in found}


def curve(client, record, name):
    return sorted((point.step, point.value) for point in client.get_metric_history(record.info.run_id, name))


@pytest.mark.slow
def test_t5_an_added_token_a_search_early_stopping_mlflow_and_unrelated_intervals_together(tiny, monkeypatch):
    pairs = [(f"#@이름# {word} {other}", "#@이름# bad") for word in "abcdefgh" for other in "abcdefgh"]
    settings = {"steps": 5000, "patience": 2, "eval_every": 7, "save_every": 5, "metric": "chrf", "beam": 1}
    run = seqsmith.search(
        pairs[8:],
        valid=[(source, "#@이름# a") for source, _ in pairs[:8]],
        model=tiny("t5"),
        add_tokens="#@이름#",
        trials=2,
        devices=2,
        space="lr=0.01..0.03",
        track="mlflow",
        device="cpu",
        out="study",
        quiet=True,
        **settings,
    )
    assert [trial["state"] for trial in run.search["trials"]] == ["COMPLETE", "COMPLETE"]
    client, found = records(f"sqlite:///{Path('home/mlflow.db').absolute()}")
    assert {name: record.info.status for name, record in found.items()} == dict.fromkeys(
        ["study", "study/trial-000", "study/trial-001"], "FINISHED"
    )
    for trial, row in zip(run.members, run.search["trials"], strict=True):
        record, scores = found[trial.name], [event for event in validations(trial) if event["step"]]
        assert trial.step < 5000
        assert row["value"] == max(event["chrf"] for event in scores)
        assert record.data.tags["mlflow.parentRunId"] == found["study"].info.run_id
        assert float(record.data.params["lr"]) == row["params"]["lr"]
        assert curve(client, record, "valid/chrf")[1:] == [(e["step"], e["chrf"]) for e in scores if not e["averaged"]]
    downloaded = client.download_artifacts(found["study"].info.run_id, "model", ".")
    assert "#@이름#" in seqsmith.load(downloaded).predict(pairs[0][0])
    assert seqsmith.load(downloaded).nbest(pairs[0][0], 1) == seqsmith.load(run).nbest(pairs[0][0], 1)
    import mlflow
    import pandas as pd

    monkeypatch.setenv("MLFLOW_TRACKING_URI", client.tracking_uri)
    logged, sources = mlflow.pyfunc.load_model(f"runs:/{found['study'].info.run_id}/model"), [pairs[0][0], "b"]
    expected = seqsmith.load(run).predict(sources)
    assert logged.predict(sources) == logged.predict(pd.DataFrame({"source": sources})) == expected


@contextmanager
def mlflow_server(port):
    """MLflow's own application, without the workers and job runners that `mlflow server` starts beside it."""
    stores = {"_MLFLOW_SERVER_FILE_STORE": f"sqlite:///{Path('server.db').absolute()}"}
    stores["_MLFLOW_SERVER_ARTIFACT_ROOT"] = Path("artifacts").absolute().as_uri()
    arguments = [
        sys.executable,
        "-m",
        "uvicorn",
        "mlflow.server.fastapi_app:app",
        f"--port={port}",
        "--log-level=error",
    ]
    with started(arguments, env=os.environ | stores) as server:

        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        wait_until(listens, server)
        yield


@pytest.mark.slow
def test_a_server_killed_in_mid_run_stops_nothing_and_a_resume_continues_its_record(cli, toy_file, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://someone:hunter2@127.0.0.1:{port}")
    with mlflow_server(port):
        run = train(toy_file, steps=10**6, eval_every=10**6, track="mlflow", out="run", memo="m" * 9000, detach=True)
        wait_for(
            lambda: any("train/loss" in each.data.metrics for each in records(f"http://127.0.0.1:{port}")[1].values()),
            0.5,
        )
    wait_for(lambda: "mlflow is behind" in run.log)
    step = run.step
    wait_for(lambda: run.step > step)
    run.stop()
    assert (run.status, "hunter2" in run.log) == ("stopped", False)

    address = f"sqlite:///{Path('server.db').absolute()}"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    assert "is behind" not in cli("resume", "run", f"--steps={run.step + 60}").err
    client, found = records(address)
    (record,) = client.search_runs([found["run"].info.experiment_id])
    assert curve(client, record, "train/loss") == [(e["step"], e["loss"]) for e in run.events if e["event"] == "train"]
    assert (record.info.status, record.data.tags["now.steps"]) == ("FINISHED", str(run.step))


def test_tensorboard_has_one_curve_across_a_resume(trained):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    shutil.copytree(trained, "run")
    seqsmith.resume("run", track="tensorboard", quiet=True)
    run = seqsmith.resume("run", track="tensorboard", steps=410, quiet=True)
    events = EventAccumulator("run/tensorboard").Reload()
    expected = [event for event in run.events if event["event"] == "train"]
    assert [point.step for point in events.Scalars("train/loss")] == [event["step"] for event in expected]
    assert events.Scalars("train/loss")[-1].value == pytest.approx(expected[-1]["loss"])
    assert b"width: 64" in events.Tensors("settings")[0].tensor_proto.string_val[0]
