"""The dashboard in headless Chromium, with markup in every text."""

import json
import shlex
import shutil
import time
import uuid
from pathlib import Path

from browsing import MARKUP, PHONE, ask, needs_chromium, tab_to, unreadable_parts, visiting
from manual import ROOT
from playwright.sync_api import expect
from processes import ended, training, wait_until
from servers import POSTGRESQL, behind_nginx, needs_nginx, needs_postgresql, serving
from toy import SMALL_FLAGS, reversals, train, write_tsv

import seqsmith
from seqsmith.runs.journal import append_event

pytestmark = needs_chromium


def edit_record(run, **changes):
    (run / "run.json").write_text(json.dumps(json.loads((run / "run.json").read_bytes()) | changes))


def words_of(locator):
    return [each.split() for each in locator.all_inner_texts()]


def test_an_empty_dashboard_says_what_to_do_and_fills_as_a_run_goes(browser, dashboard):
    with visiting(browser, dashboard) as page:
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


def test_runs_are_filtered_and_compared(browser, dashboard, home, shown, marked, trained):
    shown(marked), shown(trained, "reverse")
    (home / "broken").mkdir()
    (home / "broken/run.json").write_text("{")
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
        expect(page.locator(".legend span:not(.averaged)")).to_have_text(
            page.locator("#differences a").all_inner_texts()
        )
        expect(page.locator(".plot").last.locator(".trace")).to_have_count(2)
        shutil.rmtree(home / "reverse")
        expect(page.locator("#remarks")).to_contain_text("There is no run 'reverse'")
        expect(page.locator("#differences").get_by_role("link")).to_have_text(["<b>&marked"])
        for name, status in (("broken", 422), ("../home", 404), (MARKUP, 404)):
            assert page.goto(f"{dashboard}run?name={name}").status == status


def test_too_many_runs_cannot_be_compared_and_twelve_have_twelve_colours(browser, dashboard, shown, marked):
    for number in range(13):
        shown(marked, f"run-{number}")
    with visiting(browser, dashboard) as page:
        for box in page.get_by_role("checkbox").all():
            box.check()
        expect(page.get_by_role("button", name="Tick 12 at most")).to_be_disabled()
        page.get_by_role("checkbox").first.uncheck()
        page.get_by_role("button", name="Compare 12").click()
        expect(keys := page.locator(".legend span:not(.averaged)")).to_have_count(12)
        assert len({each.get_attribute("style") for each in keys.all()}) == 12


def test_two_runs_of_one_name_are_told_apart(browser, dashboard):
    paths = [str(train(reversals(40), steps=2, out=f"{place}/same").path.resolve()) for place in "ba"][::-1]
    with visiting(browser, dashboard) as page:
        expect(page.locator("tbody").get_by_role("link")).to_have_text(paths)
        for box in page.get_by_role("checkbox").all():
            box.check()
        page.get_by_role("button", name="Compare 2").click()
        expect(page.locator(".legend span:not(.averaged)")).to_have_text(paths)


def test_a_model_is_tried_its_report_opens_and_no_run_changes(browser, dashboard, home, shown, marked):
    run = seqsmith.Run(shown(marked))
    before = {file: file.stat().st_mtime_ns for file in home.rglob("*")}
    with visiting(browser, dashboard) as page:
        page.get_by_role("link", name="<b>&marked").click()
        expect(page.locator("#checkpoints")).to_contain_text("best")
        ask(page, f"ab {MARKUP}")
        expect(page.locator("#nbest td.text")).to_have_count(5)
        expect(page.locator("#nbest .best")).to_contain_text(MARKUP)
        expect(page.locator("#attention th[scope=col]", has_text=MARKUP)).to_have_count(1)
        page.get_by_role("link", name="error report").click()
        expect(page.locator("#scores div", has_text="loss").locator("b")).to_have_text(f"{run.best['loss']:.3f}")
    assert {file: file.stat().st_mtime_ns for file in home.rglob("*")} == before


def test_the_box_answers_as_predict_does_whatever_the_beam(browser, dashboard):
    model = seqsmith.load(train(reversals(200), steps=30, beam=1, out="greedy"))
    words = [word for word, _ in reversals(40) if model.predict(word) != model.predict(word, beam=5)][:3]
    assert words
    with visiting(browser, dashboard) as page:
        for word in words:
            page.goto(f"{dashboard}run?name=greedy")
            ask(page, word)
            expect(page.locator("#nbest .best .text")).to_have_text(model.predict(word))


def test_the_best_score_is_on_the_curves_even_if_the_averaged_weights_got_it(browser, dashboard, shown, marked):
    event = {"event": "valid", "step": 61, "seconds": 9, "averaged": True, "loss": 0.125}
    append_event(shown(marked, "run") / "metrics.jsonl", event)
    with visiting(browser, dashboard) as page:
        page.get_by_role("link", name="run", exact=True).click()
        expect(page.locator(".legend")).to_have_text("averaged weights")
        chart = page.locator(".charts > div", has_text="valid/loss").locator(".plot")
        assert chart.evaluate("plot => plot.data.find((each) => each.line.dash === 'dot').y.at(-1)") == 0.125


def test_an_open_page_follows_its_run_from_another_host_to_its_deletion(browser, dashboard, home, cli):
    run = train(reversals(40), steps=2, out=home / "far").path
    edit_record(run, status="running")
    owner = {"host": "node-7", "pid": 4321, "started": 0, "folder": str(run), "token": "theirs", "root": None}
    (run / "owner.json").write_text(json.dumps(owner | {"heartbeat": time.time() + 600}))
    with visiting(browser, dashboard) as page:
        page.get_by_role("link", name="far").click()
        standing = page.locator("main > .card").first
        expect(standing).to_contain_text("running Process 4321 on node-7 is running it")
        (run / "owner.json").write_text(json.dumps(owner | {"heartbeat": time.time() - 7200}))
        expect(standing).to_contain_text("lost Process 4321 on node-7 was running it, and has given no sign of life")
        _, *arguments = shlex.split(standing.locator(".command").inner_text().replace("\\", "/"))
        assert (arguments[0], cli(*arguments, "--steps=7").status) == ("resume", 0)
        expect(standing).to_contain_text("finished")
        expect(page.locator("#settings dl div", has_text="steps")).to_have_text("steps7")
        assert cli("rm", "far").status == 0
        expect(page.locator("main")).to_contain_text("There is no run 'far'")


@needs_postgresql
def test_a_search_that_two_machines_share_and_that_is_stopped(browser, dashboard, home, toy_file, cli):
    search = ["search", toy_file, "--trials=2", "--steps=99999", f"--storage={POSTGRESQL}", f"--study={uuid.uuid4()}"]
    search += SMALL_FLAGS
    with training(*search, "--out=ours") as ours, visiting(browser, dashboard) as page:
        wait_until(Path("ours/trial-000/metrics.jsonl").exists, ours)
        with training(*search, "--out=theirs") as theirs:
            wait_until(Path("theirs/trial-001/metrics.jsonl").exists, theirs)
            page.goto(f"{dashboard}run?name=theirs")
            expect(page.locator("#trials .state")).to_have_text(["on another machine", "running"])
            expect(page.get_by_role("button", name="Predict")).to_be_disabled()
            assert cli("stop", "theirs").status == 0
            ended(theirs)
        expect(page.locator("#trials .state")).to_have_text(["on another machine", "stopped"])
        expect(page.locator("#standing .command")).to_contain_text("seqsmith search")
        assert POSTGRESQL not in page.content()
        page.locator("#trials").get_by_role("link").click()
        expect(page.locator("h1")).to_have_text("theirs/trial-001")


def test_a_board_shows_what_the_command_does_and_links_only_to_the_run_that_was_submitted(
    browser, dashboard, shown, trained, cli
):
    run, board = shown(trained, "reverse"), seqsmith.Board.create("board", reversals(20))
    board.submit("reverse", memo=MARKUP), board.submit("reverse", no_repeat_ngram=2)
    printed = [line.split() for line in cli("board", "show", "board").out.splitlines()]
    with visiting(browser, dashboard) as page:
        page.get_by_role("link", name="Boards").click()
        expect(page.locator("main").get_by_role("link")).to_have_count(2)
        assert words_of(page.locator("tr")) == printed
        expect(page.locator("table")).to_contain_text("no_repeat_ngram 2")
        edit_record(run, id="another")
        expect(page.locator("main").get_by_role("link")).to_have_count(0)


def test_a_vote_shows_its_members_and_each_data_sets_score(browser, dashboard, cli):
    one, other = (
        write_tsv(Path(name), [(word, f"{word}s") for word, _ in reversals(60)]) for name in ("one.tsv", "other.tsv")
    )
    flags = ["--model=best", "--steps=2", "--width=16", "--devices=1", "--out=vote"]
    said = " ".join(cli("train", one, "--mix", other, "--tag-by-file", *flags).err.split())
    with visiting(browser, dashboard) as page:
        page.get_by_role("link", name="vote").click()
        expect(page.locator(".lines th")).to_have_text(["mean", "mean one", "mean other"])
        members = page.locator("#members .text")
        assert members.count() == len(list(Path("vote").glob("member-*"))) > 1
        assert [line for line in words_of(members.or_(page.locator(".lines td"))) if " ".join(line) not in said] == []
        expect(page.get_by_role("link", name="error report")).to_have_count(0)  # no row is new to all the members
        ask(page, "abc")
        expect(page.locator("#attention")).to_contain_text("Alignment")
        page.get_by_role("link", name="member-1").click()
        expect(page.get_by_role("link", name="error report")).to_have_count(1)


def test_a_study_shows_its_folds_and_its_learning_curve(browser, dashboard, toy_file, cli):
    assert (
        cli(
            "train", toy_file, "--folds=2", "--sizes=20,40", "--steps=1", "--beam=1", "--out=study", *SMALL_FLAGS
        ).status
        == 0
    )
    with visiting(browser, dashboard, **PHONE) as page:
        page.get_by_role("link", name="study").click()
        expect(page.locator("#learning .point")).to_have_count(2)
        expect(page.locator(".lines th")).to_have_text(["20 pairs", "40 pairs"])
        expect(page.locator("#members tr")).to_have_count(4)
        assert (page.locator("#try").count(), unreadable_parts(page)) == (0, [])


def test_a_chat_keeps_its_history(browser, dashboard):
    model = seqsmith.load(train(ROOT / "examples/sheets/chats.jsonl", steps=30, beam=1, max_length=8, out="bot"))
    chat, questions = model.chat(), ["Hello", MARKUP]
    with visiting(browser, dashboard) as page:
        page.get_by_role("link", name="bot").click()
        for question in questions:
            with page.expect_request("**/try") as sent:
                ask(page, question)
            assert sent.value.post_data_json["inputs"] == [*chat.turns, {"role": "user", "content": question}]
            chat.say(question)
            expect(page.locator("#turns p")).to_have_text([turn["content"] for turn in chat.turns])
        page.get_by_role("button", name="New chat").click()
        expect(page.locator("#turns p")).to_have_count(0)


def test_every_page_can_be_read_on_a_phone(browser, dashboard, shown, marked, tagged):
    shown(marked), shown(tagged)
    seqsmith.Board.create("board", reversals(20)).submit(marked)
    with visiting(browser, dashboard, **PHONE) as page:
        for path in (
            "",
            "boards",
            "compare?run=tagged&run=<b>%26marked",
            "private/report?name=tagged",
            "run?name=tagged",
        ):
            assert (page.goto(dashboard + path).status, path, unreadable_parts(page)) == (200, path, [])
        page.get_by_role("button", name="Predict").tap()
        page.locator(".map td").nth(1).tap()
        expect(page.locator("#attention output")).to_contain_text(": 0.")
        assert unreadable_parts(page) == []


def test_the_keyboard_is_enough_and_a_refresh_keeps_its_place(browser, dashboard, shown, marked, trained, cli):
    shown(trained, "reverse")
    with visiting(browser, dashboard) as page:
        tab_to(page, box := page.get_by_label("Compare reverse"))
        page.keyboard.press("Space")
        shown(marked)
        cli("memo", "reverse", "changed")
        expect(
            page.locator("tbody tr", has_text="changed").or_(page.locator("tbody tr", has_text=MARKUP))
        ).to_have_count(2)
        expect(box).to_be_focused()
        expect(page.get_by_role("button", name="Compare 1")).to_be_enabled()
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        tab_to(page, page.get_by_label("Input"))
        page.keyboard.press("ControlOrMeta+A")
        page.keyboard.type("ab")
        cli("memo", "reverse", "again")
        expect(page.locator("#memo")).to_have_text("again")
        page.keyboard.type("c\n")
        expect(page.locator("#nbest .best .text")).to_have_text("C B A")
        tab_to(page, page.get_by_role("group", name="Weights"))
        page.keyboard.press("ArrowDown")
        page.keyboard.press("ArrowRight")
        expect(page.locator("#attention output")).to_contain_text("B → b: ")


@needs_nginx
def test_it_works_behind_a_proxy(browser, shown, trained):
    shown(trained, "reverse")
    with (
        serving("ui", "--token=secret") as direct,
        behind_nginx(direct) as address,
        visiting(browser, f"{address}?token=secret") as page,
    ):
        assert page.goto(f"{address}no/such/page").status == 404
        page.get_by_role("link", name="Back to the runs").click()
        page.get_by_role("link", name="reverse").click()
        expect(page.locator(".plot .trace").first).to_be_attached()
        ask(page, "abc")
        expect(page.locator("#nbest .best .text")).to_have_text("C B A")
