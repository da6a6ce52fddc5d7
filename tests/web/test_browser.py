"""The dashboard and the HTML files in headless Chromium, with markup in every text."""

import json
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from servers import serving
from toy import SMALL, reversals, train, write_tsv

import seqsmith
from seqsmith.runs.journal import append_event

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
MARKUP = "</script><img/src=x/onerror=alert(1)>\"'&amp;한"
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on the PATH")
expect.set_options(timeout=45_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"])


@contextmanager
def visiting(browser, address):
    """Fails on any error or alert, on markup that became an element, and on a request to anywhere else."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(45_000)
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on(
        "console",
        lambda message: message.type == "error" and "status of 4" not in message.text and faults.append(message.text),
    )
    page.on(
        "request", lambda request: request.url.startswith((address, "data:", "about:")) or faults.append(request.url)
    )
    page.goto(address)
    yield page
    assert (faults, page.locator("img").count()) == ([], 0)
    page.close()


@pytest.fixture(scope="module")
def home(tmp_path_factory, trained):
    home, pairs = (
        tmp_path_factory.mktemp("shown"),
        [(f"{source} {MARKUP}", f"{MARKUP} {target}") for source, target in reversals(60)],
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEQSMITH_HOME", str(home))
        shutil.copytree(trained, home / "reverse")
        train(pairs, source_units="word", target_units="word", steps=60, lr=0.02, memo=MARKUP, out=home / "<b>&marked")
        seqsmith.search(
            reversals(60), trials=1, steps=2, space={"lr": [0.1, 0.2]}, out=home / "study", quiet=True, **SMALL
        )
        seqsmith.Board.create("board", reversals(20)).submit("reverse", memo=MARKUP)
    (home / "broken").mkdir()
    (home / "broken/run.json").write_text("{")
    return home


@pytest.fixture(scope="module")
def dashboard(home):
    with serving("ui", env=os.environ | {"SEQSMITH_HOME": str(home)}) as address:
        yield address


def test_an_empty_dashboard_says_what_to_do_and_fills_as_a_run_goes(browser):
    with serving("ui") as address, visiting(browser, address) as page:
        expect(page.locator("main")).to_contain_text("seqsmith train")
        Path("nothing.py").touch()
        run = seqsmith.run_script("nothing.py", quiet=True)
        page.get_by_role("link", name=run.name).click()
        expect(page.get_by_text("No curves yet")).to_be_visible()
        append_event(run.path / "metrics.jsonl", {"event": "report", "step": 1, MARKUP: 2.0})
        expect(page.locator(".charts h3")).to_have_text(MARKUP)
        expect(page.locator(".charts .point")).to_have_count(1)
        page.get_by_role("link", name="Boards").click()
        expect(page.locator("main")).to_contain_text("seqsmith board create")


def test_runs_are_filtered_and_compared(browser, dashboard):
    with visiting(browser, dashboard) as page:
        expect(page.locator("tbody tr", has_text="<b>&marked")).to_contain_text(MARKUP)
        expect(page.locator("tbody tr", has_text="broken")).to_contain_text("damaged")
        page.get_by_label("Compare <b>&marked").check()
        page.get_by_label("Filter").fill("REVERSE finished")
        expect(page.locator("tbody tr:visible")).to_have_count(1)
        page.get_by_label("Compare reverse").check()
        page.get_by_role("button", name="Compare 2").click()
        expect(page.locator("#differences tr", has_text="source_units")).to_contain_text("char")
        expect(page.locator("#differences tr", has_text="heads")).to_have_count(0)
        expect(page.locator(".legend span")).to_have_text(["<b>&marked", "reverse"])
        expect(page.locator(".plot").first.locator(".trace")).to_have_count(2)


def test_a_model_is_tried_trials_and_boards_are_shown_and_no_run_changes(browser, dashboard, home):
    before = {file: file.stat().st_mtime_ns for file in home.rglob("*")}
    with visiting(browser, dashboard) as page:
        page.get_by_role("link", name="<b>&marked").click()
        expect(page.locator("#checkpoints")).to_contain_text("best")
        expect(page.locator(".plot").first).to_be_visible()
        page.get_by_label("Input").fill(f"ab {MARKUP}")
        page.get_by_label("Input").press("Enter")
        expect(page.locator("#nbest tr")).to_have_count(6)
        expect(page.locator("#nbest .best")).to_contain_text(MARKUP)
        expect(page.locator("#attention th[scope=col]", has_text=MARKUP)).to_have_count(1)
        page.goto(f"{dashboard}run?name=study")
        page.locator("#trials").get_by_role("link", name="trial-000").click()
        expect(page.locator("h1")).to_have_text("study/trial-000")
        page.get_by_role("link", name="Boards").click()
        expect(page.locator(".best")).to_contain_text(MARKUP)
        for name, status in (("broken", 422), ("../home", 404), (MARKUP, 404)):
            assert page.goto(f"{dashboard}run?name={name}").status == status
    assert {file: file.stat().st_mtime_ns for file in home.rglob("*")} == before


def test_the_attention_page_has_working_pickers(browser, cli, home):
    run = home / "<b>&marked"
    for out in ("a.html", "a.json"):
        cli("attention", run, f"{run}@last", "--text", f"ab {MARKUP}", "--output", f"{MARKUP} B", "--out", out)
    weights = json.loads(Path("a.json").read_bytes())[0]["decoder"]["weights"]
    with visiting(browser, Path("a.html").absolute().as_uri()) as page:
        expect(page.locator("figure")).to_have_count(2)
        expect(page.locator("h1")).to_have_text(f"ab {MARKUP}")
        page.select_option("[name=kind]", "decoder")
        page.select_option("[name=head]", "2")
        shown = page.locator("figure tr").nth(2).locator("td").first.get_attribute("title")
        assert float(shown.removeprefix("B → <start>: ")) == pytest.approx(weights[0][1][1][0], abs=1e-3)


def test_a_notebooks_outputs_keep_markup_as_text(browser, home):
    run = seqsmith.Run(home / "<b>&marked")
    Path("cell.html").write_text(
        "<meta charset=utf-8>" + run._repr_html_() + seqsmith.load(run).attention(MARKUP)._repr_html_()
    )
    with visiting(browser, Path("cell.html").absolute().as_uri()) as page:
        expect(page.locator("table")).to_contain_text(MARKUP)
        expect(page.frame_locator("iframe").locator("th[scope=col]").first).to_have_text(MARKUP)


def test_the_error_report(browser, cli, trained):
    seen, unseen = reversals(2100)[100:130], reversals(20)
    rows = [(*pair, "kept") for pair in seen] + [
        (source, f"{MARKUP} {target[2:]}", MARKUP) for source, target in unseen
    ]
    write_tsv(Path("test.tsv"), [("source", "target", "group"), *rows])
    scores = cli("evaluate", trained, "test.tsv", "--report=errors.html", "--by=group", "--json").json["metrics"]
    with visiting(browser, Path("errors.html").absolute().as_uri()) as page:
        expect(page.locator("#scores b").first).to_have_text(f"{scores['accuracy']:.2f}")
        expect(page.locator(".breakdown tr", has_text="unseen").locator("td")).to_have_text(
            ["unseen", "20", "0.00", "", "0.00 to 0.00"]
        )
        expect(page.locator(".breakdown tr", has_text=MARKUP)).to_contain_text("20")
        expect(page.locator("#confusions ins").first).to_have_text(MARKUP)
        expect(page.locator("#worst tr").nth(1).locator("ins").first).to_have_text(MARKUP)
    assert cli("evaluate", trained, "test.tsv", "--report=e.html", "--by=grop").is_refusal("Did you mean group?")
    assert cli("evaluate", trained, "test.tsv", "--by=group").is_refusal("--report")


def test_a_transducers_page_shows_its_alignment_and_offers_nothing_else(browser, tmp_path):
    run = seqsmith.train(reversals(40), model="transducer", width=16, steps=2, quiet=True)
    seqsmith.load(run).attention("abc", "C B").save(tmp_path / "aligned.html")
    with visiting(browser, (tmp_path / "aligned.html").as_uri()) as page:
        expect(page.locator("table.map td")).to_have_count(3 * 4)
        expect(page.locator("select[name=kind] option")).to_have_text(["output → input"])
