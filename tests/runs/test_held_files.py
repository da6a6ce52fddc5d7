"""Files that someone holds open. Windows's rule for them is real there, and imitated on Linux."""

import errno
import gc
import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from toy import SMALL_FLAGS, checkpoints, train

import seqsmith
from seqsmith.models.transformer.model import Transformer
from seqsmith.runs import held_files
from seqsmith.runs.folder import RunFolder
from seqsmith.training.update import Updater

pytestmark = pytest.mark.skipif(sys.platform == "darwin", reason="the imitation needs Linux's list of mapped files")


@pytest.fixture(autouse=True)
def _windows_rule(monkeypatch):
    """What is open or mapped cannot be replaced or deleted, nor its folder renamed."""

    def guarded(operation):
        def call(*paths, **options):
            folder = f"/proc/self/fd/{options['dir_fd']}" if options.get("dir_fd") else ""
            mapped = re.findall(" (/.*)", Path("/proc/self/maps").read_text())
            held = {f"{file}/" for file in (*mapped, *(each.path for each in psutil.Process().open_files()))}
            for path in paths:
                place = f"{Path(folder, path).resolve()}/"
                if any(file.startswith(place) for file in held):
                    raise PermissionError(errno.EACCES, "Access is denied", os.fspath(path))
            return operation(*paths, **options)

        return call

    if sys.platform == "linux":
        for name in ("replace", "rename", "unlink"):
            monkeypatch.setattr(os, name, guarded(getattr(os, name)))


@pytest.fixture
def while_waiting(monkeypatch):
    """Sets what happens in place of each pause."""
    return lambda action: monkeypatch.setattr(held_files, "time", SimpleNamespace(sleep=lambda _: action()))


@pytest.fixture
def hold(monkeypatch):
    """Opens a file as soon as a step of training finds it there. Gives the list that it will be in."""
    opened, accumulate = [], Updater.accumulate

    def start(file):
        def holding(*arguments):
            if not opened and Path(file).exists():
                opened.append(Path(file).open("rb"))  # noqa: SIM115
            return accumulate(*arguments)

        monkeypatch.setattr(Updater, "accumulate", holding)
        return opened

    yield start
    for file in opened:
        file.close()


@pytest.mark.parametrize("name", ["run.json", "owner.json"])
def test_a_reader_of_a_runs_file_is_waited_for(name, toy_file, hold, while_waiting):
    opened = hold(f"run/{name}")
    while_waiting(lambda: opened[0].close())
    run = train(toy_file, steps=3, save_every=1, out="run")
    assert (run.status, opened[0].closed, Path("run/owner.json").exists()) == ("finished", True, False)


def test_a_file_that_is_never_let_go_gets_the_right_advice(cli, toy_file, hold, monkeypatch):
    opened = hold("run/run.json")
    monkeypatch.setattr(held_files, "_LONG_SECONDS", 0.1)
    result = cli("train", toy_file, "--steps=3", "--out=run", *SMALL_FLAGS)
    assert result.is_refusal("close any program that holds its files open", "seqsmith resume run")
    opened[0].close()
    assert seqsmith.resume("run", quiet=True).status == "finished"


def test_a_checkpoint_that_is_being_read_is_pruned_later(toy_file, hold, while_waiting):
    opened = hold("run/checkpoints/step-000001/model.safetensors")
    while_waiting(lambda: None)
    assert train(toy_file, steps=6, save_every=1, keep=1, out="run").status == "finished"
    opened[0].close()
    seqsmith.resume("run", steps=7, quiet=True)
    assert not list(Path("run/checkpoints").glob("step-000001*"))


def test_a_record_that_is_being_replaced_is_not_taken_for_damaged(trained, monkeypatch):
    read, denials = Path.read_bytes, [PermissionError(errno.EACCES, "Access is denied")] * 2

    def read_unless_denied(file):
        if denials:
            raise denials.pop()
        return read(file)

    monkeypatch.setattr(Path, "read_bytes", read_unless_denied)
    assert (RunFolder(trained.path).status(), denials) == ("finished", [])


def test_a_failed_check_is_one_message_though_its_corpus_is_still_mapped(cli, toy_file, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(Path.cwd()))
    monkeypatch.setattr(Transformer, "forward", lambda *_: 1 / 0)
    assert cli("train", toy_file, *SMALL_FLAGS).is_refusal("a training step", "division by zero")


def test_our_own_maps_are_in_the_way_of_nothing(toy_file):
    gc.disable()  # so that what only a collection would close stays open
    try:
        run = train(toy_file, steps=2, save_every=1, keep=1, out="run")
        seqsmith.resume(run, steps=6, quiet=True)
        assert len(list(Path("run/checkpoints").iterdir())) == len(checkpoints(run)) <= 2
        model = seqsmith.load(run)
        for form in ("huggingface", "ctranslate2"):
            seqsmith.export(run, to=form, out=form)
        run.remove()
    finally:
        gc.enable()
    assert (sorted(map(str, Path().iterdir())), type(model.predict("abc"))) == (
        ["ctranslate2", "home", "huggingface", "toy.tsv"],
        str,
    )
