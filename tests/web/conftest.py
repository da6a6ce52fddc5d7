import os
import shutil

import pytest
from browsing import CHROMIUM, MARKUP
from playwright.sync_api import sync_playwright
from servers import serving
from toy import inflections, reversals, train, write_tsv

import seqsmith


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"])


@pytest.fixture(scope="session")
def marked(tmp_path_factory):
    """A run with markup in every text."""
    pairs = [(f"{source} {MARKUP}", f"{MARKUP} {target}") for source, target in reversals(60)]
    out = tmp_path_factory.mktemp("marked") / "<b>&marked"
    return train(
        pairs, source_units="word", target_units="word", steps=60, lr=0.02, valid_rows=3, memo=MARKUP, out=out
    ).path


@pytest.fixture(scope="session")
def tagged(tmp_path_factory):
    """A transducer that needs tags."""
    folder = tmp_path_factory.mktemp("tagged")
    forms = write_tsv(folder / "forms.tsv", inflections(60))
    return seqsmith.train(
        forms, features=3, model="transducer", width=16, steps=2, out=folder / "tagged", quiet=True
    ).path


@pytest.fixture(scope="session")
def dashboard_and_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("shown")
    with serving("ui", env=os.environ | {"SEQSMITH_HOME": str(home)}) as address:
        yield address, home


@pytest.fixture
def home(dashboard_and_home, monkeypatch):
    """The dashboard's, which each test gets empty."""
    monkeypatch.setenv("SEQSMITH_HOME", str(folder := dashboard_and_home[1]))
    yield folder
    shutil.rmtree(folder)
    folder.mkdir()


@pytest.fixture
def dashboard(dashboard_and_home, home):
    return dashboard_and_home[0]


@pytest.fixture
def shown(home):
    """Copies a run to the dashboard."""
    return lambda run, name=None: shutil.copytree(run, home / (name or run.name))
