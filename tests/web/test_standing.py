"""Every run that did not finish says why, and what to type next, on its page and in the terminal."""

import json
import re
import shutil
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from toy import SMALL_FLAGS, reversals, train, write_tsv

import seqsmith
from seqsmith.cli.app import run
from seqsmith.web.dashboard import dashboard_app


@pytest.fixture
def page_of():
    client = TestClient(dashboard_app())

    def text_of(name):
        response = client.get("/run", params={"name": name})
        assert response.status_code == 200, response.text
        return response.text

    return text_of


def edit(file, change):
    change(content := json.loads(Path(file).read_bytes()))
    Path(file).write_text(json.dumps(content))


def stop(folder):
    edit(f"{folder}/run.json", lambda record: record.update(status="stopped"))


def test_a_stopped_search_gives_its_latest_command_and_the_true_state_of_each_trial(page_of):
    write_tsv(Path("toy.tsv"), reversals(40))
    for trials in (1, 2):
        assert run(["search", "toy.tsv", f"--trials={trials}", "--steps=1", "--out=study", *SMALL_FLAGS]) == 0

    def interrupt(results):
        for trial, state in zip(results["trials"], ("PRUNED", "RUNNING"), strict=True):
            trial["state"] = state

    edit("study/search.json", interrupt)
    for folder in ("study", "study/trial-000", "study/trial-001"):
        stop(folder)
    text = page_of("study")
    assert ("seqsmith search toy.tsv --trials=2" in text, "state running" in text) == (True, False)
    assert "ended it early" in page_of("study/trial-000")
    assert "--trials=2" in page_of("study/trial-001")


def test_a_stopped_group_is_resumed_whole_and_a_script_is_run_again(page_of, cli):
    train(reversals(40), steps=1, seeds=[1, 2], out="group")
    Path("nothing.py").touch()
    seqsmith.run_script("nothing.py", out="script", quiet=True)
    for folder in ("group", "group/seed-2", "script"):
        stop(folder)
    assert re.search(r"seqsmith resume .*group\W*$", cli("logs", "group/seed-2").err)
    assert all(part in page_of("script") for part in ("stopped before its end", "seqsmith run", "nothing.py"))


def test_a_run_that_was_never_set_up_says_so_and_hides_no_other(page_of, trained):
    for name in ("whole", "bare"):
        shutil.copytree(trained, f"home/{name}")
    Path("home/bare/config.yaml").unlink()
    edit("home/bare/run.json", lambda record: record.update(status="running", step=0))
    assert ("not yet set up" in page_of("bare"), "damaged" in page_of("bare")) == (True, False)
    client = TestClient(dashboard_app())
    compared = client.get("/compare?run=bare&run=whole").text
    assert (">whole</a>" in compared, "config.yaml" in compared) == (True, True)
    assert "<main>" in client.get("/run").text
