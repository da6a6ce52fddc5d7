import json
import os
import sys
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil
import pytest
from toy import SMALL, reversals, write_tsv

import seqsmith
from seqsmith.cli.app import run
from seqsmith.runs.owner import live_owner
from seqsmith.training.update import Updater

# Importing MLflow 3.13 closes every log handler, and absl's would take pytest's captured stream with it.
with suppress(ImportError):
    import absl.logging

    absl.logging.get_absl_handler().python_handler.stream = sys.__stderr__


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SEQSMITH_HOME", str(tmp_path / "home"))
    yield
    # A failed test must not leave a detached run training.
    for file in tmp_path.rglob("owner.json"):
        with suppress(psutil.Error):
            if (owner := live_owner(file.parent)) and owner.pid != os.getpid():
                psutil.Process(owner.pid).kill()


@pytest.fixture(autouse=True, scope="session")
def _own_home(tmp_path_factory):
    """For the fixtures that outlive a test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEQSMITH_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def records(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.split("\n")[:-1]]

    def is_refusal(self, *phrases):
        """Exit 2, with one message that holds these phrases."""
        errors = [line for line in self.err.splitlines() if line.startswith("error: ")]
        assert (self.status, len(errors), self.out) == (2, 1, ""), self.err
        assert [phrase for phrase in phrases if phrase not in errors[0]] == [], errors[0]
        return True


@pytest.fixture
def cli(capsys):
    """The command line, in this process."""

    def call(*arguments):
        capsys.readouterr()
        status = run(list(map(str, arguments)))
        return Result(status, *capsys.readouterr())

    return call


@pytest.fixture
def toy_file(tmp_path):
    return write_tsv(tmp_path / "toy.tsv", reversals(300))


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A run that has learned to reverse words. Its folder's parent holds train.tsv and valid.tsv."""
    folder, pairs = tmp_path_factory.mktemp("trained"), reversals(2100)
    train, valid = write_tsv(folder / "train.tsv", pairs[100:]), write_tsv(folder / "valid.tsv", pairs[:100])
    settings = SMALL | {"width": 64, "steps": 400, "batch_tokens": 384, "dropout": 0}
    return seqsmith.train(train, valid=valid, out=folder / "run", quiet=True, **settings)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Gives the folder of a tiny Hugging Face model, by its name in `tiny_models`."""
    import tiny_models

    root = tmp_path_factory.mktemp("models")
    return lambda name: tiny_models.save(name, root / name)


@pytest.fixture
def tenth_of_a_second_a_step(monkeypatch):
    """Time passes only while gradients are computed. Gives a list that holds the clock's seconds."""
    now, accumulate, real = [0.0], Updater.accumulate, time.perf_counter

    def slowly(*arguments):
        now[0] += 0.1
        return accumulate(*arguments)

    for clock in ("monotonic", "perf_counter"):
        monkeypatch.setattr(time, clock, lambda: now[0] + 1e-9 * real())
    monkeypatch.setattr(Updater, "accumulate", slowly)
    # No room for a copy, so no save runs beside the steps: on a busy machine it would seem to take seconds.
    monkeypatch.setattr("seqsmith.training.recording._MOST_MEMORY_FOR_A_COPY", 0)
    return now
